"""The test for a peak on every curve of a study."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from redescent.analysis.descent import by_seed, verdict_on
from redescent.analysis.peak import MIN_PLACES
from redescent.analysis.summary import interpolation_threshold
from redescent.analysis.sweeps import AXES, Sweep, split
from redescent.analysis.tables import Tables

# Of those that a curve has, the first gives its answer.
MEASURES = ("test_loss", "early_stopped_test_loss", "test_error", "relative_error", "infidelity")
NAMES = ("study", "curve", "x", "y", "main", "interpolates")


def _curves(tables: Tables) -> Iterator[tuple[Sweep, str, str, bool]]:
    swept = tables.study.swept
    axes = [x for x in AXES if x in swept and tables.runs[x].nunique() >= MIN_PLACES]
    possible = [y for y in MEASURES if y in tables.runs]
    for x in axes:
        for sweep in split(tables.runs, tables.curves, (key for key in swept if key != x)):
            # A curve whose runs have all diverged is inconclusive, and must not vanish.
            measures = [y for y in possible if sweep.runs[y].notna().any()] or possible[:1]
            for y in measures:
                yield sweep, x, y, y == measures[0]
    if "epoch" in tables.curves:
        for sweep in split(tables.runs, tables.curves, swept):
            yield sweep, "epoch", "test_loss", not axes


def _interpolates(sweep: Sweep, x: str) -> bool | None:
    """Quantum states have no scale on which a training loss is small."""
    if "epoch" not in sweep.curves:
        return None
    return interpolation_threshold(sweep.runs, "width" if x == "epoch" else x) is not None


def verdicts(studies: Iterable[Tables], minimum_effect: float) -> pd.DataFrame:
    rows: list[dict[str, Any]] = []
    for tables in studies:
        for sweep, x, y, is_main in _curves(tables):
            names = tables.study.name, sweep.name, x, y, is_main, _interpolates(sweep, x)
            values = by_seed(sweep.curves if x == "epoch" else sweep.runs, x, y)
            rows.append(dict(zip(NAMES, names, strict=True)) | verdict_on(values, minimum_effect))
    return pd.DataFrame(rows, columns=[*NAMES, *verdict_on(pd.DataFrame(), minimum_effect)])
