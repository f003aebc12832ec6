"""Numbers and lists as they stand in a sentence."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import Any

MAX_LISTED = 5


def number(value: Any) -> str:
    """Whole numbers in full, and others to three digits."""
    if not isinstance(value, Real):
        return str(value)
    if not math.isfinite(real := float(value)):
        return "–"
    return f"{real:,.0f}" if 100 <= abs(real) < 1e9 else f"{real:.3g}"


def bound(height: float) -> str:
    """Rounded up, so that a sentence rules out no more than the test does."""
    if not math.isfinite(height):
        return number(height)
    unit = 10.0 ** (math.floor(math.log10(height)) - 2)
    return number(math.ceil(round(height / unit, 6)) * unit)


def listed(items: Iterable[Any]) -> str:
    """As in "2, 4 and 8". A long list is cut short."""
    words = [number(item) for item in items]
    if len(words) > MAX_LISTED:
        words[MAX_LISTED - 1 :] = [f"{len(words) - MAX_LISTED + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def peak_above(height: float) -> str:
    """A peak that is higher than this, as the subject of "is ruled out"."""
    if height >= 2:
        return f"a peak more than {bound(height)} times as high as its valleys"
    percent = max(1, math.ceil(round(100 * (height - 1), 6)))
    return f"a peak more than {percent}% above its valleys"
