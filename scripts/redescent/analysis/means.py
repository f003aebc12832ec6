"""The mean logarithm at each place of a curve, and how well its seeds determine it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

Floats = NDArray[np.float64]

# No mean is known better than to one part in a million, not even if all seeds agree.
LEAST_VARIANCE = 1e-12
# The passes that separate the level of each run from the shape of the curve.
LEVELLING_PASSES = 50


@dataclass(frozen=True)
class Means:
    """`mean`, its `variance` and the `count` of seeds are (places,)."""

    mean: Floats
    variance: Floats
    count: Floats
    # Only for a curve along training: (runs, places), with the covariance residuals.T @ residuals.
    residuals: Floats | None = None

    @cached_property
    def rises(self) -> Floats:
        """(places, places): how far the place of the row stands above that of the column."""
        return np.subtract.outer(self.mean, self.mean)

    @cached_property
    def errors(self) -> Floats:
        """The standard error of each of the `rises`."""
        variance = np.add.outer(self.variance, self.variance)
        if self.residuals is not None:
            variance -= 2 * self.residuals.T @ self.residuals
        return np.asarray(np.sqrt(variance.clip(min=LEAST_VARIANCE)))

    @cached_property
    def freedom(self) -> Floats:
        """The degrees of freedom of each of the `errors`: Student's if paired, or else Welch's."""
        if self.residuals is not None:
            return np.minimum.outer(self.count, self.count) - 1
        doubts = self.variance**2 / (self.count - 1)
        return np.asarray(self.errors**4 / np.add.outer(doubts, doubts))

    def margins(self, level: float) -> Floats:
        """Each of the `rises` is too low by more than this with the probability `level`."""
        # Student's quantile is slow, and a long curve has few distinct degrees of freedom.
        distinct, which = np.unique(self.freedom.round(2), return_inverse=True)
        return np.asarray(stdtrit(distinct, 1 - level)[which] * self.errors)

    def weighted_sum(self, weights: Floats) -> tuple[float, float, float]:
        """A sum over the means, with its standard error and the degrees of freedom of that."""
        terms = weights**2 * self.variance
        variance, freedom = terms.sum(), terms.sum() ** 2 / (terms**2 / (self.count - 1)).sum()
        if self.residuals is not None:
            variance = ((self.residuals @ weights) ** 2).sum() + LEAST_VARIANCE
            freedom = self.count.min() - 1
        return float(weights @ self.mean), float(np.sqrt(variance)), float(freedom)

    def with_seeds(self, n_seeds: int) -> "Means":
        """What to expect if each place had at least so many seeds, with the same scatter."""
        count = self.count.clip(min=n_seeds)
        shrinking = self.count / count
        residuals = None if self.residuals is None else self.residuals * np.sqrt(shrinking)
        return Means(self.mean, self.variance * shrinking, count, residuals)


def _average(values: Floats, axis: int) -> Floats:
    present = np.isfinite(values)
    total = np.where(present, values, 0).sum(axis, keepdims=True)
    return np.asarray(total / present.sum(axis, keepdims=True).clip(min=1))


def _levelled(logs: Floats) -> Floats:
    """Takes each run's own level out, so that a run which ends early leaves no step in the mean."""
    for _ in range(LEVELLING_PASSES if np.isnan(logs).any() else 1):
        logs = logs - _average(logs - _average(logs, axis=0), axis=1)
    return logs


def mean_logs(logs: Floats, is_paired: bool) -> Floats:
    """The means alone, for drawing. They are NaN at a place without a value."""
    means = _average(_levelled(logs) if is_paired else logs, axis=0)[0]
    return np.where(np.isfinite(logs).any(axis=0), means, np.nan)


def means_of(logs: Floats, is_paired: bool = False) -> Means:
    """`logs` is (seeds, places), with NaN for no value, and at least two values at each place."""
    # Sorted, so that not even the rounding depends on the order of the seeds.
    logs = _levelled(logs[np.lexsort(logs.T)]) if is_paired else np.sort(logs, axis=0)
    present, mean = np.isfinite(logs), _average(logs, axis=0)
    count = present.sum(axis=0, dtype=float)
    residuals = np.where(present, logs - mean, 0) / np.sqrt(count * (count - 1))
    variance = (residuals**2).sum(axis=0) + LEAST_VARIANCE
    return Means(mean[0], variance, count, residuals if is_paired else None)
