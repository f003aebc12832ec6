"""Finds the values that evidently stand for "no value" in a column, such as -999."""

import re
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from redescent.data.datasets import EventSelection
from redescent.errors import InputError

# A column with fewer distinct values than this may hold codes, any of which can be meant.
MANY_VALUES = 20
MIN_REPEATS = 3
_NINES = re.compile(r"9{2,}(\.9+)?|9\.9+e\+\d+")
_POWER_OF_TEN = re.compile(r"10{3,}|1e\+\d+")
_NO_LABEL = re.compile(r"(?i)n/?a|#n/a|<na>|null|none|\?|-9{2,}")

Floats = NDArray[np.floating]


def is_no_label(label: str) -> bool:
    return bool(_NO_LABEL.fullmatch(label))


def _is_written_as(pattern: re.Pattern[str], value: float) -> bool:
    return bool(pattern.fullmatch(f"{abs(value):.7g}"))


def _customary(levels: Floats, counts: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Marks values such as -999 or 1e9 that lie far from all others, or are far too common."""
    # Only what starts with 99 or 1 is spelt out, as that is slow.
    with np.errstate(divide="ignore", invalid="ignore"):
        digits = np.log10(np.abs(levels), dtype=float) % 1
    near = np.flatnonzero((np.abs(levels) >= 99) & ((digits > 0.995) | (digits < 1e-6)))
    patterns = [_NINES, _POWER_OF_TEN][: 1 + (len(levels) > MANY_VALUES)]
    suspects = [i for i in near if any(_is_written_as(p, levels[i]) for p in patterns)]
    found, others = np.zeros(len(levels), bool), np.delete(levels, suspects)
    if suspects and len(others) > 1:
        usual = np.quantile(np.delete(counts, suspects), 0.95)
        for i in suspects:
            value = levels[i]
            is_far = max(others[0] - value, value - others[-1]) > abs(value) / 2
            is_common = counts[i] >= max(5, counts.sum() / 100, 10 * usual)
            found[i] = is_far or (value < 0 and is_common)
    return found


def _only_negatives(levels: Floats, counts: NDArray[np.intp]) -> int:
    """How many of the lowest values are whole numbers such as -1, in a positive quantity."""
    n = int(np.sum(levels < 0))
    if not 0 < n <= 3 or (levels[:n] % 1).any():
        return 0
    gap = levels[n] - levels[n - 1]
    is_apart = gap > 3 * np.median(np.diff(levels[n : n + MANY_VALUES]))
    stands_out = counts[:n].min() >= MIN_REPEATS and (
        is_apart or counts[n - 1] >= 4 * counts[n : n + MANY_VALUES].max()
    )
    return n if stands_out or gap > (levels[-1] - levels[n]) / 2 else 0


def _is_lone_spike(levels: Floats, counts: NDArray[np.intp]) -> bool:
    """Whether the first value is repeated, and far from the range of all others."""
    is_round = levels[0] % 1 == 0 and levels[0] < min(0, levels[1])
    gap, spread = abs(levels[1] - levels[0]), abs(levels[-1] - levels[1])
    repeats = max(MIN_REPEATS, 3 * np.median(counts[1:]))
    return bool(counts[0] >= repeats and gap > spread / (5 if is_round else 2))


def markers_in(values: Floats) -> list[float]:
    """Values are compared as float32, and given with as few digits as that needs."""
    with np.errstate(over="ignore"):
        rounded = values.astype(np.float32)
    single, counts = np.unique(rounded[np.isfinite(rounded)], return_counts=True)
    levels = single.astype(float)
    kept = np.flatnonzero(~_customary(levels, counts))
    # From both ends in turn, twice, as one marker may hide another.
    for side in (1, -1, 1, -1):
        if len(kept) > MANY_VALUES + 3:
            kept = kept[_only_negatives(levels[kept], counts[kept]) :]
            if _is_lone_spike(levels[kept[::side]], counts[kept[::side]]):
                kept = kept[::side][1:][::side]
    return [float(str(value)) for value in np.delete(single, kept)]


def refuse_markers(columns: Mapping[str, Floats], selection: EventSelection, setting: str) -> None:
    found = {
        name: [int(m) if m.is_integer() and abs(m) < 1e15 else m for m in markers]
        for name, values in columns.items()
        if not selection.has_no_markers(name) and (markers := markers_in(values))
    }
    if found:
        name, (marker, *_) = next(iter(found.items()))
        raise InputError(
            f"{setting}.missing: {marker} stands apart from all other values of {name!r}, so it "
            f"seems to mean that there is none. Add {found} to `missing`. If it is a true value, "
            f"add {{{name!r}: []}}."
        )
