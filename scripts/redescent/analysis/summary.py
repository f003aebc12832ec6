"""Summaries over seeds. Only runs that ended well enter them; the others are counted."""

import pandas as pd

INTERPOLATION_LIMIT = 0.01


def healthy(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["status"] == "ok"]


def spread(rows: pd.DataFrame, x: str, y: str) -> pd.DataFrame:
    """The `median`, `low`est and `high`est `y` at each `x`; NaN where no run ended well."""
    by_x = rows[y].where(rows["status"] == "ok").groupby(rows[x])
    return pd.DataFrame({"median": by_x.median(), "low": by_x.min(), "high": by_x.max()})


def interpolation_threshold(runs: pd.DataFrame, x: str = "width") -> float | None:
    """The smallest size whose median training error, or standardised loss, is below 1%."""
    fit = spread(runs, x, "train_error" if "train_error" in runs else "train_loss")["median"]
    sizes = fit.index[fit < INTERPOLATION_LIMIT]
    return float(sizes.min()) if len(sizes) else None
