"""Recognises event weights and the identifiers of related rows by their values."""

from itertools import permutations

import numpy as np
from scipy.stats import rankdata

from redescent.data.leaks import Values

# Identifiers have at least so many values, and each has at most so many rows on average.
MIN_GROUPS, LARGEST_GROUPS = 30, 100
MIN_PAIRS = 30
# Of a long table, only so many columns and pairs of rows are compared.
MOST_COLUMNS, MOST_PAIRS = 100, 4000
# The mean difference in rank between two random rows, with ranks from 0 to 1.
BY_CHANCE = 1 / 3


def _meet_at_hard_edges(lower: Values, upper: Values) -> bool:
    """Whether two classes barely overlap, and end with no tails. A measurement has tails."""
    (middle, near), (far, centre) = np.quantile(lower, [0.5, 0.95]), np.quantile(upper, [0.05, 0.5])
    are_apart = min(np.mean(lower < upper.min()), np.mean(upper > lower.max())) > 0.7
    are_hard = lower.max() - near < (near - middle) / 3 and far - upper.min() < (centre - far) / 3
    return bool(are_apart and are_hard and centre > 3 * middle)


def is_weight(values: Values, classes: Values) -> bool:
    """A weight is normalised for each simulated sample, so its scale goes with the class."""
    known = np.isfinite(values)
    values, classes = values[known], classes[known]
    sizes = np.abs(values)
    if len(values) < 2 * MIN_PAIRS or not (values % 1).any() or np.mean(values > 0) < 0.55:
        return False
    by_class = [own for c in np.unique(classes) if len(own := sizes[classes == c]) >= MIN_PAIRS]
    levels, level = np.unique(sizes, return_inverse=True)
    # A generator's weights have one size and either sign.
    if len(levels) == 1:
        return bool(values.min() < 0)
    if len(by_class) < 2:
        return False
    if len(levels) <= len(values) / 20:
        n_classes = np.bincount(np.unique(np.c_[level, classes], axis=0)[:, 0].astype(int))
        return bool(np.mean(n_classes[level] == 1) > 0.5)
    medians = [np.median(own) for own in by_class]
    return bool(0 < 100 * min(medians) < max(medians)) or any(
        _meet_at_hard_edges(*pair) for pair in permutations(by_class[:10], 2)
    )


def may_number_events(values: Values) -> bool:
    """Whether it has many small groups of rows. Text comes as whole numbers too."""
    n_distinct = len(np.unique(values))
    is_whole = np.isfinite(values).all() and not (values % 1).any()
    return bool(
        is_whole and max(MIN_GROUPS, len(values) / LARGEST_GROUPS) <= n_distinct < len(values)
    )


def ranks_of(columns: list[Values]) -> Values:
    """(rows, columns), from 0 to 1. A missing value ranks lowest."""
    table = np.nan_to_num(np.stack(columns[:MOST_COLUMNS], axis=1), nan=-np.inf)
    return np.asarray(rankdata(table, axis=0) / len(table))


def likeness(values: Values, ranks: Values) -> float:
    """How many times closer two rows with the same value are than two with neighbouring values.

    It is that of the column in which they are closest. For a measurement it is near 1, as a
    slightly different value says as much about the other columns as the same one.
    """
    order = np.random.default_rng(0).permutation(len(values))
    order = order[np.argsort(values[order], kind="stable")]
    is_same = np.diff(values[order]) == 0
    if min(is_same.sum(), (~is_same).sum()) < MIN_PAIRS - 1:
        return 1
    same, neighbouring = (
        np.abs(ranks[order[i + 1]] - ranks[order[i]]).mean(axis=0)
        for i in (np.flatnonzero(pairs)[:MOST_PAIRS] for pairs in (is_same, ~is_same))
    )
    # A column that follows this one, as a copy of it does, differs little between neighbours too.
    is_unordered = neighbouring > BY_CHANCE / 2
    return float(np.max(neighbouring / (same + 0.01), where=is_unordered, initial=1))
