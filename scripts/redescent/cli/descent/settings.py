"""Refuses to take rows for seeds when a setting, or the time, tells them apart."""

from typing import NoReturn

import pandas as pd

from redescent.cli.descent import names
from redescent.cli.descent.logs import Log
from redescent.cli.descent.query import Query
from redescent.errors import InputError


def codes(cells: "pd.Series[str]") -> "pd.Series[int]":
    """A whole number for each value, in their order. 16 and 16.0 are one value."""
    indices, texts = pd.factorize(cells, sort=True)
    numbers = pd.to_numeric(pd.Series(texts), errors="coerce")
    if (numbers.notna() | (texts == "")).all():
        indices = pd.factorize(numbers, sort=True)[0][indices]
    return pd.Series(indices, cells.index)


def _remedy(name: str, value: str, query: Query) -> str:
    if names.identifies_runs(name) and not names.is_seed(name):
        return f"If that column tells the runs apart, give --seed {name!r}."
    if names.is_time(name) and query.over_time:
        return f"Follow that column with --x {name!r}, or keep one of the rows with --where."
    column = name if name.isidentifier() else f"`{name}`"
    cut = f"{column} == {value}" if _is_number(value) else f'{column} == "{value}"'
    return f"Get a curve for each value with --by {name!r}, or keep one with --where {cut!r}."


def _is_number(cell: str) -> bool:
    return bool(pd.notna(pd.to_numeric(cell, errors="coerce")))


def refuse_repeats(rows: pd.DataFrame, log: Log, query: Query) -> NoReturn:
    """`rows` belong to one run and one place."""
    cells = log.cells.loc[rows.index]
    where = f"{query.x} {rows.x.iloc[0]:g}"
    if log.seed:
        problem = f"{len(rows)} rows have {log.seed} {cells[log.seed].iloc[0]} and {where}."
    else:
        problem = f"{len(rows)} rows of one run have {where}."
    differing = [n for n in cells if cells[n].nunique() > 1 and not names.is_result(str(n))]
    if differing:
        # A setting has fewer values than a result, or than the name of a run.
        name = str(min(differing, key=lambda n: log.cells[n].nunique()))
        remedy = _remedy(name, cells[name].iloc[-1], query)
        raise InputError(f"{problem} They differ in {name!r}. {remedy}")
    raise InputError(
        f"{problem} Name the columns that tell them apart with --by, or keep only one of them. "
        f"The first two are {log.locate(rows)} and {log.locate(rows[1:])}."
    )


def _crosses_x(rows: pd.DataFrame) -> bool:
    """Whether `value` forms a grid with the places, as a swept setting does and a result not."""
    pairs = rows.drop_duplicates(["place", "value"])
    counts = pairs.groupby("curve")[["place", "value"]].nunique()
    varies = pairs.groupby("place").size() > 1
    is_full = len(pairs) > (counts.place * counts.value).sum() / 2
    return bool(is_full and varies.mean() >= 0.5 and counts.value.sum() <= len(rows) / 2)


def refuse_settings(rows: pd.DataFrame, log: Log, query: Query, knows_runs: bool) -> None:
    """`rows` are those with a value. With `knows_runs`, a `run` has only one at each place."""
    for name in map(str, log.cells):
        if name in query.by or names.identifies_runs(name) or names.is_result(name):
            continue
        is_certain = names.is_setting(name) or (names.is_time(name) and not knows_runs)
        if log.seed and not is_certain:
            continue
        cells = log.cells[name].loc[rows.index]
        table = rows[["curve", "place", "run"]].assign(value=codes(cells))
        table = table if is_certain else table[cells != ""]
        varies = table.groupby("place").value.transform("nunique") > 1
        if not varies.any():
            continue
        # What changes along a run, as a scheduled learning rate does, is not its setting.
        if (
            knows_runs
            and query.over_time
            and table.groupby(["curve", "run"]).value.nunique().max() > 1
        ):
            continue
        index = int(varies.index[varies][-1])
        is_label = not _is_number(cells[index]) and table.value.nunique() <= len(table) / 2
        if is_certain or is_label or _crosses_x(table):
            raise InputError(
                f"The rows at {query.x} {rows.x[index]:g} differ in {name!r}, so they may not be "
                f"seeds of one curve. {_remedy(name, cells[index], query)} If they are seeds, "
                "name the column that tells them apart with --seed."
            )
