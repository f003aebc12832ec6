"""Groups runs into sweeps, for verdicts, claims and figures alike.

A sweep is all runs that differ only in their seed and in the settings along it. It does not matter
which studies they come from, so splitting a study in two changes no curve.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from redescent.analysis.curves import Curve, curve_of
from redescent.analysis.tables import Tables, rows_of
from redescent.tasks.base import PARAMETERS, WIDTH, Row, Task

# A training set counts as fitted once the training loss or error is below this.
INTERPOLATION_LIMIT = 0.01


@dataclass(frozen=True)
class Sweep:
    task: Task[Any]
    studies: tuple[str, ...]
    # The settings that all of its runs share.
    settings: Row
    # Those in which it differs from other sweeps of the same studies.
    differences: Row
    # Its rows of runs.csv and of curves.csv.
    runs: pd.DataFrame
    evaluations: pd.DataFrame

    @property
    def name(self) -> str:
        """Its `differences` as a config would give them."""
        return ", ".join(as_in_config(self.task, *item) for item in self.differences.items())

    @cached_property
    def rows(self) -> list[Row]:
        return rows_of(self.runs)

    @cached_property
    def typical(self) -> Row:
        """Its settings, and the first value of each other column. It shows what is measured."""
        present = self.runs.notna().to_numpy().argmax(axis=0)
        values = self.runs.to_numpy(object)[present, np.arange(len(present))]
        return {**dict(zip(self.runs.columns, values, strict=True)), **self.settings}

    @cached_property
    def n_params(self) -> "pd.Series[int]":
        """The number of parameters at each width."""
        return self.runs.groupby(WIDTH.name)[PARAMETERS.name].first()

    def places(self, x: str) -> list[float]:
        return sorted(self.runs[x].unique().tolist())

    def at(self, x: str, place: float) -> "Sweep":
        """The part of the sweep that has this value of a setting."""
        runs = self.runs[self.runs[x] == place]
        return replace(
            self,
            settings={**self.settings, x: place},
            differences={**self.differences, x: place},
            runs=runs,
            evaluations=self.evaluations[self.evaluations["run"].isin(runs["run"])],
        )

    @property
    def widest(self) -> "Sweep":
        return self.at(WIDTH.name, self.places(WIDTH.name)[-1])

    @property
    def is_cut_short(self) -> bool:
        """Whether most runs of the widest network have failed."""
        # Every run has a number of parameters, so this curve has gaps only where runs failed.
        return self.curve(PARAMETERS.name).is_cut_short

    def curve(self, y: str, x: str = WIDTH.name) -> Curve:
        """The final values along a setting; or, at one place, the values along the task's time."""
        over_time = x == self.task.time.name
        rows = self.evaluations if over_time else self.runs
        return curve_of(rows, x, self.task.quantity(y).name, over_time=over_time)

    def tested_curve(self, y: str, x: str) -> Curve:
        """The same, but of the error that a metric stands for if more of it is better."""
        if not (error := self.task.quantity(y).error):
            return self.curve(y, x)
        runs, evaluations = (
            rows.assign(**{y: error.of(rows[y])}) if y in rows else rows
            for rows in (self.runs, self.evaluations)
        )
        return replace(self, runs=runs, evaluations=evaluations).curve(y, x)

    def interpolation_threshold(self, x: str = WIDTH.name) -> float | None:
        """The first place along `x` at which the median run has fitted its training set."""
        rule, limit = self.task.interpolation, INTERPOLATION_LIMIT
        assert rule
        if rule.guessing:
            # With a rare class, always guessing the common one would pass for a perfect fit.
            limit = min(limit, self.runs[rule.guessing].max() / 10)
        medians = self.curve(rule.metric, x).summary["median"]
        return min(medians.index[medians < limit], default=None)


def as_in_config(task: Task[Any], setting: str, value: Any) -> str:
    for word, number in task.named_values.get(setting, {}).items():
        if math.isclose(value, number, rel_tol=1e-9):
            return f"{setting} {word}"
    return f"{setting} {value:.10g}" if isinstance(value, float) else f"{setting} {value}"


def telling_apart(points: Sequence[Row]) -> list[str]:
    """The settings that differ among these, without those that follow from earlier ones.

    For example, the default learning rate follows from the optimiser.
    """
    kept: list[str] = []
    n_kinds = 1
    for key in dict.fromkeys(key for point in points for key in point):
        if (n := len({tuple(map(point.get, [*kept, key])) for point in points})) > n_kinds:
            kept, n_kinds = [*kept, key], n
    return kept


def subset(settings: Row, keys: Iterable[str]) -> Row:
    """The settings with these keys, without those that are None."""
    return {key: settings[key] for key in keys if settings.get(key) is not None}


def _alike(
    task: Task[Any], runs: pd.DataFrame, along: Sequence[str]
) -> Iterator[tuple[Row, pd.DataFrame]]:
    """The shared settings and the rows of each sweep. A run shared by two studies appears twice."""
    keys = [key for key in ("dataset", *task.settings.model_fields) if key in runs]
    keys = [key for key in keys if key not in (*along, *task.neutral_settings)]
    for values, rows in runs.groupby(keys, sort=False, dropna=False):
        yield {k: None if pd.isna(v) else v for k, v in zip(keys, values, strict=True)}, rows


def _contributors(rows: pd.DataFrame) -> tuple[str, ...]:
    """The studies of a sweep, except one that adds a single place which another already has."""
    if len(studies := tuple(rows["study"].unique())) == 1:
        return studies
    by_study = rows.groupby("study", sort=False)
    has_several_places = by_study.size() > by_study["seed"].nunique()
    covered = set(rows["run"][rows["study"].map(has_several_places)])
    adds_runs = {name for name, own in by_study["run"] if not covered.issuperset(own)}
    return tuple(name for name in studies if has_several_places[name] or name in adds_runs)


def sweeps_of(studies: Sequence[Tables], along: Sequence[str] = (WIDTH.name,)) -> list[Sweep]:
    """The sweeps along these settings, in one or more studies of the same task."""
    task = studies[0].task
    runs = pd.concat((t.runs.assign(study=t.study.name) for t in studies), ignore_index=True)
    evaluations = pd.concat(t.curves for t in studies).drop_duplicates(["run", "step"])
    indices_of = evaluations.groupby("run").indices
    found = [(settings, rows, _contributors(rows)) for settings, rows in _alike(task, runs, along)]

    in_study = defaultdict(list)
    for settings, _, names in found:
        for name in names:
            in_study[name].append(settings)
    differing = {name: telling_apart(points) for name, points in in_study.items()}

    sweeps = []
    for settings, rows, names in found:
        keys = [key for key in settings if any(key in differing[name] for name in names)]
        # Runs that differ only in a neutral setting have the same result, and count once.
        rows = rows.drop_duplicates([*along, "seed"])
        own = evaluations.iloc[np.concatenate([indices_of[run] for run in rows["run"]])]
        sweeps.append(Sweep(task, names, settings, subset(settings, keys), rows, own))
    return sweeps
