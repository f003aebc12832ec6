"""Turns the columns of flat tables into checked features and labels."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from redescent.data.flat import read_blocks
from redescent.datasets import EventSelection
from redescent.errors import InputError
from redescent.sources import Location, Source

MAX_CLASSES = 1000
EMPTY_CELLS = pa.array(["", "NA", "N/A", "#N/A", "NULL", "null", "None"])
_NUMERIC = (
    pa.types.is_integer,
    pa.types.is_floating,
    pa.types.is_decimal,
    pa.types.is_boolean,
    pa.types.is_null,
)


class BadCell(Exception):
    def __init__(self, row: int, problem: str) -> None:
        self.row, self.problem = row, problem


def parse_numbers(text: pa.Array) -> pa.Array:
    text = pc.if_else(pc.is_in(text, EMPTY_CELLS), None, text)
    try:
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        for row, cell in enumerate(text):
            try:
                cell.cast(pa.float64())
            except pa.ArrowInvalid:
                raise BadCell(row, f"{cell.as_py()!r} is not a number. Correct it.") from None
        raise


def _numbers(column: pa.Array, selection: EventSelection) -> NDArray[np.float32]:
    """Single precision, with NaN wherever the config says that a value is missing."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        column = parse_numbers(column)
    elif not any(is_kind(column.type) for is_kind in _NUMERIC):
        raise BadCell(0, f"{column.type} is not one number per event. Choose another feature.")
    with np.errstate(over="ignore"):
        numbers = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        values = np.array(numbers, np.float32)
        missing = np.isin(values, np.array(selection.missing, np.float32))
    bad = ~missing & (np.isinf(values) if selection.allows_empty else ~np.isfinite(values))
    if bad.any():
        row = int(bad.argmax())
        if np.isnan(values[row]):
            found, marker = "the cell is empty or NaN", ".nan"
        else:
            found = f"{numbers[row]} is not finite in single precision"
            marker = ".inf" if values[row] > 0 else "-.inf"
        raise BadCell(row, f"{found}. Correct it, or add {marker} to `missing`.")
    values[missing] = np.nan
    return values


def _labels(column: pa.Array, classes: list[str]) -> NDArray[np.int16]:
    """Indices into `classes`, which gains the names that are new."""
    if pa.types.is_nested(column.type):
        raise BadCell(0, f"{column.type} is not one label per event. Choose another `label`.")
    # A spreadsheet may write the class 1 as 1.0.
    names = pc.replace_substring_regex(column.cast(pa.string()), r"^(-?\d+)\.0*$", r"\1")
    names = pc.fill_null(names, "")
    for name in pc.unique(names).to_pylist():
        if name.lower() in ("", "nan"):
            raise BadCell(pc.index(names, name).as_py(), "the label is empty. Fill it in.")
        if name not in classes:
            classes.append(name)
        if len(classes) > MAX_CLASSES:
            problem = f"there are more than {MAX_CLASSES} classes. Choose another `label`."
            raise BadCell(pc.index(names, name).as_py(), problem)
    return np.asarray(pc.index_in(names, pa.array(classes, pa.string())), np.int16)


def read_events(
    source: Source, path: Location, notes: dict[str, Any]
) -> Iterator[dict[str, NDArray[Any]]]:
    """Blocks of a shard. With a label column, `notes` receives the names of the classes."""
    selection = source.selection
    assert isinstance(selection, EventSelection)
    rows_before = 0
    for block in read_blocks(source, path):
        columns, arrays = [], {}
        try:
            for name in selection.features:
                columns.append(_numbers(block[name], selection))
            if selection.label:
                name = selection.label
                arrays["label"] = _labels(block[name], notes.setdefault("classes", []))
        except BadCell as cell:
            raise InputError(
                f"{source.setting}: '{path}', event {rows_before + cell.row + 1}, "
                f"column {name!r}: {cell.problem}"
            ) from None
        rows_before += len(columns[0])
        yield {"features": np.stack(columns).T, **arrays}
