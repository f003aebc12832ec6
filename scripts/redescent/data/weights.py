"""Event weights, as training and the metrics use them. docs/searches.md gives the reasons."""

from collections.abc import Sequence

import h5py
import numpy as np
from numpy.typing import NDArray

from redescent.data.shards import Rows
from redescent.data.splits import Population
from redescent.errors import InputError

Weights = NDArray[np.float64]


def effective_number(weights: NDArray[np.floating]) -> float:
    """So many events of equal weight would give a mean as precisely."""
    return float(weights.sum(dtype=float) ** 2 / np.square(weights, dtype=float).sum())


def _normalised(weights: Weights, total: float, where: str) -> Weights:
    if len(weights) and not weights.sum() > 0:
        raise InputError(
            f"weight: it adds up to {weights.sum():.3g} in {where}, and must be positive there. "
            "Use more events, or another column."
        )
    return weights * (total / (weights.sum() if len(weights) else 1))


def weights_of(
    classes: Sequence[Population], drawn: Sequence[Sequence[Rows]], balanced: bool
) -> list[list[Weights]] | None:
    """For each class, the weights of its `drawn` training, validation and test rows.

    In each set the mean weight is 1. A class has an equal share, or else its share in the files.
    """
    stored = {}
    for path in {population.shard for population in classes}:
        with h5py.File(path, "r") as shard:
            if "weight" not in shard:
                return None
            stored[path] = shard["weight"][:]
    totals = np.array([stored[c.shard][c.rows].sum() for c in classes])
    shares = np.full(len(classes), 1 / len(classes)) if balanced else totals / totals.sum()
    sizes = [sum(map(len, rows)) for rows in zip(*drawn, strict=True)]
    found = []
    for number, (population, rows, share) in enumerate(zip(classes, drawn, shares, strict=True)):
        name = f" of class {population.label or f'number {number + 1}'}" * (len(classes) > 1)
        _normalised(totals[number : number + 1], 1, f"all events{name}")
        train, validation, test = (stored[population.shard][own] for own in rows)
        # A network could lower the loss without bound by getting a negative event wrong.
        sets = {"training": np.abs(train), "validation": validation, "test": test}
        found.append(
            [
                _normalised(weights, share * size, f"the {len(weights):,} {kind} events{name}")
                for (kind, weights), size in zip(sets.items(), sizes, strict=True)
            ]
        )
    return found
