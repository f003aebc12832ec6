"""The test for a peak on a table with a row per seed and place."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from redescent.analysis.peak import find_peak
from redescent.catalogue import MINIMUM_EFFECT
from redescent.errors import InputError

# Below this an error is rounding, whose ratios mean nothing.
FLOOR = 1e-12
MAX_PLACES = 2000


def by_seed(rows: pd.DataFrame, x: str, y: str, seed: str = "seed") -> pd.DataFrame:
    """A row per seed and a column per `x`. A `y` that is not finite, or of a failed run, is NaN."""
    usable = rows[y].abs() < math.inf
    if "status" in rows:
        usable &= ~rows["status"].isin(["diverged", "collapsed"])
    values = rows.assign(**{y: rows[y].where(usable)}).pivot(index=seed, columns=x, values=y)
    if (values < 0).any(axis=None):
        raise InputError(f"{y!r} has negative values. Heights are ratios: give a loss or an error.")
    return values.clip(lower=FLOOR)


def verdict_on(values: pd.DataFrame, minimum_effect: float) -> dict[str, Any]:
    found = find_peak(values.to_numpy(float), minimum_effect)
    before, peak, after = values.columns[list(found.places)] if found.places else [math.nan] * 3
    return {
        "verdict": found.verdict,
        "valley_before": before,
        "peak_at": peak,
        "valley_after": after,
        "height": found.height,
        "height_low": found.height_low,
        "height_high": found.height_high,
        "p_value": found.p_value,
        "excluded_height": found.excluded_height,
        "seeds": len(values),
        "missing": int(values.isna().to_numpy().sum()),
    }


def _check(rows: pd.DataFrame, x: str, seed: str) -> None:
    if not (twice := rows[rows.duplicated([seed, x])]).empty:
        which, where = twice[seed].iloc[0], twice[x].iloc[0]
        alike = rows[(rows[seed] == which) & (rows[x] == where)]
        raise InputError(
            f"{len(alike)} rows have {seed} {which} and {x} {where:g}. "
            "Name the columns that tell them apart with --by."
        )
    if rows[x].nunique() > MAX_PLACES:
        raise InputError(f"{x!r} has more than {MAX_PLACES:,} values. Keep fewer.")


def descent(
    table: pd.DataFrame,
    x: str,
    y: str,
    seed: str,
    by: Sequence[str] = (),
    minimum_effect: float = MINIMUM_EFFECT,
) -> pd.DataFrame:
    """A row for each group."""
    groups = table.groupby(list(by), sort=False, dropna=False) if by else [((), table)]
    keys, findings = [], []
    for key, rows in groups:
        _check(rows, x, seed)
        keys.append(dict(zip(by, key, strict=True)))
        findings.append(verdict_on(by_seed(rows, x, y, seed), minimum_effect))
    return pd.concat([pd.DataFrame(keys), pd.DataFrame(findings)], axis=1)
