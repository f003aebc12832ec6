"""Finds a feature, or a few together, that give the answer away.

Simple models try to get the answer from them. Physics leaves such a model some error, and a leak
leaves next to none. A tree finds any function of one column, and cuts on several. Linear models
find sums and differences, and on the logarithms also products and ratios.
"""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from redescent.data.copies import scrambled

# The errors that make a leak, as shares of those of guessing. For two equally large classes the
# first means 3 wrong events in 1,000, so physics that separates them to 99% passes.
CLASS_LIMIT, RANK_LIMIT, RESIDUAL_LIMIT = 0.006, 0.02, 0.01
# Guessing must get so many events wrong before a tree without errors proves anything. A plane is
# judged on the events that it was fitted to, and needs more.
FEWEST_ERRORS, FEWEST_FOR_A_PLANE = 50, 250
MOST_COLUMNS = 4
MOST_CLASSES = 40
# Each model is first tried on so many events, and goes on only if it comes near its limit.
FIRST_ROWS, NEAR = 2000, 40

Values = NDArray[Any]
Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Sample:
    """`features` is (events, columns), with NaN for no value. The others are (events,)."""

    features: Values
    # Whole numbers for classes, or floats for a target.
    answer: Values
    # Related events share a value.
    groups: Values

    @property
    def has_classes(self) -> bool:
        return self.answer.dtype.kind != "f"

    def rows(self, chosen: Values) -> "Sample":
        return Sample(self.features[chosen], self.answer[chosen], self.groups[chosen])

    def columns(self, chosen: Indices | list[int]) -> "Sample":
        return replace(self, features=self.features[:, chosen])


# A model gives its error as a multiple of its limit, and the importance of each column.
Model = Callable[[Sample], tuple[float, Values]]


def _wrong_classes(predicted: Values, labels: Values, fewest: int) -> float:
    """For the class that is best separated from all others."""
    counts, is_wrong = np.bincount(labels), predicted != labels
    errors = np.bincount(np.r_[labels[is_wrong], predicted[is_wrong]], minlength=len(counts))
    guessing = 2 * counts * (1 - counts / len(labels))
    judged = guessing >= fewest
    return float(np.min(errors[judged] / guessing[judged], initial=np.inf) / CLASS_LIMIT)


def _relative_error(predicted: Values, target: Values) -> float:
    spread = np.abs(target - np.median(target)).mean()
    if len(target) < FEWEST_ERRORS or spread == 0:
        return np.inf
    return float(np.abs(predicted - target).mean() / spread)


def _tree(sample: Sample) -> tuple[float, Values]:
    """Each half of the groups is predicted from the other."""
    kind = DecisionTreeClassifier if sample.has_classes else DecisionTreeRegressor
    answer = sample.answer if sample.has_classes else rankdata(sample.answer)
    is_first = scrambled(np.unique(sample.groups, return_inverse=True)[1]) % 2 == 0
    predicted, importance = np.empty_like(answer), np.zeros(sample.features.shape[1])
    if is_first.all() or not is_first.any():
        return np.inf, importance
    for half in (is_first, ~is_first):
        tree = kind(random_state=0).fit(sample.features[half], answer[half])
        predicted[~half] = tree.predict(sample.features[~half])
        importance += tree.feature_importances_
    if sample.has_classes:
        return _wrong_classes(predicted, answer, FEWEST_ERRORS), importance
    # Guessing another event's rank is wrong by 4/3 of the distance to the median.
    return 0.75 * _relative_error(predicted, answer) / RANK_LIMIT, importance


def _standardised(features: Values) -> Values:
    features = features.astype(float)
    features -= np.nanmean(features, axis=0)
    features /= np.nanstd(features, axis=0)
    return np.nan_to_num(features)


def _sum(sample: Sample) -> tuple[float, Values]:
    features, target = _standardised(sample.features), sample.answer.astype(float)
    fit = Ridge(1e-6).fit(features, target)
    return _relative_error(fit.predict(features), target) / RESIDUAL_LIMIT, np.abs(fit.coef_)


def _plane(sample: Sample) -> tuple[float, Values]:
    features = _standardised(sample.features)
    # A penalty steadies the ranking of many columns, but would blunt the cut on a few.
    penalty = 1e-2 if features.shape[1] > MOST_COLUMNS else 1e-8
    fit = LogisticRegression(C=1 / penalty, solver="newton-cholesky", tol=1e-6, max_iter=30)
    predicted = fit.fit(features, sample.answer).predict(features)
    return _wrong_classes(predicted, sample.answer, FEWEST_FOR_A_PLANE), np.abs(fit.coef_[0])


def _first_rows(sample: Sample, per_class: int) -> Sample:
    """A random part, in which a rare class keeps its events."""
    order = np.random.default_rng(0).permutation(len(sample.answer))
    if not sample.has_classes:
        return sample.rows(order[:FIRST_ROWS])
    labels, counts = np.unique(sample.answer, return_counts=True)
    labels = labels[np.argsort(-counts, kind="stable")[:MOST_CLASSES]]
    per_class = max(per_class, FIRST_ROWS // len(labels))
    return sample.rows(
        np.concatenate([order[sample.answer[order] == c][:per_class] for c in labels])
    )


def _fewest_columns(model: Model, sample: Sample) -> list[int]:
    """Drops the least important columns for as long as the model stays near its limit."""
    first, found = _first_rows(sample, FEWEST_FOR_A_PLANE), []
    columns = np.arange(sample.features.shape[1])
    while len(columns):
        error, importance = model(first.columns(columns))
        if not error <= NEAR:
            break
        if len(columns) <= MOST_COLUMNS and model(sample.columns(columns))[0] <= 1:
            found = sorted(columns.tolist())
        n_kept = min(len(columns) - 1, max(MOST_COLUMNS, len(columns) // 2))
        columns = columns[np.argsort(-importance, kind="stable")[:n_kept]]
    return found


def _logarithms(values: Values) -> Values:
    """Of the columns that have no value below or at zero."""
    return np.where((values <= 0).any(axis=0), values, np.log(values))


def _searches(sample: Sample) -> Iterator[Callable[[], list[int]]]:
    logs = replace(sample, features=_logarithms(sample.features))
    if sample.has_classes:
        labels = np.unique(sample.answer)
        for label in labels[int(len(labels) <= 2) :]:
            for table in (sample, logs):
                one_class = replace(table, answer=(sample.answer == label).astype(int))
                if 0 < one_class.answer.mean() < 1:
                    yield partial(_fewest_columns, _sum, one_class)
                    yield partial(_fewest_columns, _plane, one_class)
    else:
        yield partial(_fewest_columns, _sum, sample)
        yield partial(_fewest_columns, _sum, replace(logs, answer=_logarithms(sample.answer)))
    yield partial(_fewest_columns, _tree, sample)


def lone_leaks(sample: Sample, tolerance: float = 1) -> list[int]:
    """The columns that each give the answer away. `tolerance` multiplies the limits."""
    sample = _first_rows(sample, len(sample.answer)) if sample.has_classes else sample
    first = _first_rows(sample, FEWEST_ERRORS * 2)
    return [
        column
        for column in range(sample.features.shape[1])
        if _tree(first.columns([column]))[0] <= NEAR
        and _tree(sample.columns([column]))[0] <= tolerance
    ]


def joint_leak(sample: Sample) -> list[int]:
    """The fewest columns that give the answer away together, or none."""
    sample = _first_rows(sample, len(sample.answer)) if sample.has_classes else sample
    # Constant columns and exact fits are expected here.
    with warnings.catch_warnings(action="ignore"):
        return min(filter(None, (search() for search in _searches(sample))), key=len, default=[])
