"""Tables in HDF5: a compound data set, a group of columns, or a frame that pandas has stored.

h5py is imported only where it is used, as it would slow the start of every other reader.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from redescent.data.formats.base import Columns, Format, ReadRequest, TableInfo, choose_tree
from redescent.data.formats.nested import Choice, Leaf, choose, describe
from redescent.data.sources import Location
from redescent.errors import InputError


@dataclass(frozen=True)
class _Table:
    shape: tuple[int, ...]
    # A leaf's key is the path of its data set. In a frame, its field is its place in a block.
    leaves: list[Leaf]
    # pandas' format "table" has the names of its columns only in a pickle, which can run code.
    is_pickled: bool = False


def _leaves(name: str, key: str, fields: tuple[str, ...], kind: Any, depth: int) -> Iterator[Leaf]:
    import h5py

    kind, depth = kind.base, depth + kind.ndim
    if kind.names:
        for field in kind.names:
            yield from _leaves(f"{name}.{field}", key, (*fields, field), kind[field], depth)
    elif h5py.check_string_dtype(kind):
        yield Leaf(name, key, fields, "string" + "[]" * depth, None if depth else 0)
    elif (entries := h5py.check_vlen_dtype(kind)) is not None:
        is_plain = entries.kind in "biuf" and not depth
        yield Leaf(name, key, fields, f"{entries}[]", 1 if is_plain else None)
    else:
        yield Leaf(
            name, key, fields, kind.name + "[]" * depth, depth if kind.kind in "biuf" else None
        )


def _frame(group: Any) -> _Table:
    """pandas' default layout has a block of the shape (events, columns) for each type."""
    from redescent.data.formats.hdf5_rows import read_rows

    leaves = []
    for number in range(group.attrs["nblocks"]):
        block, names = group[f"block{number}_values"], group[f"block{number}_items"]
        # Text and other objects are pickled, and are left alone.
        is_plain = block.ndim == 2 and "value_type" not in block.attrs
        kind, depth = (block.dtype.name, 0) if is_plain else ("a Python object or a time", None)
        for place, name in enumerate(read_rows(names, 0, len(names)).tolist()):
            text = name.decode() if isinstance(name, bytes) else str(name)
            leaves.append(Leaf(text, block.name, (str(place),), kind, depth))
    return _Table((len(group["axis1"]),), leaves)


def _group_of_columns(columns: dict[str, Any]) -> _Table:
    """The events are as many as most data sets have rows. The others are no columns."""
    lengths = Counter(len(column) for column in columns.values())
    n_rows = max(lengths, key=lambda n: (lengths[n], n))
    leaves: list[Leaf] = []
    for name, column in columns.items():
        if len(column) == n_rows:
            leaves += _leaves(name, column.name, (), column.dtype, column.ndim - 1)
        else:
            leaves.append(Leaf(name, column.name, (), f"a data set of {len(column):,} rows", None))
    return _Table((n_rows,), leaves)


def _tables(file: Any) -> dict[str, _Table]:
    import h5py

    from redescent.data.formats.hdf5_rows import field_types

    items: dict[str, Any] = {"/": file}
    file.visititems(items.__setitem__)
    tables: dict[str, _Table] = {}
    frames: list[str] = []
    for name, item in items.items():
        if item.name.startswith(tuple(frames)):
            continue
        if isinstance(item, h5py.Group) and "pandas_type" in item.attrs:
            frames.append(f"{item.name}/")
            is_fixed = "axis0" in item and "axis1" in item and "nblocks" in item.attrs
            tables[name] = _frame(item) if is_fixed else _Table((), [], is_pickled=True)
        elif isinstance(item, h5py.Group):
            # A link that leads nowhere gives None.
            columns = {
                key: column
                for key, column in item.items()
                if isinstance(column, h5py.Dataset) and column.shape and not field_types(column)
            }
            if columns:
                tables[name] = _group_of_columns(columns)
        elif isinstance(item, h5py.Dataset) and item.shape and (types := field_types(item)):
            leaves = (_leaves(f, name, (f,), kind, item.ndim - 1) for f, kind in types.items())
            tables[name] = _Table(item.shape, [leaf for some in leaves for leaf in some])
    return tables


def _refuse_pickled(table: _Table, name: str, path: Location, setting: str) -> None:
    if table.is_pickled:
        raise InputError(
            f"{setting}: pandas has stored {name!r} of '{path}' in a layout that only it can "
            "read. Save the frame with to_parquet, or with to_hdf in the format 'fixed'."
        )


def _native(rows: NDArray[Any]) -> NDArray[Any]:
    """Arrow takes neither the other byte order nor, for most purposes, half precision."""
    kind = np.float32 if rows.dtype.name == "float16" else rows.dtype.name
    return np.ascontiguousarray(rows, kind)


def as_column(rows: NDArray[Any]) -> pa.Array:
    """One number or one text for each row."""
    if rows.dtype.kind in "SO":
        return pa.array(rows.tolist(), pa.binary()).cast(pa.string())
    return pa.array(_native(rows))


def _column(rows: NDArray[Any], choice: Choice) -> pa.Array:
    for field in choice.leaf.fields:
        rows = rows[field] if rows.dtype.names else rows[:, int(field)]
    if not choice.leaf.depth:
        return as_column(rows)
    rows = _native(rows)
    import awkward as ak

    lists = ak.from_arrow(pa.array(list(rows))) if rows.dtype == object else ak.from_numpy(rows)
    return choice.entries(lists)


def _read_blocks(path: Location, request: ReadRequest) -> Iterator[Columns]:
    import h5py

    from redescent.data.formats.hdf5_rows import read_rows

    with h5py.File(path, "r") as file:
        tables, tree = _tables(file), request.tree and (request.tree.strip("/") or "/")
        table = tables[name := choose_tree(path, list(tables), tree, f"{request.setting}.tree")]
        _refuse_pickled(table, name, path, request.setting)
        choices = choose(request.wanted, path, table.leaves)
        fields: dict[str, list[str]] = {}
        for choice in choices.values():
            fields.setdefault(choice.leaf.key, []).extend(choice.leaf.fields[:1])
        # An open data set keeps its last chunks, which the next block may need.
        stored = {key: file[key] for key in fields}
        for start in range(0, table.shape[0], request.block_rows):
            rows = {k: read_rows(stored[k], start, request.block_rows, fields[k]) for k in fields}
            yield {name: _column(rows[c.leaf.key], c) for name, c in choices.items()}


def _list_tables(path: Location, setting: str) -> Iterator[TableInfo]:
    import h5py

    with h5py.File(path, "r") as file:
        tables = _tables(file)
    readable = {name: table for name, table in tables.items() if not table.is_pickled}
    for name, table in (readable or tables).items():
        _refuse_pickled(table, name, path, setting)
        yield describe(name, table.shape, table.leaves)


HDF5 = Format(
    suffixes=(".h5", ".hdf5", ".hdf"),
    list_tables=_list_tables,
    read_blocks=_read_blocks,
    has_trees=True,
)
