import numpy as np
import pandas as pd

from redescent.analysis.summary import interpolation_threshold, spread

RUNS = pd.DataFrame(
    [
        (2, "ok", 0.5),
        (2, "ok", 0.3),
        (2, "ok", 0.001),
        (2, "collapsed", 9.0),
        (4, "diverged", np.nan),
        (8, "ok", 0.005),
        (16, "ok", 0.0),
    ],
    columns=["width", "status", "train_loss"],
)


def test_failed_runs_enter_no_summary_and_leave_a_gap():
    summary = spread(RUNS, "width", "train_loss")
    assert list(summary.loc[2]) == [0.3, 0.001, 0.5]
    assert summary.loc[4].isna().all()


def test_the_threshold_is_the_first_width_that_fits():
    assert interpolation_threshold(RUNS) == 8
    assert interpolation_threshold(RUNS[RUNS.width < 8]) is None
    assert interpolation_threshold(RUNS.assign(train_error=(RUNS.width < 16) * 0.2)) == 16
