"""One seed's training, validation and test sets, standardised by its training set alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from redescent.data.shards import Rows, gather
from redescent.data.splits import populations, sizes_by_class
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


def standardise(train: Floats, *others: Floats) -> None:
    """In place, column by column. A missing value takes no part, and ends at the mean."""
    for column in range(train.shape[1]):
        values = train[:, column]
        present = values[~np.isnan(values)].astype(np.float64)
        # A feature that is constant or absent in training has taught the network nothing.
        varies = len(present) > 0 and present.min() < present.max()
        mean, scale = (present.mean(), 1 / present.std()) if varies else (0.0, 0.0)
        for table in (train, *others):
            table[:, column] = np.nan_to_num((table[:, column] - mean) * scale)


def draw_events(
    settings: Classification, seed: int, shards: Sequence[Path]
) -> tuple[list[Events], int]:
    """The training, validation and test events, and the number of classes."""
    rng = np.random.default_rng(seed)
    classes = populations(shards)
    parts = []
    for population, sizes in zip(classes, sizes_by_class(settings, classes), strict=True):
        with h5py.File(population.shard, "r") as shard:
            parts.append([gather(shard["features"], rows) for rows in population.split(sizes, rng)])
    splits = []
    for by_class in zip(*parts, strict=True):
        labels = np.repeat(np.arange(len(classes)), [len(part) for part in by_class])
        # Mixed, so that the first rows of a large set can stand for all of it.
        order = rng.permutation(len(labels))
        splits.append(Events(np.concatenate(by_class)[order], labels[order]))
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
