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
    classified = RUNS.assign(train_error=(RUNS.width < 16) * 0.2, guessing_error=0.5)
    assert interpolation_threshold(classified) == 16


def test_guessing_the_common_class_is_no_interpolation():
    rare = RUNS.assign(train_error=(RUNS.width < 16) * 0.006, guessing_error=0.006)
    assert interpolation_threshold(rare) == 16


def test_a_lone_survivor_makes_no_point_of_a_curve():
    runs = RUNS.assign(status=["collapsed"] * 2 + ["ok", "collapsed"] + ["ok"] * 3)
    assert spread(runs, "width", "train_loss").loc[2].isna().all()
