"""Writes a study's runs.csv and curves.csv, and reads them back."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

import pandas as pd

from redescent import store
from redescent.runs import read_record
from redescent.settings import TASKS
from redescent.specs import STUDY_FILE, TABLE_FILES, TableSpec

_LEARNING = ("train_loss", "validation_loss", "test_loss")
_STOPPING = ("early_stopped_test_loss", "early_stopped_epoch", "best_test_loss", "best_epoch")
_FITTING = ("train_loss", "test_loss", "energy", "exact_energy", "relative_error", "infidelity")

# A table has all of its task's columns, even where no run could measure one.
METRICS = {
    "classification": (
        *_LEARNING,
        *_STOPPING,
        "train_error",
        "validation_error",
        "test_error",
        "scaled_test_loss",
        "temperature",
        "guessing_error",
    ),
    "regression": (*_LEARNING, *_STOPPING, "baseline_test_loss"),
    "vmc": (
        "energy",
        "exact_energy",
        "relative_error",
        "infidelity",
        "gauss_violation",
        "acceptance",
        "mc_energy",
        "mc_energy_error",
        "scored_by",
    ),
    "supervised": _FITTING,
    "random_features": _FITTING,
}


@dataclass(frozen=True)
class Tables:
    study: TableSpec
    runs: pd.DataFrame
    curves: pd.DataFrame

    @property
    def task(self) -> str:
        return str(self.runs["task"].iloc[0])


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


def _spelt_out(settings: dict[str, Any]) -> dict[str, Any]:
    """A run's identity leaves these out, but they are places on a curve or names of one."""
    return {
        "label_noise": 0.0,
        "model": "transformer" if "heads" in settings else "mlp",
        **settings,
    }


def aggregate(study: TableSpec) -> Tables:
    runs, curves = [], []
    for run_id in study.runs:
        record = read_record(run_id)
        settings, seed = _spelt_out(record.identity["settings"]), record.identity["seed"]
        outcome = {"seed": seed, "n_params": record.n_params, "status": record.status}
        runs.append(
            {
                "run": run_id,
                **({"dataset": study.dataset} if study.dataset else {}),
                "task": settings["task"],
                **{key: settings.get(key) for key in TASKS[settings["task"]].model_fields},
                **outcome,
                **_training_set(record.train_counts, study.classes),
                "train_seconds": record.train_seconds,
                "resumed_from_step": record.resumed_from_step,
                **{name: record.metrics.get(name) for name in METRICS[settings["task"]]},
            }
        )
        point = {key: settings.get(key) for key in ("width", *study.swept)}
        curves += [{"run": run_id, **point, **outcome, **row} for row in record.curves]
    mark = {"partial": True} if study.n_missing else {}
    return Tables(study, *(pd.DataFrame(rows).assign(**mark) for rows in (runs, curves)))


def write_csv(table: pd.DataFrame, path: Path, digits: int | None = None) -> None:
    with store.replacing(path) as scratch:
        table.to_csv(scratch, index=False, float_format=f"%.{digits}g" if digits else None)


def write_tables(study: TableSpec) -> None:
    tables = aggregate(study)
    for path, table in zip(study.files, (tables.runs, tables.curves), strict=True):
        write_csv(table, path)
    store.write(study.copy_path, study.text)
    counts = tables.runs["status"].value_counts()
    print(f"{study.name}:", ", ".join(f"{n} {status}" for status, n in counts.items()))


def read_tables(folder: Path | str) -> Tables:
    """Of one study, as in results/demo/tables/jet_pt."""
    folder = Path(folder)
    runs, curves = (pd.read_csv(folder / name, dtype={"run": str}) for name in TABLE_FILES)
    return Tables(TableSpec.read(folder / STUDY_FILE), runs, curves)
