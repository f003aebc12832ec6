"""The numbers of the test for a peak, against SciPy. test_calibration.py has its rates."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from redescent.analysis.curves import curve_of
from redescent.analysis.descent import Judgement
from redescent.analysis.peak import BOUND_LEVEL, PAIRED_BOUND_LEVEL, find_peak


def noisy(curve, scatter=0.01, n_seeds=10, seed=0):
    return curve * np.random.default_rng(seed).lognormal(0, scatter, (n_seeds, len(curve)))


def judged(values, x="width", minimum_effect=0.1):
    """The places are 1, 2, 4 and so on."""
    table = pd.DataFrame(values, columns=pd.Index(2 ** np.arange(values.shape[1]), name=x))
    rows = table.rename_axis("seed").melt(ignore_index=False, value_name="loss").reset_index()
    return Judgement(curve_of(rows.dropna(), x, "loss", over_time=x == "epoch"), minimum_effect)


@pytest.mark.parametrize("is_paired", [False, True])
def test_the_intervals_are_welchs_or_students(is_paired):
    values = noisy([2, 1, 3, 1.5, 2], [0.1, 0.1, 0.1, 0.2, 0.1])
    found, logs = find_peak(values, is_paired=is_paired), np.log(values[:, [2, 3]].T)
    weaker = stats.ttest_rel(*logs) if is_paired else stats.ttest_ind(*logs, equal_var=False)
    best = found.candidate
    assert (found.verdict, best.indices) == ("peak", (1, 2, 3))
    interval = np.exp(weaker.confidence_interval())
    assert (best.height_low, best.height_high) == pytest.approx(interval, rel=1e-4)
    level = PAIRED_BOUND_LEVEL if is_paired else BOUND_LEVEL
    bound = np.exp(weaker.confidence_interval(1 - 2 * level).high)
    assert found.excluded_height == pytest.approx(bound, rel=1e-3)


def with_equal_scatter(means, n_seeds):
    noise = np.random.default_rng(2).normal(size=(n_seeds, len(means)))
    return means + stats.zscore(noise)


def test_the_p_value_is_that_of_the_places_which_the_best_fit_pools():
    # The last place lies so low that only a falling curve can fit. It pools the first three.
    logs = with_equal_scatter([0, 0.5, 1.2, -30], 8)
    expected = stats.f_oneway(*logs.T[:3]).pvalue
    assert find_peak(np.exp(logs)).p_value == pytest.approx(expected)


def test_along_training_two_pooled_places_get_students_paired_test():
    logs = with_equal_scatter([0, 1.2, -30], 12)
    expected = stats.ttest_rel(logs[:, 0], logs[:, 1]).pvalue
    # The cautious variance can only raise it.
    assert expected <= find_peak(np.exp(logs), is_paired=True).p_value * 1.000001 < 1.5 * expected


@given(st.integers(0, 10**6), st.booleans())
def test_the_order_of_the_seeds_changes_no_bit(seed, is_paired):
    rng = np.random.default_rng(seed)
    values = noisy(rng.uniform(1, 2, 6), 0.2, 8, seed)
    values[rng.integers(8), rng.integers(6)] = np.nan
    shuffled = rng.permutation(values) if is_paired else rng.permuted(values, axis=0)
    first, second = (find_peak(v, is_paired=is_paired) for v in (values, shuffled))
    for name in ("verdict", "p_value", "excluded_height", "candidate"):
        assert getattr(first, name) == getattr(second, name)


@pytest.mark.parametrize("x", ["width", "epoch"])
@pytest.mark.parametrize(
    ("curve", "n_seeds", "verdict"),
    [
        ([1, 1, 1], 3, "no_peak"),
        ([0, 0, 0], 3, "no_peak"),
        ([1, 1.05, 1], 5, "no_peak"),
        ([1, 2, 1], 3, "peak"),
        ([1, 2, 1, 3], 3, "peak"),
        ([1, 2, 1], 2, "inconclusive"),
        ([2, 1], 9, "inconclusive"),
        ([2, 1, 3], 3, "rising"),
        ([1, 2, 3, 3.3], 3, "rising"),
        ([1, 1.02, 1.04], 3, "no_peak"),
        ([1, 2, 3, 3, 3], 3, "no_peak"),
        # Where all runs failed there may be a peak.
        ([3, np.inf, 2, 1], 9, "inconclusive"),
        ([3, 2, 1, np.inf], 9, "inconclusive"),
        ([1, 2, 3, np.inf], 9, "inconclusive"),
        ([1, 2, 1, np.inf], 9, "peak"),
        ([np.inf] * 3, 9, "inconclusive"),
    ],
)
def test_curves_without_noise(curve, n_seeds, verdict, x):
    found = judged(np.tile(np.array(curve, float), (n_seeds, 1)), x).row
    assert found["verdict"] == verdict
    assert found["reason"].endswith(".")
    assert ". " not in found["reason"]


def test_a_rise_is_reported_whatever_height_a_peak_needs():
    assert judged(noisy([2, 1, 1.3, 1.6]), minimum_effect=1).verdict == "rising"


def test_a_curve_that_rose_and_levelled_off_says_so():
    assert "although the curve ends 3" in judged(noisy([1, 2, 3, 3, 3], 1e-4)).reason.sentence


def test_a_tiny_but_certain_bump_does_not_confirm_a_high_one_that_is_noise():
    values = noisy([1, 1.05, 1, 1, 1, 1, 1], 0.001)
    values[:, 5] *= [0.2, 9] * 5
    found = find_peak(values)
    assert (found.p_value < 1e-3, found.candidate.height > 1.3) == (True, True)
    assert found.verdict == "inconclusive"


def test_one_wild_width_hides_no_clear_peak():
    values = noisy([1, 1.3, 1, 1, 1, 1, 1])
    values[:, 5] *= [0.1, 9] * 5
    found = find_peak(values)
    assert (found.verdict, found.candidate.indices[1]) == ("peak", 1)


def test_runs_that_differ_in_level_hide_nothing_along_training():
    levels = np.geomspace(1, 30, 10)[:, None]
    peaked, falling = (levels * noisy(curve) for curve in ([2, 1, 1.3, 1], [4, 3, 2, 1]))
    assert [judged(v, "epoch").verdict for v in (peaked, falling)] == ["peak", "no_peak"]
    assert [judged(v, "width").verdict for v in (peaked, falling)] == ["inconclusive"] * 2


def test_runs_that_end_early_make_no_peak():
    values = np.geomspace(1, 30, 10)[:, None] * noisy([1, 1.5, 2, 2.5, 3, 3.5, 4])
    values[4:, 4:] = values[2:, 6:] = np.nan
    found = judged(values, "epoch")
    assert (found.verdict, found.tested.places) == ("rising", found.curve.places[:4])
    assert "still rising at epoch 8" in found.reason.sentence


def test_runs_that_stop_because_they_overfit_leave_no_descent():
    rise = np.linspace(1, 2, 12)
    values = np.vstack([noisy(rise, n_seeds=8), noisy(np.ones(12), n_seeds=12, seed=1)])
    values[:8, 6:] = np.nan
    assert judged(values, "epoch").verdict == "no_peak"


def test_no_peak_is_ruled_out_where_few_runs_are_left():
    values = noisy(np.geomspace(4, 1, 16))
    values[2:, 15:] = np.nan
    assert judged(values, "epoch").verdict == "no_peak"
    values[2:, 8:] = np.nan
    assert "too few runs go on" in judged(values, "epoch").reason.sentence


def test_the_reason_names_a_higher_place_that_is_less_certain():
    values = noisy([1, 2, 3, 1.5, 1.2, 1])
    values[0, 2] = 1e30
    assert "its top may be at width" in judged(values, "width").reason.sentence
    values[:, 2] = np.inf
    assert "most runs have no value" in judged(values, "width").reason.sentence


def test_a_perfect_score_counts_as_just_below_the_resolution():
    values = np.array([[8, 4, 1], [7, 3, 0], [9, 5, 2]]) / 500
    assert judged(values, "width").curve.floored.min().min() == 0.5 / 500


@pytest.mark.parametrize(("top", "verdict"), [(1.5, "peak"), (0.9, "no_peak")])
def test_the_advised_seeds_decide_most_curves(top, verdict):
    outcomes = []
    for seed in range(60):
        values = noisy([1, top, 0.8], 0.25, 320, seed)
        found = find_peak(values[:5])
        if found.verdict == "inconclusive" and found.outlook:
            outcomes.append(find_peak(values[: found.outlook[0]]).verdict)
    assert len(outcomes) > 40
    assert outcomes.count(verdict) > len(outcomes) / 2
