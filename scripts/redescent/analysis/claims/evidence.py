"""The few kinds of test that all claims are made of. docs/statistics.md explains them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from redescent.analysis.peak import CONFIDENCE, PEAK_LEVEL, find_peak, n_choosing, paired

Finding = Literal["holds", "fails", "inconclusive", "not_tested"]
OPPOSITE: dict[Finding, Finding] = {"holds": "fails", "fails": "holds"}
VERBS = {
    "holds": "holds",
    "fails": "fails",
    "inconclusive": "is inconclusive",
    "not_tested": "is not tested",
}
# "Roughly at" means within this factor.
NEARBY = 3


@dataclass(frozen=True)
class Evidence:
    finding: Finding
    curve: str = ""
    measure: str = ""
    effect: float = math.nan
    low: float = math.nan
    high: float = math.nan
    remark: str = ""
    # The finding would still be significant as the pick of so many curves.
    strength: float = math.inf
    parts: tuple["Evidence", ...] = ()

    def negated(self) -> "Evidence":
        parts = tuple(part.negated() for part in self.parts)
        return replace(self, finding=OPPOSITE.get(self.finding, self.finding), parts=parts)


def _strength(level: float, p_value: float) -> float:
    return level / p_value if p_value else math.inf


def peaks(curve: str, values: pd.DataFrame, minimum_effect: float) -> Evidence:
    """Here and below, `values` has a row for each seed and a column for each place."""
    found = find_peak(values.to_numpy(float), minimum_effect)
    height = found.height, found.height_low, found.height_high
    evidence = Evidence("inconclusive", curve, "height of the best candidate for a peak", *height)
    bound = found.excluded_height
    excluded = f"Heights above {bound:.3g} are excluded." if bound < math.inf else ""
    if found.verdict == "no_peak" or not found.places:
        finding: Finding = "fails" if found.verdict == "no_peak" else "inconclusive"
        return replace(evidence, finding=finding, remark=excluded)
    place = f"{values.columns.name} {values.columns[found.places[1]]:.4g}"
    rise = f"It is at {place}, with p = {found.p_value:.2g}." if found.height > 1 else ""
    return replace(
        evidence,
        finding="holds" if found.verdict == "peak" else "inconclusive",
        remark=f"{rise} {excluded}".strip(),
        strength=_strength(PEAK_LEVEL, found.p_value),
    )


def below(curve: str, measure: str, by_seed: "pd.Series[float]", limit: float = 1) -> Evidence:
    """Whether the geometric mean over the seeds is below the limit."""
    logs = np.log(by_seed.to_numpy(float) / limit)[:, None]
    mean, margin, p_value = (float(column[0]) for column in paired(logs))
    with np.errstate(over="ignore"):
        effect, low, high = limit * np.exp([mean, mean - margin, mean + margin])
    finding: Finding = "holds" if high < limit else "fails" if low > limit else "inconclusive"
    strength = _strength(1 - CONFIDENCE, 2 * min(p_value, 1 - p_value))
    return Evidence(finding, curve, measure, effect, low, high, strength=strength)


def ends_lower(curve: str, measure: str, values: pd.DataFrame, threshold: float | None) -> Evidence:
    """Whether the last place beats the best one before the interpolation threshold."""
    if threshold is None:
        return Evidence("inconclusive", curve, remark="The training set is never fitted.")
    # The best of many places is best partly by luck, so other seeds judge it.
    n = n_choosing(len(values))
    means = values.iloc[:n].map(math.log).mean().dropna()
    classical = means[means.index < threshold]
    if classical.empty:
        return Evidence("inconclusive", curve, remark="Nothing lies in the classical regime.")
    best, last, judging = classical.idxmin(), values.columns[-1], values.iloc[n:]
    evidence = below(curve, measure, judging[last] / judging[best])
    return replace(evidence, remark=f"That is {values.columns.name} {last:.4g} over {best:.4g}.")


def peaks_near(
    curve: str, measure: str, values: pd.DataFrame, place: float, minimum_effect: float
) -> Evidence:
    """The top of a peak lies between the nearest places that are clearly lower."""
    found = find_peak(values.to_numpy(float), minimum_effect)
    if found.verdict != "peak" or not found.places:
        return Evidence("inconclusive", curve, remark="No peak is confirmed.")
    before, peak, after = found.places
    logs = np.log(values.to_numpy(float))[n_choosing(len(values)) :]
    drops, margins, _ = paired(logs[:, [peak]] - logs)
    lower = [before, after, *np.flatnonzero(drops > margins)]
    ends = max(i for i in lower if i < peak), min(i for i in lower if i > peak)
    effect, low, high = values.columns.to_numpy(float)[[peak, *ends]] / place
    inside, outside = low >= 1 / NEARBY and high <= NEARBY, low > NEARBY or high < 1 / NEARBY
    finding: Finding = "holds" if inside else "fails" if outside else "inconclusive"
    return Evidence(finding, curve, measure, effect, low, high)


def every(evidence: Iterable[Evidence]) -> Evidence:
    """One curve can refute this, if it is significant even as the pick of all.

    The figures are those of the curve that speaks most against it.
    """
    parts = tuple(evidence)
    parts = tuple(
        replace(part, finding="inconclusive")
        if part.finding == "fails" and part.strength < len(parts)
        else part
        for part in parts
    )
    failing, unsure, holding = (
        [part for part in parts if part.finding == finding]
        for finding in ("fails", "inconclusive", "holds")
    )
    if failing:
        worst = max(failing, key=lambda part: part.strength)
    elif unsure:
        worst = max(unsure, key=lambda part: (not math.isnan(part.effect), part.strength))
    else:
        worst = min(holding, key=lambda part: (part.strength, -part.high))
    return replace(worst, parts=parts if len(parts) > 1 else worst.parts)


def some(evidence: Iterable[Evidence]) -> Evidence:
    return every(part.negated() for part in evidence).negated()
