"""Summaries over seeds. Only runs that ended well enter them; the others are counted."""

import pandas as pd

INTERPOLATION_LIMIT = 0.01


def healthy(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["status"] == "ok"]


def enough_seeds(rows: pd.DataFrame, x: str) -> "pd.Series[bool]":
    """Whether at least half the runs at a row's `x` ended well. Fewer are only the lucky ones."""
    return (rows["status"] == "ok").groupby(rows[x]).transform("mean") >= 0.5


def spread(rows: pd.DataFrame, x: str, y: str) -> pd.DataFrame:
    """The `median`, `low`est and `high`est `y` at each `x`; NaN where most runs failed."""
    by_x = rows[y].where((rows["status"] == "ok") & enough_seeds(rows, x)).groupby(rows[x])
    return pd.DataFrame({"median": by_x.median(), "low": by_x.min(), "high": by_x.max()})


def interpolation_threshold(runs: pd.DataFrame, x: str = "width") -> float | None:
    """The smallest `x` whose median training error, or standardised loss, is below 1%."""
    measure, limit = "train_loss", INTERPOLATION_LIMIT
    if "train_error" in runs:
        # With a rare class, always guessing the common one would pass for a perfect fit.
        measure, limit = "train_error", min(limit, runs["guessing_error"].max() / 10)
    fit = spread(runs, x, measure)["median"]
    places = fit.index[fit < limit]
    return float(places.min()) if len(places) else None
