"""The verdict on one curve, with its numbers and its reason."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from redescent.analysis.curves import Curve
from redescent.analysis.peak import STRIDE, Candidate, Finding, Verdict, find_peak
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
    def tested(self) -> Curve:
        return self.curve.while_most_runs_last()

    @cached_property
    def finding(self) -> Finding | None:
        """None if the curve has too few places with enough seeds."""
        values, n_places = self.tested.floored.to_numpy(), len(self.curve.places)
        # A peak may lie where too few runs are left, unless that is only the very end.
        sees_all = values.shape[1] >= (1 - STRIDE) * n_places
        return find_peak(values, self.minimum_effect, self.curve.over_time, sees_all)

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
        return reason_for(self.tested, self.finding)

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
