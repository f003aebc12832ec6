"""One seed's training, validation and test sets, standardised by its training set alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from redescent.data.shards import CHUNK_ROWS, Rows, gather
from redescent.data.splits import Population, populations, sizes_by_class
from redescent.settings import Classification, Regression

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Events:
    features: Floats
    labels: Rows


@dataclass(frozen=True)
class Jets:
    """The tracks of all jets stand one after the other, with no padding."""

    tracks: Floats
    n_tracks: Rows
    sum_pt: Floats
    target: Floats


def track_rows(starts: Rows, n_tracks: Rows) -> Rows:
    """The rows of all tracks of these jets, jet by jet."""
    packed_starts = np.cumsum(n_tracks) - n_tracks
    return np.asarray(np.repeat(starts - packed_starts, n_tracks) + np.arange(n_tracks.sum()))


def _blocks(table: Floats) -> Iterator[Floats]:
    """Views that fit the cache, also in double precision."""
    return (table[start : start + CHUNK_ROWS] for start in range(0, len(table), CHUNK_ROWS))


def standardise(train: Floats, *others: Floats) -> None:
    """In place, column by column. A missing value takes no part, and ends at the mean."""
    count = np.maximum(1, sum(np.isfinite(block).sum(axis=0) for block in _blocks(train)))
    mean = sum(np.nansum(block, axis=0, dtype=np.float64) for block in _blocks(train)) / count
    variance = sum(np.nansum((block - mean) ** 2, axis=0) for block in _blocks(train)) / count
    # A feature that is constant or absent in training has taught the network nothing.
    varies = np.fmin.reduce(train) < np.fmax.reduce(train)
    scale = np.divide(1, np.sqrt(variance), out=np.zeros_like(mean), where=varies)
    for block in chain(*map(_blocks, (train, *others))):
        block[:] = (block - mean) * scale
        np.nan_to_num(block, copy=False)


def _mixed(
    classes: Sequence[Population], by_class: Sequence[Rows], rng: np.random.Generator
) -> Events:
    """In a random order, so that the first rows of a large set can stand for all of it."""
    order = rng.permutation(sum(map(len, by_class)))
    rows = np.concatenate(by_class)[order]
    labels = np.repeat(np.arange(len(classes)), list(map(len, by_class)))[order]
    with h5py.File(classes[0].shard, "r") as shard:
        features = np.empty((len(rows), shard["features"].shape[1]), np.float32)
    for label, population in enumerate(classes):
        places = np.flatnonzero(labels == label)
        with h5py.File(population.shard, "r") as shard:
            features[places] = gather(shard["features"], rows[places])
    return Events(features, labels)


def draw_events(
    settings: Classification, seed: int, shards: Sequence[Path]
) -> tuple[list[Events], int]:
    """The training, validation and test events, and the number of classes."""
    rng = np.random.default_rng(seed)
    classes = populations(shards)
    sizes = sizes_by_class(settings, classes)
    drawn = [population.split(n, rng) for population, n in zip(classes, sizes, strict=True)]
    splits = [_mixed(classes, by_class, rng) for by_class in zip(*drawn, strict=True)]
    standardise(*(split.features for split in splits))
    return splits, len(classes)


def draw_jets(settings: Regression, seed: int, shards: Sequence[Path]) -> list[Jets]:
    """The training, validation and test jets."""
    (population,) = populations(shards)
    (sizes,) = sizes_by_class(settings, [population])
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
    return splits
