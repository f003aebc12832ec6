"""The test for a peak on every curve of a study."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from redescent.analysis.descent import by_seed, verdict_on
from redescent.analysis.peak import MIN_PLACES
from redescent.analysis.sweeps import AXES, split
from redescent.analysis.tables import Tables

# Of those that a curve has, the first gives its answer.
MEASURES = ("test_loss", "early_stopped_test_loss", "test_error", "relative_error", "infidelity")
NAMES = ("study", "curve", "x", "y", "main")


def _curves(tables: Tables) -> Iterator[tuple[str, str, str, bool, pd.DataFrame]]:
    swept = tables.study.swept
    axes = [x for x in AXES if x in swept and tables.runs[x].nunique() >= MIN_PLACES]
    for x in axes:
        for sweep in split(tables.runs, tables.curves, (key for key in swept if key != x)):
            measures = [y for y in MEASURES if y in sweep.runs and sweep.runs[y].notna().any()]
            for y in measures:
                yield sweep.name, x, y, y == measures[0], sweep.runs
    if "epoch" in tables.curves:
        for sweep in split(tables.runs, tables.curves, swept):
            yield sweep.name, "epoch", "test_loss", not axes, sweep.curves


def verdicts(studies: Iterable[Tables], minimum_effect: float) -> pd.DataFrame:
    rows: list[dict[str, Any]] = []
    for tables in studies:
        for name, x, y, is_main, table in _curves(tables):
            names = dict(zip(NAMES, (tables.study.name, name, x, y, is_main), strict=True))
            rows.append(names | verdict_on(by_seed(table, x, y), minimum_effect))
    return pd.DataFrame(rows, columns=[*NAMES, *verdict_on(pd.DataFrame(), minimum_effect)])
