"""`redescent descent`: the test for a peak on anyone's table."""

import csv
import math
import sys
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from redescent.analysis.descent import descent
from redescent.cli.printing import show, show_table
from redescent.data.cells import BadCell, parse_numbers
from redescent.data.formats.base import ReadRequest, reading
from redescent.data.formats.csv_rows import Csv
from redescent.data.formats.text import read_text_blocks
from redescent.errors import InputError

SETTING = "TABLE"


def _read(path: Path, numbers: Sequence[str], words: Sequence[str]) -> pd.DataFrame:
    if not path.is_file():
        raise InputError(f"{SETTING}: there is no file '{path}'.")
    parts, rows_before = [], 0
    with reading(path, SETTING):
        names = Csv.open(path, numbers, SETTING).names
        wanted = dict.fromkeys([*numbers, *words, *{"status"}.intersection(names)], SETTING)
        for block in read_text_blocks(path, ReadRequest(SETTING, wanted, numbers)):
            for name in numbers:
                try:
                    block[name] = parse_numbers(block[name])
                except BadCell as cell:
                    place = f"'{path}', row {rows_before + cell.row + 1}, column {name!r}"
                    raise InputError(f"{SETTING}: {place}: {cell.problem}") from None
            parts.append(pd.DataFrame({name: cells.to_pandas() for name, cells in block.items()}))
            rows_before += len(parts[-1])
    if not rows_before:
        raise InputError(f"{SETTING}: '{path}' has no rows.")
    return pd.concat(parts, ignore_index=True)


def _as_text(cell: str) -> str:
    """Quotes a group's name that starts like a formula, which a spreadsheet would run."""
    is_number = not math.isnan(pd.to_numeric(cell, errors="coerce"))
    return f"'{cell}" if cell.startswith(tuple("=+-@\t\r")) and not is_number else cell


def print_verdicts(
    path: Path, x: str, y: str, seed: str, by: Sequence[str], minimum_effect: float, as_csv: bool
) -> None:
    if len({x, y, seed, *by}) < 3 + len(by):
        raise InputError("--x, --y, --seed and --by must name different columns.")
    if not 0 < minimum_effect < math.inf:
        raise InputError("--minimum-effect must be positive, as in 0.1 for 10%.")
    table = _read(path, [x, y], [seed, *by])
    for name, absent in ((x, ~(table[x].abs() < math.inf)), (seed, table[seed] == "")):
        if absent.any():
            raise InputError(f"{SETTING}: '{path}', row {absent.argmax() + 1} has no {name!r}.")
    # The first seeds choose the candidate, and 10 must not come before 2.
    if (numbered := pd.to_numeric(table[seed], errors="coerce")).notna().all():
        table[seed] = numbered
    found = descent(table, x, y, seed, by, minimum_effect)

    def cells(digits: int) -> list[list[str]]:
        def text(value: object) -> str:
            if not isinstance(value, float):
                return str(value)
            return "" if math.isnan(value) else f"{value:.{15 if value.is_integer() else digits}g}"

        return [list(map(text, row)) for row in found.itertuples(index=False)]

    if as_csv:
        rows = (map(_as_text, row) for row in (list(found.columns), *cells(12)))
        csv.writer(sys.stdout, lineterminator="\n").writerows(rows)
    else:
        show_table([name.replace("_", " ") for name in found.columns], cells(4), n_left=len(by) + 1)
        show(
            f"\nA height is the ratio of a peak to its higher valley. "
            f"A peak counts from a height of {1 + minimum_effect:g}."
        )
