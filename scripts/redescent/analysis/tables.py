"""Writes a study's runs.csv and curves.csv, and reads them back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any, cast

import pandas as pd

from redescent.analysis.curves import STALLED
from redescent.data.signal import signal_index
from redescent.errors import InputError
from redescent.specs.products import TABLE_FILES, TableSpec, read_study
from redescent.store import atomic
from redescent.store.records import Record, read_record
from redescent.store.reference import reference_runs
from redescent.tasks.base import Row, Task, of_class, plain_name
from redescent.tasks.registry import task_named


@dataclass(frozen=True)
class Tables:
    """`runs` has a row for each run of a study, and `curves` one for each evaluation."""

    study: TableSpec
    runs: pd.DataFrame
    curves: pd.DataFrame

    @property
    def task(self) -> Task[Any]:
        return task_named(self.runs["task"].iloc[0])


def rows_of(table: pd.DataFrame) -> list[Row]:
    return cast(list[Row], table.to_dict("records"))


def _training_set(counts: Sequence[int], classes: Sequence[str]) -> dict[str, int | str]:
    if len(counts) < 2:
        return {"n_train_used": counts[0]} if counts else {}
    # The count comes first, so that a spreadsheet never takes a class's name for a formula.
    named = (f"{n} {name}".strip() for n, name in zip_longest(counts, classes, fillvalue=""))
    return {
        "n_train_used": sum(counts),
        "n_train_by_class": "; ".join(named),
        "n_train_rarest": min(counts),
        "n_classes": len(counts),
    }


def _with_stalled_runs(tables: Tables) -> Tables:
    """A record's status is only what training saw. The task's rule for stalls is applied here."""
    runs, curves, task = tables.runs, tables.curves, tables.task
    starts = {row["run"]: row for row in rows_of(curves[curves["step"] == 1])}
    stalled = [
        run["run"]
        for run in rows_of(runs[runs["status"] == "ok"])
        if task.has_stalled(run, starts.get(run["run"], {}))
    ]
    runs, curves = (
        table.assign(status=table["status"].mask(table["run"].isin(stalled), STALLED))
        for table in (runs, curves)
    )
    return Tables(tables.study, runs, curves)


def _of_the_signal(record: Record, study: TableSpec) -> tuple[Row, list[Row]]:
    """The metrics and the curves, with the signal's value of those that are held for each class."""
    labels = [str(value) for key, value in record.metrics.items() if key.startswith("signal[")]
    named, index = {}, 0
    if classes := study.classes or labels:
        index = signal_index(classes, study.signal, str(study.dataset))
        # The word comes first, so that a spreadsheet never takes the name for a formula.
        named = {"signal": f"class {classes[index]}"} if record.metrics else {}

    def chosen(row: Row) -> dict[str, Any]:
        names = dict.fromkeys(map(plain_name, row))
        return {name: row[name] if name in row else row[of_class(name, index)] for name in names}

    if not any(key != plain_name(key) for key in record.curves[-1]):
        return record.metrics | named, [*record.curves]
    return chosen(record.metrics) | named, [*map(chosen, record.curves)]


def with_points(curves: pd.DataFrame, runs: pd.DataFrame, swept: Sequence[str]) -> pd.DataFrame:
    """The curves, with the columns of these settings in place of those that they had."""
    settings = task_named(runs["task"].iloc[0]).settings.model_fields
    points = runs[[*dict.fromkeys(["run", "width", *swept])]]
    return points.merge(curves[[name for name in curves.columns if name not in settings]], on="run")


def _borrowed(study: TableSpec) -> dict[str, tuple[Row, list[Row]]]:
    """The row and the evaluations of each run that is taken from the reference results."""
    wanted = study.borrowed or ()
    rows: dict[str, tuple[Row, list[Row]]] = {}
    folders = reference_runs() if wanted else {}
    for folder in dict.fromkeys(folders[run] for run in wanted):
        kept = read_tables(folder)
        if (kept.study.signal, kept.study.classes) != (study.signal, study.classes):
            raise InputError(
                f"use_reference: the tables in '{folder}' have another `signal`, or other names of "
                "classes. Use theirs, or remove the setting."
            )
        runs = kept.runs[kept.runs["run"].isin(wanted)].drop(columns="partial", errors="ignore")
        runs = runs.assign(dataset=study.dataset) if study.dataset else runs
        curves = with_points(
            kept.curves.drop(columns="partial", errors="ignore"), runs, study.swept
        )
        by_run = {run: rows_of(own) for run, own in curves.groupby("run")}
        rows |= {run["run"]: (run, by_run[run["run"]]) for run in rows_of(runs)}
    return rows


def aggregate(study: TableSpec) -> Tables:
    runs: list[Row] = []
    curves: list[Row] = []
    borrowed = _borrowed(study)
    for run_id in study.runs:
        if run_id in borrowed:
            runs.append(borrowed[run_id][0])
            curves += borrowed[run_id][1]
            continue
        record = read_record(run_id)
        stored, seed = record.identity["settings"], record.identity["seed"]
        task = task_named(stored["task"])
        settings = {**task.implied_settings(stored), **stored}
        metrics, evaluations = _of_the_signal(record, study)
        outcome = {"seed": seed, "n_params": record.n_params, "status": record.status}
        runs.append(
            {
                "run": run_id,
                **({"dataset": study.dataset} if study.dataset else {}),
                **{key: settings.get(key) for key in task.settings.model_fields},
                **outcome,
                **_training_set(record.train_counts, study.classes),
                **({"n_copies": record.n_copies} if record.n_copies else {}),
                "train_seconds": record.train_seconds,
                "resumed_from_step": record.resumed_from_step,
                # All metrics get a column, even those that these settings cannot measure.
                **{metric.name: metrics.get(metric.name) for metric in task.metrics},
            }
        )
        point = {key: settings.get(key) for key in ("width", *study.swept)}
        curves += [{"run": run_id, **point, **outcome, **row} for row in evaluations]
    mark = {"partial": True} if study.n_missing else {}
    tables = (pd.DataFrame(rows).assign(**mark) for rows in (runs, curves))
    return _with_stalled_runs(Tables(study, *tables))


def write_csv(table: pd.DataFrame, path: Path, digits: int | None = None) -> None:
    with atomic.replacing(path) as scratch:
        table.to_csv(scratch, index=False, float_format=f"%.{digits}g" if digits else None)


def write_tables(study: TableSpec) -> None:
    tables = aggregate(study)
    for path, table in zip(study.files, (tables.runs, tables.curves), strict=True):
        write_csv(table, path)
    atomic.write(study.copy_path, study.text)
    counts = tables.runs["status"].value_counts()
    print(f"{study.name}:", ", ".join(f"{n} {status}" for status, n in counts.items()))


def _with_all_columns(runs: pd.DataFrame) -> pd.DataFrame:
    """Adds the settings and metrics that a task has gained since the table was written."""
    (first,) = rows_of(runs[:1].dropna(axis=1))
    task = task_named(first["task"])
    implied = task.implied_settings(first)
    names = [*task.settings.model_fields, *(metric.name for metric in task.metrics)]
    return runs.assign(**{name: implied.get(name, math.nan) for name in names if name not in runs})


def read_tables(folder: Path | str) -> Tables:
    """The tables of one study, from a folder such as results/demo/tables/jet_pt."""
    folder = Path(folder)
    study = read_study(folder)
    # A name stays text, even if it looks like a number or is NA.
    options: dict[str, Any] = {"keep_default_na": False, "na_values": [""]}
    options["dtype"] = {"run": str, "dataset": str}
    runs, curves = (pd.read_csv(folder / name, **options) for name in TABLE_FILES)
    return _with_stalled_runs(Tables(study, _with_all_columns(runs), curves))
