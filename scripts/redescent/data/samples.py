"""One seed's training, validation and test sets, standardised by its training set alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray

from redescent.data.demands import SampleRequest
from redescent.data.shards import CHUNK_ROWS, Rows, gather
from redescent.data.splits import Population, allot, populations
from redescent.data.weights import Weights, weights_of
from redescent.errors import InputError

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Jets:
    """`tracks` is (all tracks, features), jet after jet with no padding. The rest is (jets,)."""

    tracks: Floats
    n_tracks: Rows
    # Only beside a target.
    sum_pt: Floats | None = None


@dataclass(frozen=True)
class Split:
    """The training, validation or test set. A row is an event or a jet."""

    # For events, (rows, features).
    inputs: Floats | Jets
    # (rows,): the number of each row's class, or its target.
    answers: NDArray[Any]
    weights: Floats | None = None

    @property
    def table(self) -> Floats:
        """The features of its events, or of its tracks."""
        return self.inputs.tracks if isinstance(self.inputs, Jets) else self.inputs


class Scaling(NamedTuple):
    """A standardised value is (value - mean) × scale. Both have an entry for each column."""

    mean: Any
    scale: Any


UNSCALED = Scaling(0.0, 1.0)


@dataclass(frozen=True)
class Sample:
    splits: Sequence[Split]
    # For each class, its value in the label column, or "" if it has files of its own.
    labels: Sequence[str] = ()
    input_scaling: Scaling = UNSCALED
    target_scaling: Scaling = UNSCALED


def track_rows(starts: Rows, n_tracks: Rows) -> Rows:
    """The rows of all tracks of these jets, jet by jet."""
    packed_starts = np.cumsum(n_tracks) - n_tracks
    return np.asarray(np.repeat(starts - packed_starts, n_tracks) + np.arange(n_tracks.sum()))


def _blocks(table: Floats) -> Iterator[Floats]:
    """Slices of the table that fit the processor's cache, even in double precision."""
    return (table[start : start + CHUNK_ROWS] for start in range(0, len(table), CHUNK_ROWS))


def standardise(train: Floats, *others: Floats) -> Scaling:
    """Shift and scale each column in place, so that `train` has mean 0 and variance 1.

    All tables are (rows, columns). Missing values are ignored in the mean, and then set to it.
    """
    count = np.maximum(1, sum(np.isfinite(block).sum(axis=0) for block in _blocks(train)))
    mean = sum(np.nansum(block, axis=0, dtype=np.float64) for block in _blocks(train)) / count
    variance = sum(np.nansum((block - mean) ** 2, axis=0) for block in _blocks(train)) / count
    # A feature that is constant or absent in training has taught the network nothing.
    varies = np.fmin.reduce(train) < np.fmax.reduce(train)
    scale = np.divide(1, np.sqrt(variance), out=np.zeros_like(mean), where=varies)
    for block in chain(*map(_blocks, (train, *others))):
        block[:] = (block - mean) * scale
        np.nan_to_num(block, copy=False)
    return Scaling(mean, scale)


def read_jets(shard: h5py.File, rows: Rows) -> Jets:
    n_tracks = shard["n_tracks"][:].astype(np.int64)
    starts = np.cumsum(n_tracks) - n_tracks
    tracks = gather(shard["tracks"], track_rows(starts[rows], n_tracks[rows]))
    return Jets(
        tracks, n_tracks[rows], gather(shard["sum_pt"], rows) if "sum_pt" in shard else None
    )


def _features(classes: Sequence[Population], rows: Rows, labels: Rows, n_features: int) -> Floats:
    features = np.empty((len(rows), n_features), np.float32)
    for label, population in enumerate(classes):
        indices = np.flatnonzero(labels == label)
        with h5py.File(population.shard, "r") as shard:
            features[indices] = gather(shard["features"], rows[indices])
    return features


def _read(
    classes: Sequence[Population],
    by_class: Sequence[Rows],
    weights: Sequence[Weights],
    rng: np.random.Generator,
) -> Split:
    """Reads these rows. Classes are shuffled, so that the first rows are a fair sample."""
    order = rng.permutation(sum(map(len, by_class))) if len(classes) > 1 else slice(None)
    rows = np.concatenate(by_class)[order]
    labels = np.repeat(np.arange(len(classes)), list(map(len, by_class)))[order]
    with h5py.File(classes[0].shard, "r") as shard:
        return Split(
            read_jets(shard, rows)
            if "tracks" in shard
            else _features(classes, rows, labels, shard["features"].shape[1]),
            gather(shard["target"], rows) if "target" in shard else labels,
            np.concatenate(weights, dtype=np.float32)[order] if weights else None,
        )


def _noise(request: SampleRequest, seed: int, n_rows: int, n_choices: int) -> tuple[Rows, Rows]:
    """The rows that get a wrong answer, and for each the cyclic shift from its right answer.

    The noise has its own random stream, and a higher level keeps the wrong rows of a lower one.
    """
    if request.label_noise is None:
        return np.arange(0), np.arange(0)
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[0]))
    n_wrong = round(request.label_noise * n_rows)
    return rng.permutation(n_rows)[:n_wrong], rng.integers(1, max(2, n_choices), n_rows)[:n_wrong]


def _target_scaling(train: Split, seed: int) -> Scaling:
    """With the weights, so that a loss of 1 is that of guessing the mean."""
    target = train.answers.astype(float)
    mean = np.average(target, weights=train.weights)
    variance = np.average((target - mean) ** 2, weights=train.weights)
    if np.ptp(target) == 0 or variance == 0:
        raise InputError(
            f"target: it is {mean:g} in all {len(target):,} training events of seed {seed}. "
            "Choose a column that varies, or raise `n_train`."
        )
    return Scaling(mean, 1 / np.sqrt(variance))


def draw(request: SampleRequest, seed: int, shards: Sequence[Path]) -> Sample:
    rng, classes = np.random.default_rng(seed), populations(shards)
    drawn = [population.split(sizes, rng) for population, sizes in allot(request, classes)]
    weights = weights_of(classes, drawn, request.balanced) or []
    splits = [
        _read(classes, [rows[i] for rows in drawn], [own[i] for own in weights], rng)
        for i in range(3)
    ]
    input_scaling = standardise(*(split.table for split in splits))
    if len(classes) > 1:
        labels = splits[0].answers
        rows, shifts = _noise(request, seed, len(labels), len(classes))
        labels[rows] = (labels[rows] + shifts) % len(classes)
        return Sample(splits, [population.label or "" for population in classes], input_scaling)

    # In double precision, as a target may vary only in its later digits.
    mean, scale = scaling = _target_scaling(splits[0], seed)
    splits = [replace(s, answers=((s.answers - mean) * scale).astype(np.float32)) for s in splits]
    # Some events get the target of another, which keeps the target's scale.
    target = splits[0].answers
    rows, shifts = _noise(request, seed, len(target), len(target))
    target[rows] = target[(rows + shifts) % len(target)]
    return Sample(splits, (), input_scaling, scaling)
