"""One seed's training, validation and test sets, standardised by its training set alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from redescent.data.demands import SampleRequest
from redescent.data.shards import CHUNK_ROWS, Rows, gather
from redescent.data.splits import Population, allot, populations
from redescent.errors import InputError

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Events:
    """`features` is (events, features), and `labels` has the number of each event's class."""

    features: Floats
    labels: Rows


@dataclass(frozen=True)
class Measurements:
    """Events with a number to regress. `features` is (events, features), `target` (events,)."""

    features: Floats
    target: Floats


@dataclass(frozen=True)
class Jets:
    """`tracks` is (all tracks, features), jet after jet with no padding. The rest is (jets,)."""

    tracks: Floats
    n_tracks: Rows
    sum_pt: Floats
    target: Floats


def track_rows(starts: Rows, n_tracks: Rows) -> Rows:
    """The rows of all tracks of these jets, jet by jet."""
    packed_starts = np.cumsum(n_tracks) - n_tracks
    return np.asarray(np.repeat(starts - packed_starts, n_tracks) + np.arange(n_tracks.sum()))


def _blocks(table: Floats) -> Iterator[Floats]:
    """Slices of the table that fit the processor's cache, even in double precision."""
    return (table[start : start + CHUNK_ROWS] for start in range(0, len(table), CHUNK_ROWS))


def standardise(train: Floats, *others: Floats) -> None:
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


def _shuffled_events(
    classes: Sequence[Population], by_class: Sequence[Rows], rng: np.random.Generator
) -> Events:
    """Reads these rows of each class, shuffled so that the first rows are a fair sample."""
    order = rng.permutation(sum(map(len, by_class)))
    rows = np.concatenate(by_class)[order]
    labels = np.repeat(np.arange(len(classes)), list(map(len, by_class)))[order]
    with h5py.File(classes[0].shard, "r") as shard:
        features = np.empty((len(rows), shard["features"].shape[1]), np.float32)
    for label, population in enumerate(classes):
        indices = np.flatnonzero(labels == label)
        with h5py.File(population.shard, "r") as shard:
            features[indices] = gather(shard["features"], rows[indices])
    return Events(features, labels)


def _noise(request: SampleRequest, seed: int, n_rows: int, n_choices: int) -> tuple[Rows, Rows]:
    """The rows that get a wrong answer, and for each the cyclic shift from its right answer.

    The noise has its own random stream, and a higher level keeps the wrong rows of a lower one.
    """
    if request.label_noise is None:
        return np.arange(0), np.arange(0)
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[0]))
    n_wrong = round(request.label_noise * n_rows)
    return rng.permutation(n_rows)[:n_wrong], rng.integers(1, max(2, n_choices), n_rows)[:n_wrong]


def draw_events(
    request: SampleRequest, seed: int, shards: Sequence[Path]
) -> tuple[list[Events], int]:
    """The training, validation and test events, and the number of classes."""
    rng = np.random.default_rng(seed)
    classes = populations(shards)
    drawn = [population.split(sizes, rng) for population, sizes in allot(request, classes)]
    splits = [_shuffled_events(classes, by_class, rng) for by_class in zip(*drawn, strict=True)]
    standardise(*(split.features for split in splits))
    labels = splits[0].labels
    rows, shifts = _noise(request, seed, len(labels), len(classes))
    labels[rows] = (labels[rows] + shifts) % len(classes)
    return splits, len(classes)


def _add_target_noise(request: SampleRequest, seed: int, target: Floats) -> None:
    """Gives some events the target of another event, which keeps the target's scale."""
    rows, shifts = _noise(request, seed, len(target), len(target))
    target[rows] = target[(rows + shifts) % len(target)]


def draw_measurements(
    request: SampleRequest, seed: int, shards: Sequence[Path]
) -> list[Measurements]:
    """The training, validation and test events of a flat table with a target."""
    ((population, sizes),) = allot(request, populations(shards))
    drawn = population.split(sizes, np.random.default_rng(seed))
    with h5py.File(population.shard, "r") as shard:
        features = [gather(shard["features"], rows) for rows in drawn]
        targets = [gather(shard["target"], rows) for rows in drawn]
    if np.ptp(targets[0]) == 0:
        raise InputError(
            f"target: it is {targets[0][0]:g} in all {sizes.train:,} training events of seed "
            f"{seed}. Choose a column that varies, or raise `n_train`."
        )
    standardise(*features)
    # In double precision, as a target may vary only in its later digits.
    standardise(*(target[:, None] for target in targets))
    targets = [target.astype(np.float32) for target in targets]
    _add_target_noise(request, seed, targets[0])
    return list(map(Measurements, features, targets))


def draw_jets(request: SampleRequest, seed: int, shards: Sequence[Path]) -> list[Jets]:
    """The training, validation and test jets."""
    ((population, sizes),) = allot(request, populations(shards))
    with h5py.File(population.shard, "r") as shard:
        n_tracks = shard["n_tracks"][:].astype(np.int64)
        starts = np.cumsum(n_tracks) - n_tracks
        splits = [
            Jets(
                gather(shard["tracks"], track_rows(starts[rows], n_tracks[rows])),
                n_tracks[rows],
                gather(shard["sum_pt"], rows),
                gather(shard["target"], rows),
            )
            for rows in population.split(sizes, np.random.default_rng(seed))
        ]
    standardise(*(split.tracks for split in splits))
    standardise(*(split.target[:, None] for split in splits))
    _add_target_noise(request, seed, splits[0].target)
    return splits
