import numpy as np
import pandas as pd

from redescent.analysis.curves import curve_of


def runs(*widths):
    """Each argument has the losses of one width by seed, with None for a run that diverged."""
    rows = [
        (2**i, seed, "diverged" if loss is None else "ok", loss)
        for i, losses in enumerate(widths, 1)
        for seed, loss in enumerate(losses)
    ]
    return pd.DataFrame(rows, columns=["width", "seed", "status", "loss"])


def test_failed_runs_enter_no_summary_and_leave_a_gap():
    table = runs([0.5, 0.3, 0.001, 9], [None], [0.005])
    table.loc[3, "status"] = "collapsed"
    summary = curve_of(table, "width", "loss").summary
    assert list(summary.loc[2]) == [0.3, 0.001, 0.5]
    assert summary.loc[4].isna().all()


def test_a_place_is_known_if_half_of_its_runs_ended_well():
    curve = curve_of(runs([1] * 4, [2, 2, None, None], [3, None, None, None], [4]), "width", "loss")
    np.testing.assert_equal(curve.summary["median"].to_numpy(), [1, 2, np.nan, 4])
    assert curve.survivors.dropna().to_dict() == {8: {0: 3}}
    assert (curve.n_failed, curve.n_missing, curve.is_cut_short) == (5, 8, False)


def test_a_curve_begins_at_its_first_known_place_and_may_be_cut_short():
    curve = curve_of(runs([None], [None], [1], [2], [None]), "width", "loss")
    assert (curve.places, curve.unknown_places, curve.is_cut_short) == (
        [8, 16, 32],
        [2, 4, 32],
        True,
    )


def test_a_curve_that_has_lost_its_first_half_has_a_gap_there():
    curve = curve_of(runs([None], [None], [2], [1]), "width", "loss")
    assert (curve.places, curve.has_gaps) == ([2, 4, 8, 16], True)


def test_stalled_runs_have_no_value_but_are_kept_for_drawing():
    table = runs([9, 8, 1], [7, 2, 3], [1, 1, 1])
    table.loc[table.loss > 5, "status"] = "stalled"
    curve = curve_of(table[table.width < 8], "width", "loss")
    assert (curve.has_stalled, curve.values.count().tolist()) == (True, [0, 2])
    assert sorted(curve.stalled.stack().dropna()) == [7, 8, 9]
    # If only the narrowest network stalls, the curve begins after it.
    assert not curve_of(table, "width", "loss").has_stalled


def test_a_run_that_diverged_early_counts_as_failed_for_all_of_training():
    rows = [(f"run {seed}", seed, 1, "diverged" if seed else "ok", 1.0) for seed in range(3)]
    rows += [("run 0", 0, 2, "ok", 0.5)]
    table = pd.DataFrame(rows, columns=["run", "seed", "epoch", "status", "loss"])
    assert curve_of(table, "epoch", "loss", over_time=True).unknown_places == [1, 2]
