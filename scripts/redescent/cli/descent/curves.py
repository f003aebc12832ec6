"""From the files of logs to their curves."""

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


def read_curves(query: Query, notes: list[str]) -> list[tuple[dict[str, str], Curve]]:
    """Each curve with its values of `--by`. `notes` gains sentences on how the logs were read."""
    log = read_log(query, notes)
    rows = observations(log, query, notes)
    metric, errors = as_error(rows, log, query, notes)
    return [
        ({name: log.cells[name][part.index[0]] for name in query.by}, _curve(part, metric, query))
        for _, part in rows.assign(y=errors).groupby("curve")
    ]
