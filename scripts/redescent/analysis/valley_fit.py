"""How well a curve without a peak fits the means.

Such a curve falls up to some place and rises from there on. For each choice of that place, the best
fit pools neighbouring places into level blocks. A χ² then measures the scatter within the blocks.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression
from scipy.special import fdtrc

from redescent.analysis.means import LEAST_VARIANCE, Floats, Means

# With fewer runs, the correction for the smoothness of the noise scatters enough to fake peaks.
RUNS_TO_CORRECT = 8
# A wild neighbour raises a variance by at most this factor, so that it cannot hide a clear peak.
MOST_CAUTION = 25


class _Blocks:
    """The level blocks of the best fit that falls over the first `n_falling` places."""

    def __init__(self, mean: Floats, weights: Floats, n_falling: int) -> None:
        before, after = slice(n_falling), slice(n_falling, None)
        falling = isotonic_regression(mean[before], weights=weights[before], increasing=False)
        rising = isotonic_regression(mean[after], weights=weights[after])
        edges: NDArray[np.intp] = np.concatenate([falling.blocks[:-1], n_falling + rising.blocks])
        self.starts, self.sizes, self.weights = edges[:-1], np.diff(edges), weights
        self.n_constraints = len(mean) - len(self.starts)
        # Each place's share in the level of its block.
        self.shares = weights / self.sum(weights)

    def sum(self, values: Floats) -> Floats:
        """For each place, along the last axis, the sum over its block."""
        return np.repeat(np.add.reduceat(values, self.starts, axis=-1), self.sizes, axis=-1)

    def misfit(self, values: Floats) -> Floats:
        return (values - self.sum(self.shares * values)) * np.sqrt(self.weights)


def _independent_noise(means: Means, blocks: _Blocks) -> tuple[float, float, float]:
    """The χ² that noise alone gives, its degrees of freedom, and those of its estimate."""
    own, shares = blocks.weights * means.variance, blocks.shares
    terms = own * (1 - shares)
    cross_terms = shares * own * (blocks.sum(shares * own) - shares * own)
    expected = terms.sum()
    freedom = expected**2 / (terms**2 + cross_terms).sum()
    return expected, freedom, expected**2 / (terms**2 / (means.count - 1)).sum()


def _correlated_noise(means: Means, blocks: _Blocks) -> tuple[float, float, float]:
    """The same along training, where neighbouring places move together and so count as fewer."""
    assert means.residuals is not None
    misfits = blocks.misfit(means.residuals)
    products = misfits @ misfits.T
    products += LEAST_VARIANCE * blocks.weights.min() * np.eye(len(products))
    expected, n_runs = np.trace(products), means.count.min()
    freedom = expected**2 / (products**2).sum()
    if n_runs >= RUNS_TO_CORRECT:
        # A sample makes the noise look smoother than it is. This is Huynh and Feldt's correction.
        freedom = (n_runs * freedom - 2) / max(n_runs - 1 - freedom, 1e-9)
    freedom = min(freedom, blocks.n_constraints)
    return expected, freedom, freedom * (n_runs - 1)


def _cautious(variance: Floats, weights: Floats) -> Floats:
    """Raises each variance to the average over its place and the two next to it.

    A few seeds often miss a tail. Their mean is then off, and their scatter too small.
    """
    total, n = (np.convolve(v, np.ones(3))[1:-1] for v in (variance, np.ones(len(variance))))
    return np.asarray(np.clip(total / n, variance, MOST_CAUTION / weights))


def p_values_of_no_peak(means: Means) -> Iterator[float]:
    """A p-value for each place at which the curve may turn, the likeliest first.

    A peak needs all of them to be small, so their number needs no correction.
    """
    # A place whose seeds agree by luck must not rule the fit.
    weights = 1 / np.maximum(means.variance, np.median(means.variance))
    cautious = _cautious(means.variance, weights)
    noise = _independent_noise if means.residuals is None else _correlated_noise
    for n_falling in 1 + np.argsort(np.minimum(means.mean[:-1], means.mean[1:]), kind="stable"):
        blocks = _Blocks(means.mean, weights, n_falling)
        if not blocks.n_constraints:
            yield 1
            continue
        expected, *freedoms = noise(means, blocks)
        leverage = weights * (1 - blocks.shares)
        caution = leverage @ cautious / (leverage @ means.variance)
        chi_squared = (blocks.misfit(means.mean) ** 2).sum()
        yield float(fdtrc(*freedoms, chi_squared / (caution * expected)))
