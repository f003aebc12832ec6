"""A test for a peak in a curve that several seeds have measured. docs/statistics.md explains it."""

import math
import statistics
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from redescent.config import MINIMUM_EFFECT

# Skewed noise more than doubles a t-test's false alarms, which must stay below 5%.
PEAK_LEVEL = 0.01
CONFIDENCE = 0.95
MIN_SEEDS = MIN_PLACES = 3
CHOOSING_SHARE = 0.3

Floats = NDArray[np.float64]
Verdict = Literal["peak", "no_peak", "inconclusive"]


@dataclass(frozen=True)
class Finding:
    """A height is the ratio of a peak to the higher of its two valleys."""

    verdict: Verdict
    excluded_height: float = math.inf
    # The columns of the best candidate: the valley before, the peak, and the valley after.
    indices: tuple[int, int, int] | None = None
    height: float = math.nan
    height_low: float = math.nan
    height_high: float = math.nan
    # The larger of the p-values for the rise and for the fall.
    p_value: float = math.nan


def _means(values: Floats) -> Floats:
    """From (seeds, places) to (places,), over the seeds that have a value. NaN if none has."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0))


def paired(rises: Floats) -> tuple[Floats, Floats, Floats]:
    """Paired t-tests on `rises`, which is (seeds, comparisons).

    For each comparison: the mean, the half width of its interval, and the p-value of no rise.
    """
    mean, freedom = _means(rises), np.isfinite(rises).sum(axis=0) - 1
    with np.errstate(divide="ignore", invalid="ignore"):
        error = np.sqrt(_means((rises - mean) ** 2) / freedom)
        margin = stdtrit(freedom, (1 + CONFIDENCE) / 2) * error
        p_value = stdtr(freedom, -mean / error)
    return mean, np.where(freedom > 0, margin, np.inf), np.nan_to_num(p_value, nan=1)


def n_choosing(n_runs: Collection[int]) -> int:
    """How many seeds choose a candidate, given the number of runs at each place.

    Seeds that pick a candidate would bias its test, so only the other seeds test it. Joined studies
    may differ in their seeds, and the median place then counts.
    """
    return round(CHOOSING_SHARE * statistics.median_low(n_runs))


def _candidate(curve: Floats) -> tuple[int, int, int] | None:
    """The valley, peak and valley of greatest height, even a negative one. `curve`: (places,)."""
    before = np.fmin.accumulate(curve)[:-2]
    after = np.fmin.accumulate(curve[::-1])[::-1][2:]
    heights = curve[1:-1] - np.maximum(before, after)
    if np.isnan(heights).all():
        return None
    peak = 1 + int(np.nanargmax(heights))
    return int(np.nanargmin(curve[:peak])), peak, peak + 1 + int(np.nanargmin(curve[peak + 1 :]))


def _upper_bound(logs: Floats) -> float:
    """An upper confidence bound on the logarithm of the height of any peak.

    `logs` is (seeds, places). The bound need only hold at the true peak, so it needs no correction
    for the number of places.
    """
    bounds = []
    for peak in range(1, logs.shape[1] - 1):
        mean, margin, _ = paired(logs[:, [peak]] - logs)
        rises = np.nan_to_num(mean) + margin
        bounds.append(min(rises[:peak].max(), rises[peak + 1 :].max()))
    return float(max(0, *bounds))


def find_peak(
    values: Floats, minimum_effect: float = MINIMUM_EFFECT, n_runs: Collection[int] = ()
) -> Finding:
    """`values` is (seeds, places), and positive or NaN. By default all places have all seeds."""
    n_seeds, n_places = values.shape
    if n_seeds < MIN_SEEDS or n_places < MIN_PLACES:
        return Finding("inconclusive")
    logs, minimum_rise = np.log(values), math.log1p(minimum_effect)
    bound = _upper_bound(logs)
    verdict: Verdict = "no_peak" if bound <= minimum_rise else "inconclusive"

    choosing, judging = np.split(logs, [n_choosing(n_runs or [n_seeds])])
    can_be_judged = np.isfinite(judging).sum(axis=0) >= 2
    if (indices := _candidate(np.where(can_be_judged, _means(choosing), np.nan))) is None:
        return Finding(verdict, float(np.exp(bound)))
    before, peak, after = indices
    rises, margins, p_values = paired(judging[:, [peak]] - judging[:, [before, after]])
    if p_values.max() < PEAK_LEVEL and rises.min() >= minimum_rise and verdict != "no_peak":
        verdict = "peak"
    with np.errstate(over="ignore"):
        ratios = np.exp([bound, rises.min(), (rises - margins).min(), (rises + margins).min()])
    excluded, height, low, high = ratios.tolist()
    return Finding(verdict, excluded, indices, height, low, high, float(p_values.max()))
