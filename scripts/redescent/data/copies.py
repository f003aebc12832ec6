"""Finds identical rows. On both sides of a split, they would reward a network for memorising."""

from collections.abc import Sequence
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from redescent.data.shards import CHUNK_ROWS, READ_ROWS, n_rows
from redescent.store import atomic
from redescent.store.copies import SPLIT_OF_COPIES, Copies, known_copies, path_of

Keys = NDArray[np.uint64]


def scrambled(numbers: NDArray[np.integer]) -> Keys:
    """The SplitMix64 finaliser. It is one to one, so only equal numbers get equal keys."""
    keys = numbers.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        keys = (keys ^ (keys >> np.uint64(shift))) * np.uint64(factor)
    return keys


def fingerprints(table: NDArray[np.float32] | h5py.Dataset) -> Keys:
    """A key for each row of (rows, features). Different rows practically never share one."""
    factors, keys = scrambled(np.arange(table.shape[1])) | 1, np.empty(len(table), np.uint64)
    for start in range(0, len(table), CHUNK_ROWS):
        # Adding 0 turns -0 into 0. NaN, too, has more than one pattern of bits.
        block = table[start : start + CHUNK_ROWS] + np.float32(0)
        np.copyto(block, np.nan, where=np.isnan(block))
        bits = block.view(np.uint32)
        # Round numbers differ only in their high bits, which a product would push out.
        bits ^= bits >> 16
        keys[start : start + CHUNK_ROWS] = np.einsum("ij,j", bits, factors)
    return keys


def _of_shard(shard: h5py.File) -> Keys:
    if "features" in shard:
        return fingerprints(shard["features"])
    # A jet's key is the sum over its tracks, so that their order does not matter.
    edges, keys = np.r_[0, np.cumsum(shard["n_tracks"][:], dtype=np.int64)], []
    for start in range(0, len(edges) - 1, READ_ROWS):
        own = edges[start : start + READ_ROWS + 1]
        tracks = scrambled(fingerprints(shard["tracks"][own[0] : own[-1]]))
        keys.append(np.add.reduceat(tracks, own[:-1] - own[0]))
    return np.concatenate(keys)


def _joined(events: Keys, pairs: Keys) -> Keys:
    """Gives one key to all events that the (2, n) `pairs` connect, directly or through others."""
    # Imported here, as few data sets need it and every training job would pay for it.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    nodes, ends = np.unique(pairs, return_inverse=True)
    links = coo_array((np.ones(pairs.shape[1]), tuple(ends.reshape(2, -1))), (len(nodes),) * 2)
    _, component = connected_components(links, directed=False)
    _, first = np.unique(component, return_index=True)
    position = np.searchsorted(nodes, events).clip(max=len(nodes) - 1)
    return np.where(nodes[position] == events, nodes[first][component][position], events)


def _examine(shards: Sequence[Path]) -> tuple[int, list[Keys] | None]:
    contents, groups, sizes = [], [], []
    for path in shards:
        with h5py.File(path, "r") as shard:
            contents.append(_of_shard(shard))
            groups += [shard[name][:].astype(np.uint64) for name in {"group", "event"} & {*shard}]
            sizes.append(n_rows(shard))
    content = np.concatenate(contents)
    if not (repeats := np.diff(np.sort(content)) == 0).any():
        return 0, None
    events = np.concatenate(groups) if groups else np.arange(len(content), dtype=np.uint64)
    ordered = events[np.argsort(content, kind="stable")]
    pairs = np.stack([ordered[:-1][repeats], ordered[1:][repeats]])
    if (pairs[0] == pairs[1]).all():
        return pairs.shape[1], None
    return pairs.shape[1], np.split(_joined(events, pairs), np.cumsum(sizes)[:-1])


def copies_in(shards: Sequence[Path]) -> Copies:
    """The shards are searched once, and the answer is stored."""
    if (copies := known_copies(shards)) is None:
        count, events = _examine(shards)
        copies = Copies(count=count, split=SPLIT_OF_COPIES if events else 1)
        atomic.write(path_of(shards), copies.model_dump_json() + "\n")
    return copies


def events_with_copies(shards: Sequence[Path]) -> list[Keys] | None:
    """For each shard, a key for each row that it shares with its copies and its group.

    None if there are no copies, or if the groups hold them together already.
    """
    return _examine(shards)[1] if copies_in(shards).split == SPLIT_OF_COPIES else None
