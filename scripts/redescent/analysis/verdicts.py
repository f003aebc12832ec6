"""The test for a peak on every curve of a suite."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from redescent.analysis import descent
from redescent.analysis.curves import has_failed
from redescent.analysis.descent import Judgement
from redescent.analysis.peak import MIN_PLACES
from redescent.analysis.reasons import Reason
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
    def judgement(self) -> Judgement:
        return Judgement(self.sweep.tested_curve(self.y.name, self.x.name), self.minimum_effect)

    @property
    def is_measured(self) -> bool:
        return self.y.is_measured(self.sweep.typical) and not self._has_earlier_runs

    @cached_property
    def _has_earlier_runs(self) -> bool:
        runs = self.sweep.runs
        return self.y.is_recent and bool(runs[self.y.name][~has_failed(runs)].isna().any())

    @property
    def remedies(self) -> Mapping[str, str]:
        """They show what becomes of the task's usual metric, and say nothing of another."""
        task = self.sweep.task
        return task.remedies if self.y.name == task.judged[0] else {}

    @cached_property
    def interpolates(self) -> bool | None:
        """None if the task cannot tell whether a training set is fitted."""
        if not self.sweep.task.interpolation:
            return None
        return self.sweep.interpolation_threshold(self.x.name) is not None

    @cached_property
    def reason(self) -> Reason:
        """That of the curve's values, with what its task knows besides."""
        task, verdict, reason = self.sweep.task, self.judgement.verdict, self.judgement.reason
        if self._has_earlier_runs:
            return Reason(
                f"An earlier release made some of these runs without the {self.y.label}",
                f"set `metric: {self.y.name}` to train them again",
            )
        if self.y.requires and not self.is_measured:
            return Reason(f"Measuring the {self.y.label} needs {self.y.requires.phrase}")
        if reason.blames_failures and task.advice_on_failures:
            return replace(reason, advice=task.advice_on_failures)
        is_open = verdict == "no_peak" or reason.blames_scatter
        if task.interpolation and not self.interpolates and is_open:
            unfitted = "no network has fitted its training set, so a peak may lie beyond"
            return Reason(f"{reason.observation}, and {unfitted}", task.interpolation.advice)
        return reason

    @cached_property
    def row(self) -> dict[str, Any]:
        """Its row of verdicts.csv."""
        sweep = self.sweep
        row = {
            "study": ", ".join(sweep.studies),
            "curve": sweep.name,
            "x": self.x.name,
            "y": self.y.name,
            "main": self.is_main,
            "interpolates": self.interpolates,
            **self.judgement.row,
            "reason": self.reason.sentence,
        }
        return row if self.is_measured else row | {"missing": int(has_failed(sweep.runs).sum())}


def _of_task(studies: Sequence[Tables], minimum_effect: float) -> Iterator[JudgedCurve]:
    task = studies[0].task
    in_a_curve: set[str] = set()
    chosen = {tables.study.name: tables.study.metric for tables in studies}

    def asked(sweep: Sweep) -> list[str]:
        return [name for study in sweep.studies for name in chosen[study] or ()]

    for x in task.axes:
        if len({value for tables in studies for value in tables.runs[x.name]}) < MIN_PLACES:
            continue
        for sweep in sweeps_of(studies, [x.name]):
            if len(sweep.places(x.name)) >= MIN_PLACES:
                in_a_curve.update(sweep.runs["run"])
                for i, name in enumerate(task.judged_for(sweep.typical, asked(sweep))):
                    y = task.quantity(name).as_tested
                    yield JudgedCurve(sweep, x, y, i == 0, minimum_effect)
    if task.is_judged_over_time:
        for sweep in sweeps_of(studies, along=()):
            is_main = in_a_curve.isdisjoint(sweep.runs["run"])
            names = dict.fromkeys(name for name in asked(sweep) if name in sweep.evaluations)
            for i, name in enumerate(names or task.judged[:1]):
                y = task.quantity(name).as_tested
                yield JudgedCurve(sweep, task.time, y, is_main and i == 0, minimum_effect)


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
