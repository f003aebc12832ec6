"""Tests that a curve has a peak, that it has none, and that a peak is at some place."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from redescent.analysis.claims.comparisons import lower_at
from redescent.analysis.claims.evidence import Evidence, Finding, strength
from redescent.analysis.curves import Curve
from redescent.analysis.descent import Judgement
from redescent.analysis.phrases import number
from redescent.config import MINIMUM_EFFECT

# "Roughly at" means within this factor.
NEARBY = 3


def _as_evidence(name: str, judged: Judgement) -> Evidence:
    """The verdict, in the words of the claim that there is a peak."""
    findings: dict[str, Finding] = {"peak": "holds", "no_peak": "fails"}
    finding = findings.get(judged.verdict, "inconclusive")
    if not (found := judged.finding):
        return Evidence(finding, name, remark=f"In {name}: {judged.reason.sentence}")
    best = found.candidate
    heights = best.height, best.height_low, best.height_high
    evidence = Evidence(finding, name, "height of the best candidate for a peak", *heights)
    if finding != "fails":
        evidence = replace(evidence, strength=strength(found.level, found.p_value))
    return evidence.noting(judged.reason.sentence)


def peaks(name: str, curve: Curve, minimum_effect: float) -> Evidence:
    return _as_evidence(name, Judgement(curve, minimum_effect))


def has_no_peak(name: str, curve: Curve, minimum_effect: float) -> Evidence:
    """A curve that is still rising leaves this open by width, but not along training.

    A loss that overfits rises for as long as anyone trains.
    """
    judged = Judgement(curve, minimum_effect)
    evidence = replace(_as_evidence(name, judged).negated(), excluded_height=judged.excluded_height)
    if curve.over_time and judged.finding and judged.finding.rules_out_a_peak:
        return replace(evidence, finding="holds")
    if evidence.finding == "holds" and minimum_effect > MINIMUM_EFFECT:
        usual = Judgement(curve, MINIMUM_EFFECT)
        if usual.verdict == "peak":
            return evidence.noting("A lower peak is confirmed, though.", usual.reason.sentence)
    return evidence


def peaks_near(
    name: str, measure: str, curve: Curve, ratios: Sequence[float], minimum_effect: float
) -> Evidence:
    """Whether the peak is roughly at an expected place. `ratios[i]` is place i divided by it.

    The top of a peak is known only to lie between the nearest places that are clearly lower.
    """
    judged, places = Judgement(curve, minimum_effect), curve.places
    evidence = Evidence("inconclusive", name, remark="No peak is confirmed.")
    if not (best := judged.candidate) or best.height <= 1:
        return evidence
    before, peak, after = best.indices
    drops = [lower_at(name, "", curve, place, places[peak]) for place in places]
    lower = [before, after, *(i for i, drop in enumerate(drops) if drop.finding == "holds")]
    ends = max(i for i in lower if i < peak), min(i for i in lower if i > peak)
    effect, low, high = (ratios[i] for i in (peak, *ends))
    if judged.verdict == "peak":
        inside, outside = low >= 1 / NEARBY and high <= NEARBY, low > NEARBY or high < 1 / NEARBY
        finding: Finding = "holds" if inside else "fails" if outside else "inconclusive"
        evidence = Evidence(finding, name, measure, effect, low, high)
        if not (inside or outside):
            evidence = evidence.noting(f"The claim needs an interval within a factor of {NEARBY}.")

    nearest = int(np.abs(np.log(ratios)).argmin())
    is_far = not 1 / NEARBY <= effect <= NEARBY
    if is_far and 1 / NEARBY <= ratios[nearest] <= NEARBY and drops[nearest].finding == "holds":
        drop = drops[nearest]
        return evidence.noting(
            "The runs speak against the claim.",
            f"The curve is {number(1 / drop.effect)} times as high at {curve.x} {places[peak]} as "
            f"at {places[nearest]} (95% interval: {number(1 / drop.high)} to "
            f"{number(1 / drop.low)}).",
            f"These lie at {number(effect)} and {number(ratios[nearest])} times the claimed place.",
        )
    return evidence
