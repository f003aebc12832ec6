"""Applies what events and jets share to a block of rows: the cut, label, weight and group."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from redescent.data import cells
from redescent.data.cuts import grammar
from redescent.data.cuts.evaluation import CutInputs
from redescent.data.datasets import Selection
from redescent.data.formats.base import Columns
from redescent.data.shards import Block, Notes, Rows
from redescent.errors import InputError

Values = TypeVar("Values")


@dataclass
class SelectedRows:
    """The rows of a block that have passed so far. `numbers` counts them in the file, from 1."""

    location: str
    # "event" or "jet".
    noun: str
    block: Columns
    numbers: Rows
    notes: Notes

    def error(self, name: str, cell: cells.BadCell) -> InputError:
        row = f" {self.noun} {self.numbers[cell.row]}," if len(self.numbers) else ""
        return InputError(f"{self.location},{row} column {name!r}: {cell.problem}")

    def read(self, name: str, convert: Callable[..., Values], *arguments: Any) -> Values:
        try:
            return convert(self.block[name], *arguments)
        except cells.BadCell as cell:
            raise self.error(name, cell) from None

    def drop(self, **reasons: NDArray[np.bool_]) -> None:
        for reason, dropped in reasons.items():
            key = f"{self.noun}s_{reason}"
            self.notes[key] = self.notes.get(key, 0) + int(dropped.sum())
        kept = ~np.any(list(reasons.values()), axis=0)
        self.block = {name: column.filter(pa.array(kept)) for name, column in self.block.items()}
        self.numbers = self.numbers[kept]


def apply_cut(rows: SelectedRows, selection: Selection) -> None:
    if not selection.cut:
        return
    cut = grammar.parse(selection.cut)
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
    rows.drop(that_fail_the_cut=passes == 0, missing_a_value_of_the_cut=undecided)


def _weights(column: pa.Array) -> cells.Doubles:
    """No marker applies to them, as -1 is a common weight and a common marker."""
    weights = cells.doubles(column)
    if (bad := ~np.isfinite(weights)).any():
        problem = "the weight is empty or not finite. Correct it, or leave the row out by a `cut`."
        raise cells.BadCell(int(bad.argmax()), problem)
    return weights


def row_columns(rows: SelectedRows, selection: Selection) -> Block:
    """Those of a shard's `label`, `weight` and `group` that the selection asks for."""
    arrays = Block()
    if selection.label:
        classes = rows.notes.setdefault("classes", [])
        arrays["label"] = rows.read(selection.label, cells.labels, classes)
    if selection.weight:
        arrays["weight"] = rows.read(selection.weight, _weights)
    if selection.group:
        arrays["group"] = rows.read(selection.group, cells.groups)
    return arrays
