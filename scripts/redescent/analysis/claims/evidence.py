"""The few kinds of test that all claims are made of. docs/statistics.md explains them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from redescent.analysis.curves import Curve
from redescent.analysis.descent import peak_in
from redescent.analysis.peak import CONFIDENCE, PEAK_LEVEL, n_choosing, paired
from redescent.analysis.sweeps import Sweep

Finding = Literal["holds", "fails", "inconclusive", "not_tested"]
OPPOSITE: dict[Finding, Finding] = {"holds": "fails", "fails": "holds"}
VERBS: dict[Finding, str] = {
    "holds": "holds",
    "fails": "fails",
    "inconclusive": "is undecided",
    "not_tested": "is not tested",
}
# "Roughly at" means within this factor.
NEARBY = 3


@dataclass(frozen=True)
class Evidence:
    finding: Finding
    # The name of the curve, and what the `effect` on it measures. `low` to `high` is its interval.
    curve: str = ""
    measure: str = ""
    effect: float = math.nan
    low: float = math.nan
    high: float = math.nan
    remark: str = ""
    # The significance level divided by the p-value: the largest Bonferroni factor that it survives.
    strength: float = math.inf
    # The evidence of each curve, if there are several, and whether the claim needs all or one.
    parts: tuple["Evidence", ...] = ()
    needs_all: bool = True

    def negated(self) -> "Evidence":
        finding = OPPOSITE.get(self.finding, self.finding)
        parts = tuple(part.negated() for part in self.parts)
        return replace(self, finding=finding, parts=parts, needs_all=not self.needs_all)


def name_of(sweep: Sweep) -> str:
    studies = " and ".join(sweep.studies)
    return f"{studies} ({sweep.name})" if sweep.name else studies


def _strength(level: float, p_value: float) -> float:
    return level / p_value if p_value else math.inf


def peaks(name: str, curve: Curve, minimum_effect: float) -> Evidence:
    """Whether the curve has a peak. This is its verdict, in the words of a claim."""
    found = peak_in(curve, minimum_effect)
    findings: dict[str, Finding] = {"peak": "holds", "no_peak": "fails"}
    height = found.height, found.height_low, found.height_high
    measure = "height of the best candidate for a peak"
    evidence = Evidence(findings.get(found.verdict, "inconclusive"), name, measure, *height)
    sentences = []
    if found.verdict != "no_peak" and found.indices:
        evidence = replace(evidence, strength=_strength(PEAK_LEVEL, found.p_value))
        if found.height > 1:
            places = curve.values.columns
            place = f"{places.name} {places[found.indices[1]]:.4g}"
            sentences.append(
                f"The best candidate for a peak is at {place}, with p = {found.p_value:.2g}."
            )
    if found.verdict == "no_peak":
        span = f"{curve.values.columns.name} {curve.places[0]:.4g} to {curve.places[-1]:.4g}"
        sentences.append(f"From {span}, a peak higher than {100 * minimum_effect:g}% is ruled out.")
    elif found.verdict == "inconclusive" and found.excluded_height < math.inf:
        limit = f"{found.excluded_height:.3g} times its valleys"
        sentences.append(f"These seeds cannot rule out a peak of up to {limit}.")
    return replace(evidence, remark=" ".join(sentences))


def peaks_by_width(sweeps: Iterable[Sweep], y: str, minimum_effect: float) -> Iterator[Evidence]:
    return (peaks(name_of(sweep), sweep.curve(y), minimum_effect) for sweep in sweeps)


def below(name: str, measure: str, by_seed: "pd.Series[float]", limit: float = 1) -> Evidence:
    """Whether the geometric mean of `by_seed`, which is (seeds,), is below the limit."""
    logs = np.log(by_seed.to_numpy(float) / limit)[:, None]
    mean, margin, p_value = (float(column[0]) for column in paired(logs))
    with np.errstate(over="ignore"):
        effect, low, high = limit * np.exp([mean, mean - margin, mean + margin])
    finding: Finding = "holds" if high < limit else "fails" if low > limit else "inconclusive"
    strength = _strength(1 - CONFIDENCE, 2 * min(p_value, 1 - p_value))
    spans_limit = finding == "inconclusive" and not math.isnan(effect)
    remark = f"Its interval includes {limit:g}." if spans_limit else ""
    return Evidence(finding, name, measure, effect, low, high, remark, strength)


def ends_lower(name: str, measure: str, curve: Curve, threshold: float | None) -> Evidence:
    """Whether the last place beats the best one before the interpolation threshold."""
    if threshold is None:
        return Evidence("inconclusive", name, remark="The training set is never fitted.")
    # The best of many places is best partly by luck, so other seeds judge it.
    values, n = curve.floored, n_choosing(curve.n_runs.tolist())
    means = values.iloc[:n].map(math.log).mean().dropna()
    classical = means[means.index < threshold]
    if classical.empty:
        remark = "The training set is fitted from the start, so there is no classical regime."
        return Evidence("inconclusive", name, remark=remark)
    best, last, judging = classical.idxmin(), values.columns[-1], values.iloc[n:]
    evidence = below(name, measure, judging[last] / judging[best])
    x = values.columns.name
    compared = f"It compares {x} {last:.4g} with {x} {best:.4g}."
    return replace(evidence, remark=f"{compared} {evidence.remark}".strip())


def peaks_near(
    name: str, measure: str, curve: Curve, ratios: Sequence[float], minimum_effect: float
) -> Evidence:
    """Whether the peak is roughly at an expected place. `ratios[i]` is place i divided by it.

    The top of a peak is known only to lie between the nearest places that are clearly lower.
    """
    found = peak_in(curve, minimum_effect)
    if found.verdict != "peak" or not found.indices:
        return Evidence("inconclusive", name, remark="No peak is confirmed.")
    before, peak, after = found.indices
    logs = np.log(curve.floored.to_numpy())[n_choosing(curve.n_runs.tolist()) :]
    drops, margins, _ = paired(logs[:, [peak]] - logs)
    lower = [before, after, *np.flatnonzero(drops > margins)]
    ends = max(i for i in lower if i < peak), min(i for i in lower if i > peak)
    effect, low, high = (ratios[i] for i in (peak, *ends))
    inside, outside = low >= 1 / NEARBY and high <= NEARBY, low > NEARBY or high < 1 / NEARBY
    finding: Finding = "holds" if inside else "fails" if outside else "inconclusive"
    return Evidence(finding, name, measure, effect, low, high)


def every(evidence: Iterable[Evidence]) -> Evidence:
    """Whether the claim holds on all curves. The effect is that of the least favourable one.

    One curve refutes it only if it stays significant under Bonferroni's correction.
    """
    parts = tuple(evidence)
    by_chance = f"That is not significant after correcting for the {len(parts)} curves."
    parts = tuple(
        replace(part, finding="inconclusive", remark=f"{part.remark} {by_chance}".strip())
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
    return replace(worst, parts=parts, needs_all=True) if len(parts) > 1 else worst


def some(evidence: Iterable[Evidence]) -> Evidence:
    """Whether the claim holds on at least one curve."""
    return every(part.negated() for part in evidence).negated()
