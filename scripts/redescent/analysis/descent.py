"""The verdict on one curve, with its numbers and its reason."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from redescent.analysis.curves import Curve
from redescent.analysis.peak import MIN_SEEDS, Candidate, Finding, Verdict, find_peak
from redescent.analysis.reasons import Reason, reason_for

COLUMNS = (
    *("verdict", "valley_before", "peak_at", "valley_after", "height", "height_low"),
    *("height_high", "p_value", "excluded_height", "seeds", "missing", "reason"),
)


@dataclass(frozen=True)
class Judgement:
    curve: Curve
    minimum_effect: float

    @cached_property
    def finding(self) -> Finding | None:
        """None if the curve has too few places with enough seeds."""
        curve, values = self.curve, self.curve.floored
        if curve.over_time:
            # Runs may differ in length. The test ends where too few of them are left.
            values = values.loc[
                :, values.columns <= values.columns[curve.n_runs >= MIN_SEEDS].max()
            ]
        return find_peak(values.to_numpy(), self.minimum_effect, is_paired=curve.over_time)

    @property
    def verdict(self) -> Verdict:
        return self.finding.verdict if self.finding else "inconclusive"

    @property
    def candidate(self) -> Candidate | None:
        return self.finding.candidate if self.finding else None

    @property
    def excluded_height(self) -> float:
        return self.finding.excluded_height if self.finding else math.inf

    @cached_property
    def reason(self) -> Reason:
        return reason_for(self.curve, self.finding)

    @property
    def row(self) -> dict[str, Any]:
        """The `COLUMNS` that verdicts.csv and `redescent descent` share."""
        curve, numbers = self.curve, [math.nan] * 7
        if self.finding:
            best = self.finding.candidate
            places = (curve.places[i] for i in best.indices)
            numbers = [
                *places,
                best.height,
                best.height_low,
                best.height_high,
                self.finding.p_value,
            ]
        counts = len(curve.values), curve.n_missing
        row = self.verdict, *numbers, self.excluded_height, *counts, self.reason.sentence
        return dict(zip(COLUMNS, row, strict=True))
