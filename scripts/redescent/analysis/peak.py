"""A test for a peak in a curve that several seeds have measured. docs/statistics.md explains it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from redescent.analysis.means import Floats, Means, means_of
from redescent.analysis.valley_fit import p_values_of_no_peak
from redescent.config import MINIMUM_EFFECT

# These levels hold for normal noise and one look. They are far below 5%, so that the rates of
# error stay below 5% with skewed noise too, for a user who looks at 5, 10 and 20 seeds.
PEAK_LEVEL = 0.002
# Fewer seeds than this often miss the tail of skewed noise, so their level for a peak is halved.
FEW_SEEDS = 8
BOUND_LEVEL, PAIRED_BOUND_LEVEL = 0.0004, 0.0007
RISING_LEVEL = 0.0002
CONFIDENCE = 0.95
MIN_SEEDS = MIN_PLACES = 3
# The numbers of seeds that an inconclusive verdict may advise.
LOOKS = (5, 10, 20, 40, 80, 160, 320)
# The end of a curve is its last two strides. A stride is this share of its places, or one place.
STRIDE = 1 / 8
# A rise over both strides has levelled off if the last one makes less than this share of it.
LEVELLED_OFF = 0.2

Verdict = Literal["peak", "no_peak", "rising", "inconclusive"]


@dataclass(frozen=True)
class Candidate:
    """A height is the ratio of a peak to the higher of its two valleys."""

    # The columns of the valley before, the peak, and the valley after.
    indices: tuple[int, int, int]
    height: float
    height_low: float
    height_high: float


def _sides(rises: Floats) -> tuple[Floats, Floats]:
    """Splits (places, places) into the rises over earlier and over later places."""
    is_earlier = np.tri(len(rises), k=-1, dtype=bool)
    return np.where(is_earlier, rises, -np.inf), np.where(is_earlier.T, rises, -np.inf)


def _log_heights(rises: Floats) -> Floats:
    before, after = _sides(rises)
    return np.asarray(np.minimum(before.max(axis=1), after.max(axis=1)))


def _ratio(logarithm: float) -> float:
    with np.errstate(over="ignore"):
        return float(np.exp(logarithm))


@dataclass(frozen=True)
class Finding:
    """What the seeds say of a curve that has at least three places with enough of them."""

    means: Means
    minimum_effect: float
    # The columns of the whole curve that have enough seeds, and how many columns it has.
    columns: tuple[int, ...]
    n_places: int
    # The number of seeds that were tried, and whether the columns reach the end of the curve.
    n_seeds: int
    sees_all: bool

    @cached_property
    def verdict(self) -> Verdict:
        if self._clear_candidate and all(p < self.level for p in p_values_of_no_peak(self.means)):
            return "peak"
        if self._is_rising:
            return "rising"
        return "no_peak" if self.rules_out_a_peak else "inconclusive"

    @property
    def level(self) -> float:
        """A peak needs a `p_value` below this."""
        return PEAK_LEVEL / (2 if self.means.count.min() < FEW_SEEDS else 1)

    @cached_property
    def p_value(self) -> float:
        """How often a curve without a peak would fit this badly, if the noise were normal."""
        return max(p_values_of_no_peak(self.means))

    @cached_property
    def excluded_height(self) -> float:
        """This bound need only hold at the true peak, so the many places need no correction."""
        if len(self.columns) < self.n_places or not self.sees_all:
            return math.inf
        level = BOUND_LEVEL if self.means.residuals is None else PAIRED_BOUND_LEVEL
        highest = self.means.rises + self.means.margins(level)
        return _ratio(max(0, _log_heights(highest).max()))

    @property
    def rules_out_a_peak(self) -> bool:
        return self.excluded_height <= 1 + self.minimum_effect

    @cached_property
    def candidate(self) -> Candidate:
        """The peak if one is confirmed, and else the highest that the means show, even below 1."""
        confirmed = self._clear_candidate if self.verdict == "peak" else None
        return confirmed or self._highest(self.means.rises)

    @property
    def final_rise(self) -> float:
        """The ratio of the last place to the lowest."""
        return _ratio(self.means.rises[-1].max())

    @cached_property
    def outlook(self) -> tuple[int, Verdict] | None:
        """The number of seeds that would give a clear verdict, if the means stayed as they are."""
        for n_seeds in (n for n in LOOKS if n > self.n_seeds):
            expected = replace(self, means=self.means.with_seeds(n_seeds))
            if expected.verdict != "inconclusive":
                return n_seeds, expected.verdict
        return None

    @cached_property
    def _intervals(self) -> Floats:
        return self.means.margins((1 - CONFIDENCE) / 2)

    def _highest(self, rises: Floats) -> Candidate:
        peak = int(_log_heights(rises).argmax())
        before, after = (int(side[peak].argmax()) for side in _sides(rises))
        both, margins = rises[peak, [before, after]], self._intervals[peak, [before, after]]
        indices = self.columns[before], self.columns[peak], self.columns[after]
        return Candidate(
            indices, *(_ratio(v.min()) for v in (both, both - margins, both + margins))
        )

    @cached_property
    def _clear_candidate(self) -> Candidate | None:
        """The highest peak that is high enough, and whose interval is all above 1.

        Without it a tiny but certain bump could confirm a high one that is mere noise.
        """
        rises = self.means.rises
        is_clear = (rises > self._intervals) & (rises >= math.log1p(self.minimum_effect))
        clear = np.where(is_clear, rises, -np.inf)
        return self._highest(clear) if _log_heights(clear).max() > 0 else None

    @property
    def _is_rising(self) -> bool:
        # A user who allows for high peaks must still learn that the curve is on its way up.
        is_high = self.final_rise >= 1 + min(self.minimum_effect, MINIMUM_EFFECT)
        if not is_high or self.columns[-1] < self.n_places - 1:
            return False
        stride = max(1, int(STRIDE * len(self.columns)))
        earlier = [-1 - stride, -1 - 2 * stride]
        # Less evidence will do where the curve would otherwise be called `no_peak`.
        margins = self._intervals if self.rules_out_a_peak else self.means.margins(RISING_LEVEL)
        rises = self.means.rises[-1, earlier]
        in_last, in_both = rises > margins[-1, earlier]
        return bool(in_last or (in_both and rises[0] > LEVELLED_OFF * rises[1]))


def find_peak(
    values: Floats,
    minimum_effect: float = MINIMUM_EFFECT,
    is_paired: bool = False,
    sees_all: bool = True,
) -> Finding | None:
    """`values` is (seeds, places), and positive or NaN. None if too few places have enough seeds.

    With `is_paired`, each row is one run. Otherwise the rows mean nothing.
    """
    columns = np.flatnonzero(np.isfinite(values).sum(axis=0) >= MIN_SEEDS)
    if len(columns) < MIN_PLACES:
        return None
    means, (n_seeds, n_places) = means_of(np.log(values[:, columns]), is_paired), values.shape
    return Finding(means, minimum_effect, tuple(columns.tolist()), n_places, n_seeds, sees_all)
