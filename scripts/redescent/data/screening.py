"""Looks at a sample of a data set, and refuses markers of missing values and leaks."""

from collections.abc import Sequence

import h5py
import numpy as np

from redescent.data.datasets import EventSelection
from redescent.data.leaks import Sample, Values, joint_leak, lone_leaks
from redescent.data.markers import refuse_markers
from redescent.data.samples import read_jets
from redescent.data.shards import READ_ROWS, gather
from redescent.data.sources import Data
from redescent.data.splits import Population
from redescent.errors import InputError

SAMPLE_ROWS = 40_000
MIN_SAMPLE_ROWS = 250


def rows_per_class(n_classes: int) -> int:
    return max(MIN_SAMPLE_ROWS, SAMPLE_ROWS // n_classes)


def _jet_columns(shard: h5py.File, rows: Values, features: Sequence[str]) -> Values:
    """The features of each jet's first track, and then their sums over its tracks."""
    jets = read_jets(shard, rows)
    tracks, n_tracks = jets.tracks, jets.n_tracks
    if "pt" in features:
        tracks[:, features.index("pt")] = np.exp(tracks[:, features.index("pt")])
    first = np.cumsum(n_tracks) - n_tracks
    return np.hstack([tracks[first], np.add.reduceat(tracks, first)])


def _sample(data: Data, classes: Sequence[Population]) -> Sample:
    rng, cap = np.random.default_rng(0), rows_per_class(len(classes))
    drawn = [rng.choice(len(c.rows), min(cap, len(c.rows)), replace=False) for c in classes]
    features, targets = [], []
    # Classes of one shard are adjacent, and share one pass over it.
    for path in dict.fromkeys(population.shard for population in classes):
        own = (c.rows[i] for c, i in zip(classes, drawn, strict=True) if c.shard == path)
        rows = np.concatenate(list(own))
        with h5py.File(path, "r") as shard:
            if "tracks" in shard:
                features.append(_jet_columns(shard, rows, data.features))
                if "target" in shard:
                    targets.append(np.exp(gather(shard["target"], rows), dtype=float))
            else:
                features.append(gather(shard["features"], rows))
                targets += [gather(shard["target"], rows)] if "target" in shard else []
    labels = np.repeat(np.arange(len(classes)), list(map(len, drawn)))
    keys = np.concatenate([c.keys[i] for c, i in zip(classes, drawn, strict=True)])
    # Without groups, the keys of each class count its own rows.
    groups = keys if classes[0].grouped or len(classes) == 1 else np.arange(len(keys))
    return Sample(np.concatenate(features), np.concatenate(targets or [labels]), groups)


def _extremes(classes: Sequence[Population], name: str) -> Values:
    """The lowest and the highest values, so that even a marker which the sample lacks is seen."""
    found = []
    for path in dict.fromkeys(population.shard for population in classes):
        with h5py.File(path, "r") as shard:
            for start in range(0, len(table := shard[name]), READ_ROWS):
                block = table[start : start + READ_ROWS]
                found += [np.fmin.reduce(block), np.fmax.reduce(block)]
    return np.stack([np.fmin.reduce(found), np.fmax.reduce(found)])


def _refuse_markers(data: Data, classes: Sequence[Population], sample: Sample) -> None:
    selection = data.selection
    assert isinstance(selection, EventSelection)
    extremes = _extremes(classes, "features").T
    columns = dict(zip(data.features, zip(sample.features.T, extremes, strict=True), strict=True))
    if selection.target:
        columns = {selection.target: (sample.answer, _extremes(classes, "target")), **columns}
    seen = {name: np.r_[own, np.setdiff1d(ends, own)] for name, (own, ends) in columns.items()}
    refuse_markers(seen, selection, f"datasets.{data.name}")


def _refuse_leaks(data: Data, sample: Sample) -> None:
    # A feature of tracks has two columns.
    every = data.features * (sample.features.shape[1] // len(data.features))
    tested = [i for i, name in enumerate(every) if name not in data.allow_leaks]
    sample = sample.columns(tested)
    alone = lone_leaks(sample)
    if not (leaks := [*dict.fromkeys(every[tested[i]] for i in alone or joint_leak(sample))]):
        return
    listed, answer = ", ".join(map(repr, leaks)), "label" if sample.has_classes else "target"
    if alone or len(leaks) == 1:
        fault = f"{'each of ' * (len(leaks) > 1)}{listed} alone gives the {answer} away"
    else:
        fault = f"{listed} together give the {answer} away"
    remedy = "it" if alone or len(leaks) == 1 else "one"
    raise InputError(
        f"datasets.{data.name}.features: {fault}, so a network would need no physics. Remove "
        f"{remedy}, or keep it on purpose by adding `allow_leaks: {[*data.allow_leaks, *leaks]}` "
        "to the data set."
    )


def screen(data: Data, classes: Sequence[Population]) -> None:
    sample = _sample(data, classes)
    if isinstance(data.selection, EventSelection):
        _refuse_markers(data, classes, sample)
    _refuse_leaks(data, sample)
