"""The HDF5 shard: written a block at a time, and read back by rows."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from redescent import store
from redescent.store import atomic

CHUNK_ROWS = 4096
READ_ROWS = 16 * CHUNK_ROWS

Rows = NDArray[np.int64]
Block = dict[str, NDArray[Any]]
# What a reader learns on the way: counts of rows left out, and the names of the classes.
Notes = dict[str, Any]


def _append(shard: h5py.File, name: str, block: NDArray[Any]) -> None:
    if name not in shard:
        row = block.shape[1:]
        shard.create_dataset(
            name, (0, *row), block.dtype, maxshape=(None, *row), chunks=(CHUNK_ROWS, *row)
        )
    start = len(shard[name])
    shard[name].resize(start + len(block), axis=0)
    shard[name][start:] = block


def write_blocks(path: Path, blocks: Iterable[Block], notes: Notes) -> None:
    """`path` appears only once `blocks` has ended without an error."""
    with atomic.replacing(path, durable=True) as scratch, h5py.File(scratch, "w") as shard:
        for block in blocks:
            for name, values in block.items():
                _append(shard, name, values)
        shard.attrs.update(notes, format=store.SHARD_FORMAT)


def stored_blocks(path: Path, notes: Notes) -> Iterator[Block]:
    """Reads a shard to append it to another. Its counts and classes are merged into `notes`."""
    with h5py.File(path, "r") as shard:
        for name, value in shard.attrs.items():
            if name == "classes":
                classes = notes[name] = list(dict.fromkeys([*notes.get(name, ()), *value]))
                renumbered = np.array([classes.index(label) for label in value], np.int16)
            elif name != "format":
                notes[name] = notes.get(name, 0) + int(value)
        for name, table in shard.items():
            for start in range(0, len(table), READ_ROWS):
                values = table[start : start + READ_ROWS]
                yield {name: renumbered[values] if name == "label" else values}


def n_rows(block: Block | h5py.File) -> int:
    """The number of events, or of jets."""
    return len(block.get("features", block.get("n_tracks", ())))


def rows_in(path: Path) -> int:
    with h5py.File(path, "r") as shard:
        return n_rows(shard)


def gather(table: h5py.Dataset, rows: Rows) -> NDArray[Any]:
    """`table[rows]` for rows in any order, reading one block of the table at a time."""
    order = np.argsort(rows)
    ascending = rows[order]
    gathered = np.empty((len(rows), *table.shape[1:]), table.dtype)
    done = 0
    while done < len(rows):
        first = ascending[done]
        stop = int(np.searchsorted(ascending, first + READ_ROWS))
        block = table[first : ascending[stop - 1] + 1]
        gathered[order[done:stop]] = block[ascending[done:stop] - first]
        done = stop
    return gathered
