"""The verdict on a curve, and on each curve of a table with a row per seed and place."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from redescent.analysis.curves import Curve, curve_of
from redescent.analysis.peak import Finding, Verdict, find_peak
from redescent.config import MINIMUM_EFFECT
from redescent.errors import InputError
from redescent.tasks.registry import TASKS

MAX_PLACES = 2000
COLUMNS = (
    *("verdict", "valley_before", "peak_at", "valley_after", "height", "height_low"),
    *("height_high", "p_value", "excluded_height", "seeds", "missing"),
)


def peak_in(curve: Curve, minimum_effect: float) -> Finding:
    """Where the end of a curve is unknown, a peak may be confirmed before it but not ruled out."""
    found = find_peak(curve.floored.to_numpy(), minimum_effect, curve.n_runs.tolist())
    if not curve.is_cut_short:
        return found
    verdict: Verdict = "peak" if found.verdict == "peak" else "inconclusive"
    return replace(found, verdict=verdict, excluded_height=math.inf)


def verdict_on(curve: Curve, minimum_effect: float) -> dict[str, Any]:
    found = peak_in(curve, minimum_effect)
    places = [curve.places[i] for i in found.indices] if found.indices else [math.nan] * 3
    heights = found.height, found.height_low, found.height_high
    counts = len(curve.values), curve.n_missing
    row = found.verdict, *places, *heights, found.p_value, found.excluded_height, *counts
    return dict(zip(COLUMNS, row, strict=True))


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
    """A row with the verdict for each combination of the columns `by`."""
    groups = table.groupby(list(by), sort=False, dropna=False) if by else [((), table)]
    over_time = any(x == task.time.name for task in TASKS.values())
    keys, findings = [], []
    for key, rows in groups:
        _check(rows, x, seed)
        keys.append(dict(zip(by, key, strict=True)))
        findings.append(verdict_on(curve_of(rows, x, y, seed, over_time), minimum_effect))
    return pd.concat([pd.DataFrame(keys), pd.DataFrame(findings)], axis=1)
