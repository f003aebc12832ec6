"""From the files of logs to their curves."""

from collections.abc import Iterator

import pandas as pd

from redescent.analysis.curves import Curve, curve_of
from redescent.cli.descent.logs import read_log
from redescent.cli.descent.metric import as_error
from redescent.cli.descent.query import Query
from redescent.cli.descent.runs import observations
from redescent.errors import InputError

MAX_PLACES = 2000


def _curve(rows: pd.DataFrame, metric: str, query: Query) -> Curve:
    if rows.x.nunique() > MAX_PLACES:
        raise InputError(
            f"{query.x!r} has more than {MAX_PLACES:,} values. Keep fewer with --where, "
            f"as in {f'`{query.x}` % 10 == 0'!r}."
        )
    status = rows.failed.map({True: "diverged", False: "ok"})
    table = pd.DataFrame({query.x: rows.x, metric: rows.y, "seed": rows.run, "status": status})
    return curve_of(table, query.x, metric, "seed", query.over_time)


def _doubts(curve: Curve) -> Iterator[str]:
    values = curve.values
    if curve.has_ended.any(axis=None):
        yield "Runs that end early keep their last value, and the test ends where half have."
    if (values == 0).any(axis=None):
        yield "An error of 0 counts as half of the smallest other one on its curve."
    if len(values) > 1 and (values.max() == values.min()).all():
        yield "All seeds agree exactly. Unless that is expected, the seed was never applied."


def read_curves(query: Query, notes: list[str]) -> list[tuple[dict[str, str], Curve]]:
    """Each curve with its values of `--by`. `notes` gains sentences on how the logs were read."""
    log = read_log(query, notes)
    rows = observations(log, query, notes)
    metric, errors = as_error(rows, log, query, notes)
    curves = [
        ({name: log.cells[name][part.index[0]] for name in query.by}, _curve(part, metric, query))
        for _, part in rows.assign(y=errors).groupby("curve")
    ]
    notes += dict.fromkeys(note for _, curve in curves for note in _doubts(curve))
    return curves
