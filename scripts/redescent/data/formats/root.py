"""ROOT files with TTrees or RNTuples, on disk or on an XRootD server."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa

from redescent.data.formats import base
from redescent.data.formats.base import (
    Columns,
    Format,
    ReadRequest,
    TableInfo,
    choose_tree,
    require_columns,
)
from redescent.data.sources import Location

TREE_CLASSES = ["TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple"]


def _open(path: Location) -> Any:
    import uproot

    # With fsspec's cache, a second try would get the dead connection of the first.
    return uproot.open({path: None}, array_cache=None, skip_instance_cache=True)


def _branch(arrays: Any, name: str) -> pa.Array:
    # An RNTuple gives `jet.pt` as a field of `jet`.
    first, *fields = [name] if name in arrays else name.split(".")
    values = arrays[first]
    for field in fields:
        values = values[field] if values.dtype.names else values
    if values.ndim == 1 and not values.dtype.names:
        with suppress(pa.ArrowException):
            return pa.array(values)
    # A list is refused wherever it is used, so an empty column of that type is enough.
    return pa.nulls(len(values), pa.list_(pa.float64()))


def _read_blocks(path: Location, request: ReadRequest) -> Iterator[Columns]:
    with _open(path) as file:
        trees = file.keys(filter_classname=TREE_CLASSES, cycle=False)
        if request.may_lack_trees and not trees:
            print(f"'{path}' has no tree, and so no events")
            return
        tree = file[choose_tree(path, trees, request.tree, f"{request.setting}.tree")]
        # An empty tree may have no branches either.
        if tree.num_entries == 0:
            return
        wanted = require_columns(request.wanted, path, tree.keys())
        # All columns in one call, which over a network is one request.
        for arrays in tree.iterate(wanted, step_size=base.BLOCK_ROWS, library="np"):
            yield {name: _branch(arrays, name) for name in wanted}


def _list_tables(path: Location, setting: str) -> Iterator[TableInfo]:
    with _open(path) as file:
        for name in file.keys(filter_classname=TREE_CLASSES, cycle=False):
            tree = file[name]
            yield TableInfo(name, (tree.num_entries,), tuple(tree.typenames().items()))


ROOT = Format(
    suffixes=(".root",), list_tables=_list_tables, read_blocks=_read_blocks, has_trees=True
)
