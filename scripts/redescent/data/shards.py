"""Writes a source into one HDF5 shard, a block at a time, and reads rows back."""

from collections.abc import Iterator
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from redescent import store
from redescent.datasets import JetSelection, Source
from redescent.errors import InputError
from redescent.identity import file_digest

CHUNK_ROWS = 4096
READ_ROWS = 16 * CHUNK_ROWS

Rows = NDArray[np.int64]


def _append(shard: h5py.File, name: str, block: NDArray[Any]) -> None:
    if name not in shard:
        row = block.shape[1:]
        shard.create_dataset(
            name, (0, *row), block.dtype, maxshape=(None, *row), chunks=(CHUNK_ROWS, *row)
        )
    start = len(shard[name])
    shard[name].resize(start + len(block), axis=0)
    shard[name][start:] = block


def _read(source: Source, notes: dict[str, Any]) -> Iterator[dict[str, NDArray[Any]]]:
    # Training imports this module too, and should not wait for the readers' libraries.
    from redescent.data.events import read_events
    from redescent.data.jetset import read_jets

    return (read_jets if isinstance(source.selection, JetSelection) else read_events)(source, notes)


def peek(source: Source) -> None:
    """Read the first block of each file, so that a wrong name shows before the long reads."""
    for file in source.files:
        next(_read(source.model_copy(update={"files": (file,)}), {}), None)


def write_shard(source: Source) -> None:
    counted = "target" if isinstance(source.selection, JetSelection) else "features"
    notes: dict[str, Any] = {}
    with store.replacing(store.shard(source.id)) as scratch, h5py.File(scratch, "w") as shard:
        for block in _read(source, notes):
            for name, values in block.items():
                _append(shard, name, values)
        for file in source.files:
            if file_digest(file.path) != file.digest:
                raise InputError(
                    f"{source.setting}: '{file.path}' has changed since the workflow started. "
                    "Start it again."
                )
        n_rows = len(shard.get(counted, ()))
        files = ", ".join(f"'{file.path}'" for file in source.files)
        summary = "; ".join(f"{key.replace('_', ' ')}: {value}" for key, value in notes.items())
        summary = f"{n_rows:,} usable {source.selection.kind} in {files}. {summary}".strip()
        if n_rows == 0:
            raise InputError(f"{source.setting}: {summary} Give other files.")
        shard.attrs.update(notes, format=store.SHARD_FORMAT, features=source.selection.features)
    print(summary)


def gather(table: h5py.Dataset, rows: Rows) -> NDArray[Any]:
    """`table[rows]` for rows in any order, without holding more than a block besides."""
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
