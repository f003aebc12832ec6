"""Selects the events of flat tables, and gives their features and answers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from redescent.data import cells
from redescent.data.cuts import grammar
from redescent.data.cuts.evaluation import CutInputs
from redescent.data.datasets import EventSelection
from redescent.data.formats.base import Columns, ReadRequest
from redescent.data.formats.registry import read_blocks
from redescent.data.shards import Block, Notes, Rows
from redescent.data.sources import Location, Source
from redescent.errors import InputError

Values = TypeVar("Values")


@dataclass
class _SelectedRows:
    """The rows of a block that have passed so far. `events` has their numbers in the file."""

    location: str
    block: Columns
    events: Rows
    notes: Notes

    def error(self, name: str, cell: cells.BadCell) -> InputError:
        event = f" event {self.events[cell.row]}," if len(self.events) else ""
        return InputError(f"{self.location},{event} column {name!r}: {cell.problem}")

    def read(self, name: str, convert: Callable[..., Values], *arguments: Any) -> Values:
        try:
            return convert(self.block[name], *arguments)
        except cells.BadCell as cell:
            raise self.error(name, cell) from None

    def drop(self, **reasons: NDArray[np.bool_]) -> None:
        for reason, dropped in reasons.items():
            self.notes[reason] = self.notes.get(reason, 0) + int(dropped.sum())
        kept = ~np.any(list(reasons.values()), axis=0)
        self.block = {name: column.filter(pa.array(kept)) for name, column in self.block.items()}
        self.events = self.events[kept]


def _apply_cut(cut: grammar.Cut, rows: _SelectedRows, selection: EventSelection) -> None:
    numbers = {name: rows.read(name, cells.exact_doubles) for name in cut.numbers}
    texts = {name: rows.read(name, cells.texts) for name in cut.texts}
    for name, column in texts.items():
        texts[name] = pc.if_else(cells.lacks_entry(rows.block[name]), None, column)
    passes = CutInputs(numbers, texts, selection.markers).passes(cut.tree)
    undecided = np.isnan(passes)
    for name, values in numbers.items():
        empty = undecided & np.isnan(values) & ~cells.lacks_entry(rows.block[name])
        if not cells.allows_empty(selection.markers(name)) and empty.any():
            problem = (
                "the cell is empty or NaN, so the cut cannot be decided. "
                "Correct it, or add .nan to `missing` to leave such events out."
            )
            raise rows.error(name, cells.BadCell(int(empty.argmax()), problem))
    rows.drop(events_that_fail_the_cut=passes == 0, events_missing_a_value_of_the_cut=undecided)


def _numbers(rows: _SelectedRows, name: str, selection: EventSelection) -> cells.Doubles:
    """The column, with NaN for each of its markers."""
    words = [marker for marker in selection.own_markers(name) if isinstance(marker, str)]
    return rows.read(name, cells.numbers, selection.markers(name), words)


def _request(source: Source, selection: EventSelection, cut: grammar.Cut | None) -> ReadRequest:
    asked = {
        "cut": [*cut.numbers, *cut.texts] if cut else [],
        **{
            key: [name] for key in ("group", "label", "target") if (name := getattr(selection, key))
        },
        "features": selection.features,
    }
    return ReadRequest(
        source.setting,
        wanted={name: f"{source.setting}.{key}" for key, names in asked.items() for name in names},
        numbers={*selection.features, *asked.get("target", ()), *(cut.numbers if cut else ())},
        tree=selection.tree,
        # A grid job that selected no event may have written only its histograms.
        may_lack_trees=source.remote is not None,
    )


def read_events(source: Source, path: Location, notes: Notes) -> Iterator[Block]:
    """Blocks of a shard. `notes` counts the events left out, and names a label's classes."""
    selection = source.selection
    assert isinstance(selection, EventSelection)
    cut = grammar.parse(selection.cut) if selection.cut else None
    n_read = 0
    for block in read_blocks(path, _request(source, selection, cut)):
        events = n_read + 1 + np.arange(len(block[selection.features[0]]))
        n_read += len(events)
        rows, arrays = _SelectedRows(f"{source.setting}: '{path}'", block, events, notes), Block()
        if cut:
            _apply_cut(cut, rows, selection)
        if selection.label and (markers := selection.own_markers(selection.label)):
            rows.drop(events_without_label=rows.read(selection.label, cells.is_listed, markers))
        if selection.target:
            target = _numbers(rows, selection.target, selection)
            rows.drop(events_without_target=np.isnan(target))
            arrays["target"] = target[~np.isnan(target)]
        columns = [_numbers(rows, name, selection) for name in selection.features]
        arrays["features"] = np.stack(columns, dtype=np.float32).T
        if selection.label:
            classes = notes.setdefault("classes", [])
            arrays["label"] = rows.read(selection.label, cells.labels, classes)
        if selection.group:
            arrays["group"] = rows.read(selection.group, cells.groups)
        if len(rows.events):
            yield arrays
