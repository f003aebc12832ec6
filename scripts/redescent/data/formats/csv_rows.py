"""Streams the rows of a CSV file as text, and names the line at which a file is malformed."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from redescent.data.sources import Location
from redescent.errors import InputError

DELIMITERS = ",;\t|"
BLOCK_CHARACTERS = 2**21
# How far below a title the names are looked for, and how many lines one cell may span.
TITLE_LINES = 50
CELL_LINES = 1000


def _open(path: Location) -> io.TextIOWrapper:
    return io.TextIOWrapper(pa.input_stream(path), encoding="utf-8-sig")


def _names(line: str, expected: Collection[str]) -> tuple[list[str], str]:
    """The cells of a line, and the delimiter under which they make most sense."""
    readings = {
        delimiter: next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        for delimiter in DELIMITERS
    }
    readings = {delimiter: [n.strip() for n in names] for delimiter, names in readings.items()}
    delimiter = max(readings, key=lambda d: (len({*expected} & {*readings[d]}), len(readings[d])))
    return readings[delimiter], delimiter


@dataclass(frozen=True)
class Csv:
    path: Location
    setting: str
    names: list[str]
    delimiter: str
    header_line: int

    @classmethod
    def open(cls, path: Location, expected: Collection[str], setting: str) -> "Csv":
        with _open(path) as text:
            filled = (entry for entry in enumerate(text, 1) if entry[1].strip(DELIMITERS + " \n"))
            number, line = next(filled, (1, ""))
            names, delimiter = _names(line, expected)
            if not {*expected} & {*names}:
                start = f"{setting}: '{path}', line {number} starts with {line.strip()[:60]!r}"
                for later, other in islice(filled, TITLE_LINES):
                    if {*expected} & {*_names(other, expected)[0]}:
                        raise InputError(
                            f"{start}, but the columns are named in line {later}. "
                            "Remove the lines above that."
                        )
                if not any(names[1:]):
                    raise InputError(
                        f"{start}. Its first line must name the columns, separated by commas, "
                        "semicolons or tabs. Remove any title."
                    )
        return cls(path, setting, names, delimiter, number)

    def _refuse_faults(self, lines: str, lines_before: int) -> None:
        rows = csv.reader(io.StringIO(lines), delimiter=self.delimiter, strict=True)
        line, problem = 1, None
        try:
            for row in rows:
                if row and len(row) != len(self.names):
                    problem = (
                        f"has {len(row)} cells, but line {self.header_line} names "
                        f"{len(self.names)} columns. Look for a title above the names, a stray "
                        f"{self.delimiter!r}, or a file that was cut short"
                    )
                    break
                line = rows.line_num + 1
        except csv.Error:
            problem = "opens a quotation mark that does not close with its cell. Correct it"
        if problem:
            raise InputError(
                f"{self.setting}: '{self.path}', line {lines_before + line} {problem}."
            )

    def _parse(self, lines: str, lines_before: int) -> pa.Table:
        # Arrow would take all that follows an open quotation mark for one cell.
        if lines.count('"') % 2:
            self._refuse_faults(lines, lines_before)
        content = lines.encode()
        try:
            return pyarrow.csv.read_csv(
                pa.BufferReader(content),
                pyarrow.csv.ReadOptions(
                    column_names=self.names, use_threads=False, block_size=len(content) + 1
                ),
                # No invalid_row_handler: a Python callback in Arrow's threads can abort the exit.
                pyarrow.csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=True),
                # As text, so that no type is guessed and a bad cell can be named.
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(self.names, pa.string())),
            )
        except pa.ArrowInvalid:
            self._refuse_faults(lines, lines_before)
            raise

    def batches(self) -> Iterator[pa.RecordBatch]:
        """The rows that are not blank."""
        blank = re.compile(f"\n[ \t{self.delimiter}]+(?=\n)")
        with _open(self.path) as text:
            lines_before = len(list(islice(text, self.header_line)))
            while lines := text.read(BLOCK_CHARACTERS) + text.readline():
                for _ in range(CELL_LINES if lines.count('"') % 2 else 0):
                    lines += (line := text.readline())
                    if line.count('"') % 2 and not lines.count('"') % 2:
                        break
                table = self._parse(blank.sub("\n", f"\n{lines}\n")[1:], lines_before)
                lines_before += lines.count("\n")
                for batch in table.to_batches():
                    lengths = sum(pc.binary_length(c).to_numpy() for c in batch.columns)
                    yield batch.filter(lengths > 0)
