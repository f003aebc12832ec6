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


# The hardest of `cases`, from a search through all of them with `python test_calibration.py`.
HARDEST = {
    "peak": [
        ("one level step", 3, "fivefold at the start", "skewed up"),
        ("stairs", 4, "fivefold in the middle", "skewed down"),
        ("stairs", 8, "fivefold in the middle", "skewed down"),
        ("level, then a drop", 8, "fivefold at the start", "skewed up"),
    ],
    "no_peak": [
        ("broad", 3, "fivefold in the middle", "skewed up"),
        ("one place", 3, "fivefold in the middle", "skewed up"),
        ("broad", 8, "fivefold at the start", "skewed down"),
    ],
    "rising": [
        ("flat", 3, "growing tenfold", "skewed down"),
        ("flat", 3, "fivefold in the middle", "skewed up"),
    ],
}
BY_FORM = pytest.mark.parametrize("is_paired", [False, True], ids=["by width", "by epoch"])


@BY_FORM
@pytest.mark.parametrize("verdict", HARDEST)
def test_false_verdicts_in_the_hardest_cases(verdict, is_paired):
    worst = max(
        false_rate(verdict, case, 4000, [1, i], is_paired=is_paired)
        for i, case in enumerate(HARDEST[verdict])
    )
    print(f"false {verdict}, looking at {LOOKS} seeds: {worst:.1%}")
    assert worst <= 0.05


@BY_FORM
@pytest.mark.parametrize("verdict", ["peak", "no_peak"])
def test_false_verdicts_over_all_cases(verdict, is_paired):
    """A few curves of each case would show a whole kind of noise or shape that goes wrong."""
    found = {
        c: false_rate(verdict, c, 15, [2, i], LOOKS, is_paired)
        for i, c in enumerate(cases(verdict))
    }
    kinds = {kind for case in found for kind in case}
    by_kind = [np.mean([rate for case, rate in found.items() if kind in case]) for kind in kinds]
    print(f"false {verdict}, mean of {len(found)} cases: {np.mean([*found.values()]):.1%}")
    assert max(by_kind) <= 0.03


@pytest.mark.parametrize("verdict", ["peak", "no_peak"])
def test_what_other_looks_cost(verdict):
    case = HARDEST[verdict][0]
    three, doubling, each = (
        false_rate(verdict, case, 1500, 3, looks)
        for looks in ((3,), (*LOOKS, 40, 80), range(3, 21))
    )
    print(f"false {verdict}: 3 seeds {three:.1%}, on to 80 {doubling:.1%}, every seed {each:.1%}")
    assert (three <= 0.05, doubling <= 0.06, each <= 0.12) == (True, True, True)


# In standard deviations of the noise, with the least power at 10 and 20 seeds.
PEAKS = {
    "broad, 2 deviations": (2 * np.array([0, 0.3, 0.8, 1, 0.8, 0.4, 0.1, 0]), 0.6, 0.95),
    "one place, 3 deviations": (3.0 * (np.arange(8) == 3), 0.95, 0.99),
    "double descent, 2.5 deviations": (np.array([6, 2, 0, 1, 2.5, 1, 0, -1, -2, -2.5]), 0.6, 0.95),
    "lopsided, 2 deviations": (
        np.array([0, 0.2, 2, 1.7, 1.3, 0.8, 0.4, 0.1, 0, 0, 0, 0]),
        0.6,
        0.95,
    ),
}


@BY_FORM
@pytest.mark.parametrize("shape", PEAKS)
def test_power(shape, is_paired):
    mean, *least = PEAKS[shape]
    found = {
        noise: [rates(0.2 * mean, 0.2, noise, n, 4, (seeds,), is_paired)["peak"] for seeds in LOOKS]
        for noise, n in (("normal", 2000), ("skewed up", 300))
    }
    for noise, powers in found.items():
        print(f"power, {shape}, {noise}:", ", ".join(f"{power:.0%}" for power in powers))
    assert (np.array(found["normal"][1:]) >= least).all()


def test_seeds_that_rule_out_a_peak_on_a_flat_curve():
    for height, n_seeds in ((2, 20), (1.5, 40)):
        curves = simulate(np.zeros(8), 0.3, "normal", 500, 5, (n_seeds,))
        cleared = np.mean([find_peak(v, height - 1).verdict == "no_peak" for v in curves])
        print(f"height {height} ruled out with {n_seeds} seeds: {cleared:.0%}")
        assert cleared >= 0.5


if __name__ == "__main__":
    for verdict, is_paired in itertools.product(HARDEST, (False, True)):
        # The second round has fresh draws, as the worst of the first is partly bad luck.
        found = list(enumerate(cases(verdict)))
        for seed, n_curves, n_kept in ((7, 200, 25), (8, 4000, 4)):
            rate = {
                i: false_rate(verdict, c, n_curves, [seed, i], LOOKS, is_paired) for i, c in found
            }
            found = sorted(found, key=lambda item: -rate[item[0]])[:n_kept]
        for i, case in found:
            print(f"false {verdict}, paired {is_paired}: {rate[i]:.1%} for {case}", flush=True)
