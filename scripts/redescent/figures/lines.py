"""The lines that a user asks for: which runs, which metric, and along which axis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from redescent.analysis.curves import has_failed
from redescent.analysis.sweeps import Sweep, subset, sweeps_of, telling_apart
from redescent.analysis.tables import Tables
from redescent.errors import InputError, suggest
from redescent.figures import style
from redescent.tasks.base import PARAMETERS, WIDTH, Quantity

MAX_LINES = 12


@dataclass(frozen=True)
class Line:
    """`points` has the `median`, `low` and `high` of the seeds at each place, and their number."""

    label: str
    sweep: Sweep
    metric: Quantity
    points: pd.DataFrame


def _axis(tables: Tables, x: str) -> Quantity:
    task, runs = tables.task, tables.runs
    settings = [
        k for k in task.settings.model_fields if runs[k].dtype.kind in "if" and runs[k].count()
    ]
    known = {name: Quantity(name, name.replace("_", " ")) for name in settings}
    known |= {quantity.name: quantity for quantity in (*task.axes, task.time, PARAMETERS)}
    if x not in known:
        raise InputError(f"x: these runs have no axis {x!r}. {suggest(x, known)}")
    return known[x] if x not in runs or runs[x].min() > 0 else Quantity(x, known[x].label, False)


def _metric(studies: Sequence[Tables], y: str, x: Quantity) -> Quantity:
    first = studies[0]
    y = y or first.task.judged_for(sweeps_of([first])[0].typical, first.study.metric)[0]
    for tables in studies:
        rows = tables.curves if x == tables.task.time else tables.runs
        held = [m.name for m in tables.task.metrics if m.name in rows and rows[m.name].count()]
        if y not in (held := [name for name in held if rows[name].dtype.kind in "if"]):
            raise InputError(
                f"y: the study {tables.study.name} has no {y!r} by {x.label}. {suggest(y, held)}"
            )
    return first.task.quantity(y)


def _chosen(tables: Tables, where: Mapping[str, Any]) -> Tables:
    """The runs that have these settings."""
    runs = tables.runs
    for key, value in where.items():
        if key not in runs:
            raise InputError(f"where: there is no column {key!r}. {suggest(key, runs.columns)}")
        value = tables.task.named_values.get(key, {}).get(value, value)
        is_equal = runs[key].astype(str).str.lower() == str(value).lower()
        if runs[key].dtype.kind in "if":
            is_equal = pd.Series(
                np.isclose(runs[key], pd.to_numeric(value, "coerce"), 1e-6, 0), runs.index
            )
        runs = runs[is_equal]
    return Tables(tables.study, runs, tables.curves[tables.curves["run"].isin(runs["run"])])


def _points(sweep: Sweep, y: str, x: Quantity) -> pd.DataFrame:
    along = WIDTH.name if x == PARAMETERS else x.name
    curve = sweep.curve(y, along)
    rows = sweep.evaluations if curve.over_time else sweep.runs
    points = curve.summary.assign(
        seeds=curve.values.count(), failed=has_failed(rows).groupby(rows[along]).sum()
    )
    return (
        points.rename(index=sweep.n_params.to_dict()).rename_axis(x.name)
        if x == PARAMETERS
        else points
    )


def _lines(studies: Sequence[Tables], x: Quantity, metrics: Sequence[Quantity]) -> list[Line]:
    """One for each sweep and metric. Its label says what tells it from the others."""
    along = [] if x == studies[0].task.time else [WIDTH.name if x == PARAMETERS else x.name]
    tasks = dict.fromkeys(tables.task.name for tables in studies)
    alike = ([tables for tables in studies if tables.task.name == name] for name in tasks)
    sweeps = [sweep for group in alike for sweep in sweeps_of(group, along)]
    if len(sweeps) * len(metrics) > MAX_LINES:
        keys = ", ".join(telling_apart([sweep.settings for sweep in sweeps]))
        raise InputError(
            f"where: there would be {len(sweeps) * len(metrics)} lines, and {MAX_LINES} can be "
            f"told apart. Choose runs by {keys or 'their settings'}."
        )
    has_names = len({sweep.studies for sweep in sweeps}) > 1
    # Studies of two suites may have the same name.
    differing = telling_apart([{"": sweep.studies, **sweep.settings} for sweep in sweeps])
    lines = []
    for sweep in sweeps:
        told = [style.literal(", ".join(sweep.studies))] * has_names
        told.append(style.describe(sweep.task, subset(sweep.settings, differing)))
        for y in metrics:
            label = ", ".join(filter(None, [*told, y.label * (len(metrics) > 1)]))
            lines.append(Line(label, sweep, y, _points(sweep, y.name, x)))
    return lines


def lines_of(
    studies: Sequence[Tables], x: str, y: Sequence[str], where: Mapping[str, Any]
) -> tuple[list[Tables], Quantity, list[Line]]:
    """The chosen runs, the axis, and the lines. With no `y`, that of the verdict is taken."""
    chosen = [own for tables in studies if len((own := _chosen(tables, where)).runs)]
    if not chosen:
        raise InputError(f"where: no run has {dict(where)}. runs.csv lists their settings.")
    axis = min((_axis(tables, x) for tables in chosen), key=lambda axis: axis.logarithmic)
    metrics = [_metric(chosen, name, axis) for name in dict.fromkeys(y or [""])]
    return chosen, axis, _lines(chosen, axis, metrics)


def _as_cell(text: str) -> str:
    """A spreadsheet would take some labels for formulas."""
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@")) else text


def numbers_of(lines: Sequence[Line], labels: Sequence[str]) -> pd.DataFrame:
    """A row for each point that is drawn."""
    tables = []
    for number, (line, label) in enumerate(zip(lines, labels, strict=True), 1):
        names = {"line": number, "label": _as_cell(label), "study": ", ".join(line.sweep.studies)}
        points = line.points.reset_index()
        tables.append(pd.DataFrame(names | {"metric": line.metric.name}, points.index).join(points))
    return pd.concat(tables, ignore_index=True)
