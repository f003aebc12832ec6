"""Divides studies into sweeps, and names them as a figure does."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import pandas as pd

from redescent.analysis.sweeps import Sweep, distinguishing
from redescent.analysis.tables import Tables
from redescent.figures.style import describe, literal


def groups(runs: pd.DataFrame, keys: Sequence[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    """The runs with each combination of `keys`, and its name."""
    if not keys:
        yield "", runs
        return
    for values, rows in runs.groupby(list(keys), sort=False, dropna=False):
        named = (describe(k, v) for k, v in zip(keys, values, strict=True) if pd.notna(v))
        yield ", ".join(named), rows


def sweeps(
    studies: Sequence[Tables],
    heading: Callable[[pd.DataFrame], str],
    headed: Sequence[str] = (),
    along: Sequence[str] = ("width",),
    separator: str = "\n",
) -> list[Sweep]:
    """A name is the `heading`, which tells the settings `headed`, then whatever else differs."""
    found = []
    for tables in studies:
        swept = [key for key in tables.study.swept if key not in along]
        for _, alike in groups(tables.runs, headed):
            for rest, runs in groups(alike, distinguishing(alike, swept)):
                name = separator.join(filter(None, [heading(runs), rest]))
                curves = tables.curves[tables.curves["run"].isin(runs["run"])]
                found.append((literal(tables.study.name), Sweep(name, runs, curves)))
    uses = Counter(sweep.name for _, sweep in found)
    return [
        sweep._replace(name=sweep.name + separator + study) if uses[sweep.name] > 1 else sweep
        for study, sweep in found
    ]
