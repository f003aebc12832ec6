"""Makes a curve of runs, with the one rule for failed runs that verdicts, claims and figures share.

1. A run that diverged, collapsed or stalled has no value.
2. Where more than half of the runs have no value, the rest are only the lucky ones. That place is
   unknown, and the curve has a gap.
3. The narrowest networks often fail, so a curve begins at its first known place. If that would
   drop half of its places or more, they stay as a gap.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from redescent.analysis.means import mean_logs
from redescent.errors import InputError

STALLED = "stalled"
FAILURES = ("collapsed", "diverged", STALLED)
# Below this an error is rounding, whose ratios mean nothing.
FLOOR = 1e-12


def has_failed(rows: pd.DataFrame) -> "pd.Series[bool]":
    """For each row of runs.csv or curves.csv. Anyone else's table may have no `status`."""
    return rows["status"].isin(FAILURES) if "status" in rows else pd.Series(False, rows.index)


@dataclass(frozen=True)
class Curve:
    """One metric of all seeds along one axis. A place is a value of that axis, such as a width."""

    metric: str
    # Whether it follows runs through their training. Only then is a row of values one run.
    over_time: bool
    # (seeds, places), from where the curve begins, with NaN wherever there is no value.
    values: pd.DataFrame
    # Of the same shape. Along training, whether that run had stopped before that place.
    has_ended: pd.DataFrame
    # (seeds, unknown places): the values of the few runs that ended well there.
    survivors: pd.DataFrame
    # (seeds, all places): the values of the runs that stalled.
    stalled: pd.DataFrame
    # The number of runs without a value.
    n_failed: int
    # That number, plus the seeds that a place lacks beside the one with the most.
    n_missing: int

    @property
    def x(self) -> str:
        return str(self.values.columns.name)

    @property
    def places(self) -> list[Any]:
        return self.values.columns.tolist()

    @property
    def unknown_places(self) -> list[Any]:
        return self.survivors.columns.tolist()

    @property
    def has_gaps(self) -> bool:
        return bool(self.values.isna().all().any())

    @property
    def has_stalled(self) -> bool:
        """Whether it has gaps, and stalled runs are their main cause."""
        return self.has_gaps and 2 * self.stalled.count().sum() > self.n_failed

    @property
    def is_cut_short(self) -> bool:
        """Whether its last place is unknown, so that nothing can be said of how it ends."""
        return bool(self.values.iloc[:, -1].isna().all())

    @cached_property
    def floored(self) -> pd.DataFrame:
        """The values for use in ratios and logarithms."""
        values = self.values.to_numpy()
        if (values < 0).any():
            raise InputError(
                f"{self.metric!r} has negative values. Heights are ratios: give a loss or an error."
            )
        # A zero, as for a perfect score on a finite test set, is just below what can be resolved.
        least = np.fmin.reduce(values[values > 0], initial=np.nan)
        floored = np.maximum(values, np.fmax(FLOOR, least / 2))
        return pd.DataFrame(floored, self.values.index, self.values.columns)

    def while_most_runs_last(self) -> "Curve":
        """Ends where half of the runs have. A run that ends before that keeps its last value.

        Runs often stop because their loss rises, and leaving them out would look like a descent.
        """
        if not self.has_ended.any(axis=None):
            return self
        given, has_ended = self.values.to_numpy(), self.has_ended.to_numpy()
        last = np.take_along_axis(given, (~has_ended).sum(axis=1, keepdims=True) - 1, axis=1)
        values = self.values.mask(has_ended & np.isfinite(given).any(axis=0), last + 0 * has_ended)
        kept = 2 * self.has_ended.sum() < len(values)
        return replace(self, values=values.loc[:, kept], has_ended=self.has_ended.loc[:, kept])

    @cached_property
    def geometric_mean(self) -> "pd.Series[float]":
        """At each place. It is what the test for a peak looks at."""
        logs = np.log(self.floored.to_numpy())
        return pd.Series(np.exp(mean_logs(logs, self.over_time)), self.values.columns)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The `median`, the `low`est and the `high`est value at each place."""
        values = self.values
        return pd.DataFrame({"median": values.median(), "low": values.min(), "high": values.max()})


def curve_of(
    rows: pd.DataFrame, x: str, y: str, seed: str = "seed", over_time: bool = False
) -> Curve:
    """With `over_time`, a `seed` is one run, with at most one row at each place.

    Otherwise each row is a run of its own, and the seeds are not looked at.
    """
    column_index, places = pd.factorize(rows[x], sort=True)
    runs = rows[seed] if over_time else rows.groupby(column_index).cumcount()
    row_index, seeds = pd.factorize(runs, sort=True)
    failed, given = has_failed(rows).to_numpy(), rows[y].to_numpy(float)
    values = np.full((len(seeds), len(places)), np.nan)
    values[row_index, column_index] = np.where(np.isfinite(given) & ~failed, given, np.nan)
    stalled = np.full(values.shape, np.nan)
    stalled[row_index, column_index] = np.where(rows.get("status") == STALLED, given, np.nan)
    was_run = np.zeros(values.shape, bool)
    was_run[row_index, column_index] = True
    if over_time:
        # A run that diverged has no later rows, but still counts as failed there.
        was_run[row_index[failed]] = True

    has_value, n_runs = np.isfinite(values), was_run.sum(axis=0)
    has_ended = over_time & ~np.logical_or.accumulate(was_run[:, ::-1], axis=1)[:, ::-1]
    is_known = 2 * has_value.sum(axis=0) >= n_runs
    first_known, places = int(is_known.argmax()), pd.Index(places, name=x)
    start = first_known if 2 * first_known < len(places) else 0
    return Curve(
        metric=y,
        over_time=over_time,
        values=pd.DataFrame(np.where(is_known, values, np.nan)[:, start:], seeds, places[start:]),
        has_ended=pd.DataFrame(has_ended[:, start:], seeds, places[start:]),
        survivors=pd.DataFrame(values[:, ~is_known], seeds, places[~is_known]),
        stalled=pd.DataFrame(stalled, seeds, places),
        n_failed=int((was_run & ~has_value).sum()),
        n_missing=int((~has_value).sum()),
    )
