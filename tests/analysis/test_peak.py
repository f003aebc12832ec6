"""Calibration by seeded simulation. `pytest -s -n0 -m slow` on this file prints the rates."""

from collections import Counter

import numpy as np
import pytest
from scipy import stats

from redescent.analysis.peak import find_peak

PLACES = np.linspace(0, 1, 12)
# Logarithms of the loss. A plateau before a fall is the hardest: one side of a peak is truly there.
NULLS = {
    "flat": 0 * PLACES,
    "falling": -PLACES,
    "U-shaped": 4 * (PLACES - 0.4) ** 2,
    "fall, then plateau": -3 * np.minimum(PLACES, 0.4),
    "plateau, then fall": -3 * np.maximum(PLACES, 0.6),
}
# Each has mean 0 and deviation 1.
NOISES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "skewed": lambda rng, shape: rng.exponential(size=shape) - 1,
    "skewed down": lambda rng, shape: 1 - rng.exponential(size=shape),
    "heavy-tailed": lambda rng, shape: rng.standard_t(3, shape) / 3**0.5,
}
SCATTERS = {"equal": 1, "unequal": 0.2 + 2 * np.exp(-(((PLACES - 0.45) / 0.12) ** 2))}
N_CURVES = 500


def rates(curve, noise, scatter, n_seeds=10):
    rng = np.random.default_rng(0)
    verdicts = Counter()
    for _ in range(N_CURVES):
        # A seed's training set also moves its whole curve.
        shifts = rng.normal(0, 0.3, (n_seeds, 1))
        values = np.exp(curve + shifts + scatter * NOISES[noise](rng, (n_seeds, len(curve))))
        verdicts[find_peak(values).verdict] += 1 / N_CURVES
    return verdicts


def with_peak(height):
    """One place stands this far above a flat curve, which is harder to find than a broad peak."""
    return height * (np.arange(len(PLACES)) == 5)


@pytest.mark.slow
@pytest.mark.parametrize("n_seeds", [5, 10])
@pytest.mark.parametrize("null", NULLS)
def test_false_alarms(null, n_seeds):
    # The scatter is large, so that the minimum effect gives no shelter.
    cases = [(noise, 0.5 * scatter) for noise in NOISES for scatter in SCATTERS.values()]
    worst = max(rates(NULLS[null], *case, n_seeds)["peak"] for case in cases)
    print(f"false alarms, {null}, {n_seeds} seeds: {worst:.1%}")
    assert worst <= 0.05


@pytest.mark.slow
@pytest.mark.parametrize("noise", NOISES)
def test_power_and_exclusion(noise):
    found = rates(with_peak(4 * 0.1), noise, 0.1)["peak"]
    barely = [with_peak(np.log(1.101)), np.log(1.101) * np.isin(np.arange(3), [1])]
    missed = max(rates(curve, noise, 0.05)["no_peak"] for curve in barely)
    cleared = rates(NULLS["falling"], noise, 0.02)["no_peak"]
    print(f"{noise}: power {found:.1%}, wrongly no_peak {missed:.1%}, cleared {cleared:.1%}")
    assert (found >= 0.85, missed <= 0.05, cleared >= 0.8) == (True, True, True)


def test_the_numbers_are_those_of_paired_t_tests_on_the_judging_seeds():
    rng = np.random.default_rng(1)
    logs = np.log([2, 1, 3, 1.5, 2]) + rng.normal(0, 0.1, (10, 5))
    found = find_peak(np.exp(logs))
    weaker = stats.ttest_rel(logs[3:, 2], logs[3:, 3])
    assert (found.verdict, found.indices) == ("peak", (1, 2, 3))
    assert found.p_value == pytest.approx(weaker.pvalue / 2)
    interval = np.exp(weaker.confidence_interval())
    assert (found.height_low, found.height_high) == pytest.approx(interval)
    everyone = stats.ttest_rel(logs[:, 2], logs[:, 3]).confidence_interval()
    assert found.excluded_height == pytest.approx(np.exp(everyone.high))


@pytest.mark.parametrize(
    ("curve", "n_seeds", "verdict"),
    [
        ([1, 1, 1], 3, "no_peak"),
        ([1, 1.05, 1], 5, "no_peak"),
        ([1, 2, 1], 3, "peak"),
        ([1, 2, 1], 2, "inconclusive"),
        ([2, 1], 9, "inconclusive"),
        # Where all runs failed there may be a peak.
        ([3, np.nan, 2, 1], 9, "inconclusive"),
        ([3, 2, 1, np.nan], 9, "no_peak"),
        ([np.nan] * 3, 9, "inconclusive"),
    ],
)
def test_curves_without_noise(curve, n_seeds, verdict):
    assert find_peak(np.tile(np.array(curve, float), (n_seeds, 1))).verdict == verdict
