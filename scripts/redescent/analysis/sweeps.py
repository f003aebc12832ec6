"""Divides runs into curves along one setting. Only seeds may be pooled."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from redescent.analysis.descent import by_seed
from redescent.analysis.tables import Tables
from redescent.settings import CRITICAL_COUPLING, TASKS

# The settings along which a curve is drawn and tested.
AXES = ("width", "n_train", "label_noise")


class Sweep(NamedTuple):
    name: str
    runs: pd.DataFrame
    curves: pd.DataFrame

    def by_width(self, y: str) -> pd.DataFrame:
        """A row for each seed and a column for each width, as in `by_epoch`."""
        return by_seed(self.runs, "width", y)

    def by_epoch(self, width: int, y: str) -> pd.DataFrame:
        return by_seed(self.curves[self.curves["width"] == width], "epoch", y)

    def setting(self, name: str) -> Any:
        return self.runs[name].iloc[0]


def distinguishing(runs: pd.DataFrame, keys: Iterable[str]) -> list[str]:
    """Without those that are constant, or follow from earlier ones as a rate does from `sgd`."""
    kept: list[str] = []
    n_groups = 1
    for key in keys:
        if (n := len(runs[[*kept, key]].drop_duplicates())) > n_groups:
            kept, n_groups = [*kept, key], n
    return kept


def _words(setting: str, value: Any) -> str:
    if setting == "coupling" and abs(value - CRITICAL_COUPLING) < 1e-9:
        return "coupling critical"
    return f"{setting} {value:.10g}" if isinstance(value, float) else f"{setting} {value}"


def split(runs: pd.DataFrame, curves: pd.DataFrame, keys: Iterable[str]) -> Iterator[Sweep]:
    """A sweep for each combination of `keys`, named by those that tell it from the others."""
    if not (keys := distinguishing(runs, keys)):
        yield Sweep("", runs, curves)
        return
    rows_of = curves.groupby("run").indices
    for values, rows in runs.groupby(keys, sort=False, dropna=False):
        named = (_words(k, v) for k, v in zip(keys, values, strict=True) if pd.notna(v))
        own = curves.iloc[np.concatenate([rows_of[run] for run in rows["run"]])]
        yield Sweep(", ".join(named), rows, own)


def merged(studies: Sequence[Tables]) -> tuple[pd.DataFrame, list[str]]:
    """The runs of studies of one task, each once, and the settings that set curves apart."""
    task = studies[0].task
    runs = pd.concat([t.runs for t in studies], ignore_index=True).drop_duplicates("run")
    keys = [key for key in ["dataset", *TASKS[task].model_fields] if key in runs]
    # VMC ends in the same state however often it is evaluated, but no seed may count twice.
    training = [key for key in keys if key != "evaluations"]
    is_one = task == "vmc" and not runs.duplicated([*training, "seed"]).any()
    return runs, training if is_one else keys


def pooled(studies: Sequence[Tables]) -> list[Sweep]:
    """The sweeps over the width in studies of one task. Several studies may make one."""
    if not studies:
        return []
    runs, keys = merged(studies)
    curves = pd.concat(tables.curves for tables in studies).drop_duplicates(["run", "step"])
    return list(split(runs, curves, (key for key in keys if key != "width")))
