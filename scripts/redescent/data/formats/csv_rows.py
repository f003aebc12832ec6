"""Streams the rows of a text table as text, and names the line at which a file is malformed."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from redescent.data.formats.decoding import NotOneTable, text_blocks
from redescent.data.formats.layout import (
    COMMENT,
    SPACES,
    Layout,
    UnclearLayout,
    find_layout,
    single_spaced,
    split,
)
from redescent.data.sources import Location
from redescent.errors import InputError

# How many lines one cell may span.
CELL_LINES = 1000


def _lines(path: Location) -> Iterator[str]:
    return (line[0] for block in text_blocks(path) for line in re.finditer(".*\n", block))


@dataclass(frozen=True)
class Csv:
    path: Location
    setting: str
    layout: Layout

    @classmethod
    def open(cls, path: Location, expected: Collection[str], setting: str) -> "Csv":
        try:
            return cls(path, setting, find_layout(_lines(path), expected))
        except UnclearLayout as problem:
            raise InputError(f"{setting}: '{path}', {problem}.") from None
        except NotOneTable as problem:
            raise InputError(f"{setting}: '{path}' {problem}.") from None

    @property
    def names(self) -> list[str]:
        return self.layout.names

    @property
    def delimiter(self) -> str:
        return self.layout.delimiter

    def _refuse_faults(self, lines: str, lines_before: int) -> None:
        rows = csv.reader(io.StringIO(lines), delimiter=self.delimiter, strict=True)
        line, problem = 1, None
        try:
            for row in rows:
                if row and len(row) != len(self.names):
                    problem = self.layout.misfit(len(row))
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
        if '"' in lines and lines.count('"') % 2:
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

    def _kept(self, match: re.Match[str]) -> str:
        """A quoted cell without the spaces around it, or what stays of a line with a #."""
        if match["cell"]:
            return match["cell"]
        is_row = len(split(match[0], self.delimiter)) == len(self.names)
        may_be_row = not self.layout.has_comments and self.delimiter != SPACES
        return match[0] if is_row and may_be_row else ""

    def _tidied(self, lines: str) -> str:
        """The lines as Arrow reads them. Comments become empty, so lines keep their numbers."""
        if self.delimiter == SPACES:
            lines = "\n".join(map(single_spaced, lines.split("\n")))
        lines, delimiter = f"\n{lines}", re.escape(self.delimiter)
        space = " " if self.delimiter == "\t" else "[ \t]"
        has_comment = "#" in lines and re.search(f"\n{COMMENT}", lines)
        if has_comment or ('"' in lines and re.search(f'"(?<={space}")', lines)):
            padding = "" if self.delimiter == SPACES else f"{space}*"
            cell = f'(?<=[\n{delimiter}]){padding}(?P<cell>"[^"]*(?:""[^"]*)*"){padding}'
            lines = re.sub(f"{cell}|(?<=\n){COMMENT}.*", self._kept, lines)
        return re.sub(f"\n[ \t{delimiter}]+(?=\n)", "\n", lines)[1:]

    def _below_header(self) -> Iterator[str]:
        n_to_skip = self.layout.n_above
        for block in text_blocks(self.path):
            *skipped, lines = block.split("\n", n_to_skip)
            n_to_skip -= len(skipped)
            yield lines

    def _blocks(self) -> Iterator[str]:
        """Tidied text, in blocks that do not end within a quoted cell."""
        held = ""
        for lines in self._below_header():
            tidy, held = self._tidied(held + lines), ""
            if '"' in tidy and tidy.count('"') % 2:
                # The row that is still open waits for the next block, unless it is far too long.
                start, n_quotes = len(tidy) - 1, 0
                for _ in range(CELL_LINES):
                    end, start = start, tidy.rfind("\n", 0, max(start, 0))
                    if (n_quotes := n_quotes + tidy.count('"', start + 1, max(end, 0))) % 2:
                        tidy, held = tidy[: start + 1], tidy[start + 1 :]
                        break
            if tidy:
                yield tidy
        if held:
            yield held

    def batches(self) -> Iterator[pa.RecordBatch]:
        """The rows that are not blank."""
        lines_before = self.layout.n_above
        for lines in self._blocks():
            table = self._parse(lines, lines_before)
            lines_before += lines.count("\n")
            for batch in table.to_batches():
                lengths = sum(pc.binary_length(c).to_numpy() for c in batch.columns)
                yield batch.filter(lengths > 0)
