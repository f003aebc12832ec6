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


def _curve(rows: pd.DataFrame, x: str, y: str, seed: str, minimum_effect: float) -> dict[str, Any]:
    if not (twice := rows[rows.duplicated([seed, x])]).empty:
        which, where = twice[seed].iloc[0], twice[x].iloc[0]
        alike = rows[(rows[seed] == which) & (rows[x] == where)]
        raise InputError(
            f"{len(alike)} rows have {seed} {which} and {x} {where:g}. "
            "Name the columns that tell them apart with --by."
        )
    if rows[x].nunique() > MAX_PLACES:
        raise InputError(f"{x!r} has more than {MAX_PLACES:,} values. Keep fewer.")
    values = rows.pivot(index=seed, columns=x, values=y).clip(lower=FLOOR)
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


def descent(
    table: pd.DataFrame,
    x: str,
    y: str,
    seed: str,
    by: Sequence[str] = (),
    minimum_effect: float = MINIMUM_EFFECT,
) -> pd.DataFrame:
    """A row for each group. A `y` that is not finite, or of a run that failed, is missing."""
    usable = table[y].abs() < math.inf
    if "status" in table:
        usable &= ~table["status"].isin(["diverged", "collapsed"])
    table = table.assign(**{y: table[y].where(usable)})
    if (table[y] < 0).any():
        raise InputError(f"{y!r} has negative values. Heights are ratios: give a loss or an error.")
    groups = table.groupby(list(by), sort=False, dropna=False) if by else [((), table)]
    keys, findings = [], []
    for key, rows in groups:
        keys.append(dict(zip(by, key, strict=True)))
        findings.append(_curve(rows, x, y, seed, minimum_effect))
    return pd.concat([pd.DataFrame(keys), pd.DataFrame(findings)], axis=1)
