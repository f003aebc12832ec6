"""Text files with a row for each event, such as CSV."""

import re
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from redescent.data.cells import BadCell, parse_numbers
from redescent.data.formats.base import Columns, Format, ReadRequest, TableInfo, require_columns
from redescent.data.formats.csv_rows import Csv
from redescent.data.sources import Location
from redescent.errors import InputError

# 2,366 may be either kind of number, but 0,366 and 2,36 can only have a decimal comma.
THOUSANDS = r"^\s*[-+−–]?[1-9]\d{0,2}(,\d{3})+\s*%?\s*$"
DECIMAL_COMMA = r"^\s*[-+−–]?\d*,\d+([eE][-+−]?\d+)?\s*%?\s*$"


def _commas_may_separate_thousands(table: Csv, first_cell: str) -> bool:
    """Reads on only until some cell has a decimal comma, which is usually in the first rows."""
    if not re.match(THOUSANDS, first_cell):
        return False
    for batch in table.batches():
        for cells in batch.columns:
            numbers = cells.filter(pc.match_substring_regex(cells, DECIMAL_COMMA))
            if pc.match_substring_regex(numbers, THOUSANDS).false_count:
                return False
    return True


def read_text_blocks(path: Location, request: ReadRequest) -> Iterator[Columns]:
    """The wanted columns as text. Decimal commas in numbers are replaced by points."""
    table = Csv.open(path, request.wanted, request.setting)
    wanted = require_columns(request.wanted, path, table.names)
    # Where each decimal mark was first seen.
    marks: dict[str, str] = {}
    n_before = 0
    for batch in table.batches():
        block = {name: pc.utf8_trim_whitespace(batch[name]) for name in wanted}
        for name in wanted:
            if table.delimiter == "," or name not in request.numbers:
                continue
            for mark in {".", ","} - marks.keys():
                if (row := pc.index(pc.match_substring(block[name], mark), True).as_py()) >= 0:
                    cell = block[name][row].as_py()[:60]
                    marks[mark] = f"{cell!r} in event {n_before + row + 1}, column {name!r}"
                    if mark == "," and _commas_may_separate_thousands(table, cell):
                        raise InputError(
                            f"{request.setting}: '{path}' has {marks[mark]}. Its comma may be a "
                            "decimal mark or a thousands separator, and no other cell shows "
                            "which. Save the numbers with decimal points and no thousands "
                            "separator."
                        )
            block[name] = pc.replace_substring(block[name], ",", ".")
        if len(marks) > 1:
            raise InputError(
                f"{request.setting}: the numbers in '{path}' have both points and commas: "
                f"{marks['.']}, and {marks[',']}. Save them with one decimal mark and no "
                "thousands separator."
            )
        n_before += len(batch)
        yield block


def _holds_numbers(cells: pa.Array, delimiter: str) -> bool:
    cells = pc.utf8_trim_whitespace(cells)
    if delimiter != ",":
        cells = pc.replace_substring(cells, ",", ".")
    try:
        parse_numbers(cells)
    except BadCell:
        return False
    return True


def _list_tables(path: Location, setting: str) -> Iterator[TableInfo]:
    table = Csv.open(path, (), setting)
    names, delimiter = table.names, table.delimiter
    n_rows, numeric = 0, set(range(len(names)))
    for batch in table.batches():
        n_rows += len(batch)
        numeric = {i for i in numeric if _holds_numbers(batch.column(i), delimiter)}
    columns = tuple((name, "number" if i in numeric else "text") for i, name in enumerate(names))
    yield TableInfo(Path(path).name, (n_rows,), columns, frozenset(names))


TEXT = Format(
    suffixes=(".csv", ".tsv", ".txt", ".dat", ".gz", ".bz2", ".xz", ".zst", ".zip"),
    list_tables=_list_tables,
    read_blocks=read_text_blocks,
    has_trees=False,
)
