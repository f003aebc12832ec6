"""Selects the events of flat tables, and gives their features and answers."""

from collections.abc import Iterator

import numpy as np

from redescent.data import cells
from redescent.data.cuts import grammar
from redescent.data.datasets import EventSelection
from redescent.data.formats.base import ReadRequest
from redescent.data.formats.registry import read_blocks
from redescent.data.rows import SelectedRows, apply_cut, row_columns
from redescent.data.shards import Block, Notes
from redescent.data.sources import Location, Source


def _numbers(rows: SelectedRows, name: str, selection: EventSelection) -> cells.Doubles:
    """The column, with NaN for each of its markers."""
    words = [marker for marker in selection.own_markers(name) if isinstance(marker, str)]
    return rows.read(name, cells.numbers, selection.markers(name), words)


def _request(source: Source, selection: EventSelection) -> ReadRequest:
    asked = selection.row_columns() | dict.fromkeys(selection.features, "features")
    in_cut = grammar.parse(selection.cut).numbers if selection.cut else ()
    return ReadRequest(
        source.setting,
        wanted={name: f"{source.setting}.{key}" for name, key in asked.items()},
        numbers={*selection.features, *filter(None, [selection.target, selection.weight]), *in_cut},
        tree=selection.tree,
        # A grid job that selected no event may have written only its histograms.
        may_lack_trees=source.remote is not None,
    )


def read_events(source: Source, path: Location, notes: Notes) -> Iterator[Block]:
    """Blocks of a shard. `notes` counts the events left out, and names a label's classes."""
    selection = source.selection
    assert isinstance(selection, EventSelection)
    n_read = 0
    for block in read_blocks(path, _request(source, selection)):
        events = n_read + 1 + np.arange(len(block[selection.features[0]]))
        n_read += len(events)
        rows = SelectedRows(f"{source.setting}: '{path}'", "event", block, events, notes)
        arrays = Block()
        apply_cut(rows, selection)
        if selection.label and (markers := selection.own_markers(selection.label)):
            rows.drop(without_label=rows.read(selection.label, cells.is_listed, markers))
        if selection.target:
            target = _numbers(rows, selection.target, selection)
            rows.drop(without_target=np.isnan(target))
            arrays["target"] = target[~np.isnan(target)]
        columns = [_numbers(rows, name, selection) for name in selection.features]
        arrays["features"] = np.stack(columns, dtype=np.float32).T
        arrays |= row_columns(rows, selection)
        if len(rows.numbers):
            yield arrays
