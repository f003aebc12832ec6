"""Decides which run each row of a log belongs to, and which runs have no value."""

import numpy as np
import pandas as pd

from redescent.cli.descent import names
from redescent.cli.descent.logs import SETTING, Log
from redescent.cli.descent.query import Query
from redescent.cli.descent.settings import codes, refuse_repeats, refuse_settings
from redescent.errors import InputError


def _combinations(columns: pd.DataFrame) -> "pd.Series[int]":
    """Numbers the distinct rows in the order in which they first appear."""
    if columns.columns.empty:
        return pd.Series(0, columns.index)
    return columns.groupby(list(columns), sort=False).ngroup()


def _with_outcomes(rows: pd.DataFrame, log: Log, query: Query) -> pd.DataFrame:
    """Adds whether each row is stated to be `finished`, `failed` or `unfinished`."""
    rows = rows.assign(finished=False, failed=False, unfinished=False)
    for name in filter(names.is_status, map(str, log.cells)):
        states = log.cells[name]
        outcomes = states.map({state: names.outcome(state, name) for state in states.unique()})
        for outcome in ("finished", "failed", "unfinished"):
            rows[outcome] |= outcomes == outcome
        # An unknown state matters where it sets some of a curve's values apart from the others.
        counted = rows.logged & outcomes.isin(["finished", "unknown"])
        is_mixed = states.where(counted).groupby(rows.curve).transform("nunique") > 1
        for state in states[counted & is_mixed & (outcomes == "unknown")].unique():
            if not any(f"{q}{state}{q}" in cut for cut in query.where for q in "'\""):
                example = f'`{name}` == "finished" or `{name}` == "{state}"'
                raise InputError(
                    f"The column {name!r} has {state!r}, which may or may not mean that a run "
                    "failed. Replace it by 'finished' or 'failed', or name the states to keep, as "
                    f"in --where {example!r}."
                )
    return rows


def _run_numbers(rows: pd.DataFrame, log: Log, query: Query) -> "pd.Series[int]":
    if log.seed:
        # A run that failed before it logged its seed is a run of its own.
        seeds = log.cells[log.seed]
        return codes(seeds).where(seeds != "", len(rows) + rows.index.to_series())
    identifiers = {
        name: codes(cells)
        for name, cells in log.cells.items()
        # Along training, a column with a new value in every row only counts the rows.
        if names.identifies_runs(str(name)) and not (query.over_time and cells.is_unique)
    }
    return _combinations(pd.DataFrame({None: rows.source} | identifiers))


def _placed(rows: pd.DataFrame, log: Log, query: Query, notes: list[str]) -> pd.DataFrame:
    """The rows that belong to a place of their curve, with a number for that `place`."""
    has_x = np.isfinite(rows.x)
    has_seed = log.cells[log.seed] != "" if log.seed else pd.Series(True, rows.index)
    for name, is_given in ((query.x, has_x), (log.seed, has_seed)):
        if (lost := rows.has_value & ~is_given).any():
            raise InputError(f"{SETTING}: {log.locate(rows[lost])} has no {name!r}.")
    if n_lost := (rows.failed & ~has_x).sum():
        notes.append(f"Rows of failed runs left out because they have no {query.x!r}: {n_lost}.")
    rows = rows.drop(rows.index[~has_x | ~(has_seed | rows.failed)])
    if not (rows.logged | rows.failed).any():
        raise InputError(f"--y: no row has a value of both {query.x!r} and {query.y!r}.")
    rows = rows.assign(place=_combinations(rows[["curve", "x"]]))
    if not query.over_time:
        return rows
    # Validation runs only now and then, and a wide export is padded to its longest run. So a time
    # without any value is no gap, unless the runs failed before they could give another.
    was_due = rows.logged if log.is_wide else rows.groupby("place").logged.transform("any")
    last = rows.x.where(rows.logged).groupby(rows.curve).transform("max")
    all_failed = rows.groupby("place").failed.transform("all")
    is_kept: pd.Series[bool] = was_due | last.isna() | (all_failed & (rows.x > last))
    return rows[is_kept]


def _without_other_metrics(rows: pd.DataFrame, log: Log) -> pd.DataFrame:
    """Another metric's row has a number in a column that is empty wherever y is logged."""
    is_other = pd.Series(False, rows.index)
    for _, cells in log.cells.loc[rows.index].items():
        if (cells[rows.logged] == "").all():
            is_other |= cells.str.match(r"[-+]?\.?\d") & ~rows.failed
    # Where there are no other rows, these stay to mark the gap.
    return rows[~is_other | is_other.groupby(rows.place).transform("all")]


def _as_independent_runs(rows: pd.DataFrame, query: Query) -> "pd.Series[int]":
    in_turn = rows.groupby("place").cumcount()
    if not query.over_time:
        return in_turn
    # If the runs follow each other in the file, a new one begins where the time falls back.
    in_blocks = (rows.groupby("curve").x.diff() <= 0).astype(int).groupby(rows.curve).cumsum()
    most = [numbers.groupby(rows.curve).transform("max") for numbers in (in_blocks, in_turn)]
    return in_blocks.where(most[0] == most[1], in_turn)


def _one_row_per_run(rows: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """A finished repeat counts before a failure, that before a value, and that before no value."""
    rank = np.select([rows.has_value & rows.finished, rows.failed, rows.logged], [0, 1, 2], 3)
    kept = rows.iloc[np.argsort(rank, kind="stable")].drop_duplicates(["place", "run"])
    if n_repeated := len(rows[rows.failed].drop_duplicates(["place", "run"])) - kept.failed.sum():
        notes.append(f"Rows of failed runs replaced by a finished repeat: {n_repeated}.")
    return kept.sort_index()


def observations(log: Log, query: Query, notes: list[str]) -> pd.DataFrame:
    """The log's `rows`, with one for each `curve`, `run` and `x`. If it `failed`, y is NaN."""
    by = pd.DataFrame({name: codes(log.cells[name]) for name in query.by}, log.rows.index)
    rows = _with_outcomes(log.rows.assign(curve=_combinations(by)), log, query)
    rows["run"] = _run_numbers(rows, log, query)
    if query.over_time:
        # Some logs say "running" in every row but the last.
        rows["unfinished"] &= ~rows.groupby(["curve", "run"]).finished.transform("any")
    rows["failed"] |= rows.unfinished
    rows["has_value"] = rows.logged & ~rows.failed
    rows = _placed(rows, log, query, notes)

    valued = rows[rows.has_value]
    repeats = valued[valued.duplicated(["place", "run"], keep=False)]
    if len(repeats) and (log.seed or log.is_wide or (query.over_time and rows.run.nunique() > 1)):
        refuse_repeats(next(iter(repeats.groupby(["place", "run"])))[1], log, query)
    if not query.seed:
        refuse_settings(valued, log, query, knows_runs=repeats.empty)
    if len(repeats):
        notes.append(f"No column gives the seed, so each row at a {query.x!r} counts as a run.")
        rows = _without_other_metrics(rows, log)
        rows = rows.assign(run=_as_independent_runs(rows, query))
    else:
        rows = _one_row_per_run(rows, notes)
        if not log.seed and rows.run.nunique() == len(log.sources) > 1:
            kind = f"columns that match {query.y!r}" if log.is_wide else "files"
            notes.append(f"Each of the {len(log.sources)} {kind} counts as a seed.")
    if n_failed := rows.failed.sum():
        notes.append(f"Rows that have no value because their run did not end well: {n_failed}.")
    return rows.assign(y=rows.y.where(np.isfinite(rows.y) & ~rows.failed))
