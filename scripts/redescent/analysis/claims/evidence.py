"""What one curve says of a claim, and how several curves are combined."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from redescent.analysis.sweeps import Sweep

Finding = Literal["holds", "fails", "inconclusive", "not_tested"]
OPPOSITE: dict[Finding, Finding] = {"holds": "fails", "fails": "holds"}
VERBS: dict[Finding, str] = {
    "holds": "holds",
    "fails": "fails",
    "inconclusive": "is undecided",
    "not_tested": "is not tested",
}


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
    # Only for a claim that there is no peak.
    excluded_height: float | None = None
    # The evidence of each curve, if there are several, and whether the claim needs all or one.
    parts: tuple["Evidence", ...] = ()
    needs_all: bool = True

    def negated(self) -> "Evidence":
        finding = OPPOSITE.get(self.finding, self.finding)
        parts = tuple(part.negated() for part in self.parts)
        return replace(self, finding=finding, parts=parts, needs_all=not self.needs_all)

    def noting(self, *sentences: str) -> "Evidence":
        return replace(self, remark=" ".join(filter(None, [self.remark, *sentences])))

    def undecided(self, because: str) -> "Evidence":
        return replace(self, finding="inconclusive").noting(because)

    def as_one(self) -> "Evidence":
        """For parts that are the places of one curve, and so must not be counted as curves."""
        return replace(self, parts=(), strength=self.strength / max(1, len(self.parts)))


def name_of(sweep: Sweep) -> str:
    studies = " and ".join(sweep.studies)
    return f"{studies} ({sweep.name})" if sweep.name else studies


def strength(level: float, p_value: float) -> float:
    return level / p_value if p_value else math.inf


def every(evidence: Iterable[Evidence]) -> Evidence:
    """Whether the claim holds on all curves. The effect is that of the least favourable one.

    One curve refutes it only if it stays significant under Bonferroni's correction.
    """
    parts = tuple(evidence)
    by_chance = f"That is not significant after correcting for {len(parts)} comparisons."
    parts = tuple(
        part.undecided(by_chance)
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
        worst = max(unsure, key=lambda p: (p.excluded_height or 0, p.effect > 0, p.strength))
    else:
        worst = max(holding, key=lambda p: (p.excluded_height or 0, -p.strength, p.high))
    if len(parts) == 1:
        return worst
    excluded = max(filter(None, (part.excluded_height for part in parts)), default=None)
    return replace(worst, parts=parts, needs_all=True, excluded_height=excluded)


def some(evidence: Iterable[Evidence]) -> Evidence:
    """Whether the claim holds on at least one curve."""
    return every(part.negated() for part in evidence).negated()
