"""Finds a feature that gives the answer away by itself.

Events are put in the order of the feature. If it tells the answer, in whatever way, neighbours
then agree. Their disagreement, over that in a random order, is 1 minus Chatterjee's coefficient
(arXiv:1909.10140). It is 1 for a useless feature, and near 0 for one that tells all.
"""

from collections.abc import Sequence
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from redescent.data.shards import Rows, gather
from redescent.data.sources import Data
from redescent.data.splits import Population
from redescent.errors import InputError

# With two equally large classes, this means that one neighbour in a hundred has another label.
LIMIT = 0.02
SAMPLE_ROWS = 40_000
MIN_SAMPLE_ROWS = 200
# A value shared by this many events is judged by these events alone, not by the next value.
COMMON_VALUE_ROWS = 20

Values = NDArray[Any]


def rows_per_class(n_classes: int) -> int:
    return max(MIN_SAMPLE_ROWS, SAMPLE_ROWS // n_classes)


def _class_disagreement(labels: Rows, counted: NDArray[np.bool_]) -> float:
    """The disagreement for the class that is best separated from all others."""
    counts = np.bincount(labels)
    differs = counted & (labels[1:] != labels[:-1])
    changes = np.bincount(np.r_[labels[1:][differs], labels[:-1][differs]], minlength=len(counts))
    # One change is added, so that a few events that happen to lie apart prove nothing.
    with np.errstate(divide="ignore"):
        return float(np.min((changes + 1) / (2 * counts * (1 - counts / len(labels)))))


def _target_disagreement(target: Values, counted: NDArray[np.bool_]) -> float:
    _, level, counts = np.unique(target, return_inverse=True, return_counts=True)
    if len(counts) < 2:
        return np.inf
    below = np.cumsum(counts)
    ranks = below - counts / 2
    gaps = np.diff(ranks)
    by_chance = 2 * np.sum(gaps * below[:-1] * (1 - below[:-1] / len(target)))
    return float((np.abs(np.diff(ranks[level]))[counted].sum() + gaps.max()) / by_chance)


def disagreement(feature: Values, answer: Values, groups: Values | None = None) -> float:
    """All arrays are (events,). `answer` has integer labels or a float target. NaN is a value."""
    _, level = np.unique(feature, return_inverse=True)
    # Shuffled, or equal values would stand in the order of their classes.
    rows = np.random.default_rng(0).permutation(len(level))
    if groups is not None:
        # A value that a group repeats is seen once: it tells nothing about other groups.
        by_group = np.lexsort((groups[rows], level[rows]))
        ordered = rows[by_group]
        is_new = (np.diff(level[ordered]) != 0) | (np.diff(groups[ordered]) != 0)
        rows = rows[np.sort(by_group[np.r_[True, is_new]])]
    rows = rows[np.argsort(level[rows], kind="stable")]
    level = level[rows]
    common = np.bincount(level)[level] >= COMMON_VALUE_ROWS
    counted = (level[1:] == level[:-1]) | ~(common[1:] & common[:-1])
    measure = _target_disagreement if answer.dtype.kind == "f" else _class_disagreement
    return measure(answer[rows], counted)


def _sample(classes: Sequence[Population]) -> dict[str, Values]:
    rng, cap = np.random.default_rng(0), rows_per_class(len(classes))
    drawn = [rng.choice(c.rows, min(cap, len(c.rows)), replace=False) for c in classes]
    parts: dict[str, list[Values]] = {}
    # Classes of one shard are adjacent, and share one pass over it.
    for path in dict.fromkeys(population.shard for population in classes):
        rows = np.concatenate([r for c, r in zip(classes, drawn, strict=True) if c.shard == path])
        with h5py.File(path, "r") as shard:
            for name in shard.keys() & {"features", "target", "group"}:
                parts.setdefault(name, []).append(gather(shard[name], rows))
    labels = np.repeat(np.arange(len(classes)), list(map(len, drawn)))
    return {"label": labels, **{name: np.concatenate(part) for name, part in parts.items()}}


def refuse_leaks(data: Data, classes: Sequence[Population]) -> None:
    sample = _sample(classes)
    answer = "target" if "target" in sample else "label"
    leaks = [
        name
        for name, feature in zip(data.features, sample["features"].T, strict=True)
        if name not in data.allow_leaks
        and disagreement(feature, sample[answer], sample.get("group")) <= LIMIT
    ]
    if leaks:
        subject = f"{'each of ' * (len(leaks) > 1)}{', '.join(map(repr, leaks))}"
        raise InputError(
            f"datasets.{data.name}.features: {subject} alone gives the {answer} away, so a "
            "network would need no physics. Remove it, or keep it on purpose by adding "
            f"`allow_leaks: {[*data.allow_leaks, *leaks]}` to the data set."
        )
