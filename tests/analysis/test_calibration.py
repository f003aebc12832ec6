"""The rates of the test for a peak, by seeded simulation. `pytest -s -n0 -m slow` prints them.

The levels were tuned on other draws, and for power on the broad peak and the one in one place.
"""

import itertools
from collections import Counter

import numpy as np
import pytest

from redescent.analysis.peak import find_peak

pytestmark = pytest.mark.slow

LOOKS = (5, 10, 20)
SIZES = (3, 4, 6, 8, 12)
# Logarithms of the loss, in units of the noise. The hardest curves fall steeply but for a few
# level places, since the fall of a peak is then truly there.
WITHOUT_PEAK = {
    "flat": lambda k, n: 0 * k,
    "falling": lambda k, n: -k,
    "U-shaped": lambda k, n: 8 * (2 * k / n - 1) ** 2,
    "level, then a drop": lambda k, n: -100 * (k == n - 1),
    "one level step": lambda k, n: -100 * (k - (k >= n // 2)),
    "stairs": lambda k, n: -100 * (k // 3),
}
# In units of the smallest height that counts.
BARELY_PEAKED = {
    "one place": lambda k, n: k == n // 2,
    "then a drop": lambda k, n: (k == n // 2) - 9 * (k > n // 2),
    "broad": lambda k, n: np.interp(k, [0, n // 2, n - 1], [0, 1, 0]),
}
SCATTERS = {
    "equal": lambda k, n: 1,
    "growing tenfold": lambda k, n: 10 ** (k / (n - 1)),
    "shrinking tenfold": lambda k, n: 10 ** (1 - k / (n - 1)),
    "fivefold in the middle": lambda k, n: 1 + 4 * (k == n // 2),
    "fivefold at the start": lambda k, n: 1 + 4 * (k == 0),
}


def correlated(noise, by):
    for k in range(1, noise.shape[-1]):
        noise[..., k] = by * noise[..., k - 1] + (1 - by**2) ** 0.5 * noise[..., k]
    return noise


NOISES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "heavy-tailed": lambda rng, shape: rng.standard_t(3, shape) / 3**0.5,
    "skewed up": lambda rng, shape: rng.exponential(size=shape) - 1,
    "skewed down": lambda rng, shape: 1 - rng.exponential(size=shape),
    "outliers": lambda rng, shape: rng.normal(size=shape) + 6 * (rng.random(shape) < 0.1) - 0.6,
    "missing": lambda rng, shape: np.where(rng.random(shape) < 0.1, np.nan, rng.normal(size=shape)),
    "correlated": lambda rng, shape: correlated(rng.normal(size=shape), 0.8),
}


def simulate(mean, scatter, noise, n_curves, seed, looks=LOOKS, is_paired=False):
    """The values of many curves, as (curves, seeds, places)."""
    rng = np.random.default_rng(seed)
    logs = mean + scatter * NOISES[noise](rng, (n_curves, looks[-1], len(mean)))
    # A run stays above or below the others for all of its training.
    return np.exp(logs + is_paired * rng.normal(0, 3 * np.mean(scatter), (n_curves, looks[-1], 1)))


def first_clear_verdict(values, looks, is_paired):
    for n_seeds in looks:
        found = find_peak(values[:n_seeds], is_paired=is_paired)
        if found and found.verdict != "inconclusive":
            return found.verdict
    return "inconclusive"


def rates(mean, scatter, noise, n_curves, seed, looks=LOOKS, is_paired=False):
    curves = simulate(mean, scatter, noise, n_curves, seed, looks, is_paired)
    counts = Counter(first_clear_verdict(values, looks, is_paired) for values in curves)
    return Counter({verdict: n / n_curves for verdict, n in counts.items()})


def false_rate(verdict, case, n_curves, seed, looks=LOOKS, is_paired=False):
    shape, n, scatter, noise = case
    k = np.arange(n)
    if verdict == "no_peak":
        # The noise is small, so that only the peak itself keeps the bound up.
        mean, unit = np.log(1.1001) * BARELY_PEAKED[shape](k, n), 0.002
    else:
        # The noise is large, so that the minimum effect gives no shelter.
        mean, unit = 0.5 * WITHOUT_PEAK[shape](k, n), 0.5
    scatter = unit * SCATTERS[scatter](k, n)
    return rates(mean - mean.mean(), scatter, noise, n_curves, seed, looks, is_paired)[verdict]


def cases(verdict):
    shapes = {"peak": WITHOUT_PEAK, "no_peak": BARELY_PEAKED, "rising": ["flat"]}[verdict]
    return list(itertools.product(shapes, SIZES, SCATTERS, NOISES))
