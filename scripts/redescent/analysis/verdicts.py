"""The test for a peak on every curve of a suite."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from redescent.analysis import descent
from redescent.analysis.curves import Curve, has_failed
from redescent.analysis.descent import verdict_on
from redescent.analysis.peak import MIN_PLACES, MIN_SEEDS
from redescent.analysis.sweeps import Sweep, sweeps_of
from redescent.analysis.tables import Tables
from redescent.tasks.base import Quantity

COLUMNS = ("study", "curve", "x", "y", "main", "interpolates", *descent.COLUMNS)


@dataclass(frozen=True)
class JudgedCurve:
    sweep: Sweep
    x: Quantity
    y: Quantity
    # Whether it is part of the suite's answer.
    is_main: bool
    minimum_effect: float

    @cached_property
    def curve(self) -> Curve:
        return self.sweep.curve(self.y.name, self.x.name)

    @property
    def is_measured(self) -> bool:
        return self.y.is_measured(self.sweep.settings)

    @property
    def sparse_places(self) -> list[float]:
        """The places with too few seeds for the test."""
        return [place for place in self.curve.places if self.curve.n_runs[place] < MIN_SEEDS]

    @property
    def is_spoilt_by_failures(self) -> bool:
        """Whether failed runs are the likely reason that its verdict is inconclusive."""
        curve = self.curve
        lacks_values = curve.has_gaps or len(curve.places) < MIN_PLACES
        many_failed = curve.n_failed > len(curve.values)
        is_undecided = self.is_measured and self.row["verdict"] == "inconclusive"
        return is_undecided and curve.n_failed > 0 and (lacks_values or many_failed)

    @cached_property
    def row(self) -> dict[str, Any]:
        """Its row of verdicts.csv."""
        sweep, interpolates = self.sweep, None
        if sweep.task.interpolation:
            interpolates = sweep.interpolation_threshold(self.x.name) is not None
        row = {
            "study": ", ".join(sweep.studies),
            "curve": sweep.name,
            "x": self.x.name,
            "y": self.y.name,
            "main": self.is_main,
            "interpolates": interpolates,
            **verdict_on(self.curve, self.minimum_effect),
        }
        return row if self.is_measured else row | {"missing": int(has_failed(sweep.runs).sum())}


def _of_task(studies: Sequence[Tables], minimum_effect: float) -> Iterator[JudgedCurve]:
    task = studies[0].task
    in_a_curve: set[str] = set()
    for x in task.axes:
        if len({value for tables in studies for value in tables.runs[x.name]}) < MIN_PLACES:
            continue
        for sweep in sweeps_of(studies, [x.name]):
            if len(sweep.places(x.name)) >= MIN_PLACES:
                in_a_curve.update(sweep.runs["run"])
                # A sweep that measures none of them still gets a row, so that it is not overlooked.
                names = task.measured(sweep.settings, task.judged) or task.judged[:1]
                for y in names:
                    yield JudgedCurve(sweep, x, task.quantity(y), y == names[0], minimum_effect)
    if task.is_judged_over_time:
        for sweep in sweeps_of(studies, along=()):
            is_main = in_a_curve.isdisjoint(sweep.runs["run"])
            y = task.judged[0]
            yield JudgedCurve(sweep, task.time, task.quantity(y), is_main, minimum_effect)


def judge_curves(studies: Sequence[Tables], minimum_effect: float) -> list[JudgedCurve]:
    """All curves that have enough places, in the order of their studies."""
    by_task: dict[str, list[Tables]] = {}
    for tables in studies:
        by_task.setdefault(tables.task.name, []).append(tables)
    curves = [curve for alike in by_task.values() for curve in _of_task(alike, minimum_effect)]
    position = {tables.study.name: i for i, tables in enumerate(studies)}
    return sorted(curves, key=lambda curve: [position[name] for name in curve.sweep.studies])


def verdict_table(curves: Iterable[JudgedCurve]) -> pd.DataFrame:
    return pd.DataFrame([curve.row for curve in curves], columns=list(COLUMNS))
