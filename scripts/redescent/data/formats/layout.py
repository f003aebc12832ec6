"""Finds the delimiter, the names and the first row of a text table from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from redescent.data.cells import EMPTY_WORDS

DELIMITERS = ",;\t|"
# The delimiter of a table whose cells are separated by any amount of white space.
SPACES = " "
SAMPLE_LINES = 100
# A spreadsheet's #N/A or #DIV/0! is a cell.
COMMENT = r"[ \t]*#(?!N/A|[A-Z/0]+[!?])"
_SPACED_CELL = re.compile(r'(?:"[^"]*"|\S)+')
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)
_UNIT = re.compile(r"[kMGT]?eV(/c\S*)?|rad|\[[^\d\s,]*\]")
_NUMBER = re.compile(r"(?i)[-+−–]?((\d+([.,]\d+)*\.?|[.,]\d+)(e[-+−]?\d+)?|inf|nan)|true|false")

# The lines or the cells of some rows, by the number of their line.
Lines = dict[int, str]
Rows = dict[int, list[str]]


class UnclearLayout(Exception):
    """The message follows the name of the file."""


@dataclass(frozen=True)
class Layout:
    names: list[str]
    delimiter: str
    # The number of lines above the first row.
    n_above: int
    has_header: bool = True
    has_units: bool = False
    # Whether the file starts with comments. If so, no line that starts with # is a row.
    has_comments: bool = False

    def misfit(self, n_cells: int) -> str:
        """What is wrong with a row of this many cells."""
        width, line = len(self.names), self.n_above - self.has_units + (not self.has_header)
        other = f"names {width} columns" if self.has_header else f"has {width}"
        stray = "an empty cell or a space in one"
        if self.delimiter != SPACES:
            stray = f"a stray {self.delimiter!r}"
        return (
            f"has {n_cells} cells, but line {line} {other}. "
            f"Look for {stray}, or a file that was cut short. Start any title or note with #"
        )


def single_spaced(line: str) -> str:
    return " ".join(_SPACED_CELL.findall(line) if '"' in line else line.split())


def split(line: str, delimiter: str) -> list[str]:
    line = single_spaced(line) if delimiter == SPACES else line
    cells = line.split(delimiter)
    if '"' in line:
        cells = next(
            csv.reader([line.replace("\n", " ")], delimiter=delimiter, skipinitialspace=True)
        )
    return [cell.strip() for cell in cells]


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _is_word(cell: str) -> bool:
    return cell not in EMPTY_WORDS and not _is_number(cell)


def _is_units(cells: Sequence[str]) -> bool:
    """Whether a row holds units, or only underlines the names."""
    if re.fullmatch("[-=]{2,}", "".join(cells)):
        return True
    has_unit = any(_UNIT.fullmatch(cell.strip("()")) for cell in cells)
    return has_unit and not any(map(_is_number, cells))


def _ends_within_a_cell(line: str) -> bool:
    return bool(line.count('"') % 2 and re.search(r'(^|[,;\t| ])"', line))


def _sample(lines: Iterable[str]) -> tuple[Lines, Lines, str]:
    """The first lines with content, the comments among them, and the delimiters to try."""
    filled: Lines = {}
    comments: Lines = {}
    delimiters = DELIMITERS + SPACES
    last = 0
    for number, line in enumerate(lines, 1):
        if last and number < last + SAMPLE_LINES and _ends_within_a_cell(filled[last]):
            filled[last] += "\n" + line.rstrip("\n")
        elif not filled and (declared := _SEP_LINE.fullmatch(line.strip(" \n"))):
            delimiters = declared[1]
        elif re.match(COMMENT, line) and (comments or not filled):
            comments[number] = line.rstrip("\n")
        elif line.strip(DELIMITERS + " \n"):
            if len(filled) == SAMPLE_LINES:
                break
            filled[last := number] = line.rstrip("\n")
    return filled, comments, delimiters


def _usual_width(rows: Rows) -> int:
    """The number of cells in the rows that hold most of the numbers."""
    votes: Counter[int] = Counter()
    for cells in rows.values():
        votes[len(cells)] += 1 + 2 * any(map(_is_number, cells))
    return votes.most_common(1)[0][0]


def _plausibility(rows: Rows, delimiter: str, named: set[str]) -> tuple[int, ...]:
    """The right delimiter gives the expected names, even rows with numbers, and a header."""
    width = _usual_width(rows)
    fitting = [cells for cells in rows.values() if len(cells) == width]
    counts = [sum(map(_is_number, cells)) for cells in fitting]
    n_numbers = max(counts[len(counts) // 2 :])
    lower = list(rows.values())[len(rows) // 2 :]
    is_even = sum(len(cells) == width for cells in lower) >= 0.9 * len(lower)
    has_header = not counts[0] and not re.search(r"\d\.\d", " ".join(fitting[0]))
    has_header |= [*filter(None, fitting[0])][:3] == ["0", "1", "2"][:width]
    # Commas and spaces are common within cells, and the other delimiters are not.
    may_be_decimal = not any(re.search(r"\D,|,\D", ",".join(cells)) for cells in lower)
    rank = {SPACES: 0, ",": int(not may_be_decimal)}.get(delimiter, 2)
    n_named = max(
        len(named.intersection(c)) * (not n) for c, n in zip(fitting, counts, strict=True)
    )
    has_numbers = width > 1 and n_numbers > 0
    is_table = (has_numbers, has_numbers and is_even, has_header, n_numbers > 0, width > 1)
    return n_named, *is_table, rank, n_numbers, delimiter == SPACES


def _numbers_are_names(
    line: int, cells: list[str], below: Sequence[Sequence[str]], expected: Collection[str]
) -> bool:
    """Whether a first row that has a number above each column of numbers is a header."""
    is_expected = bool(expected) and {*expected} <= {*cells} and all(map(str.isdecimal, expected))
    if is_expected and not {*expected} <= {*map(str, range(len(cells)))}:
        return True
    columns = list(zip(cells, zip(*below, strict=True), strict=False))
    numbers = [(cell, column) for cell, column in columns if _is_number(cell)]
    words = [(cell, column) for cell, column in columns if _is_word(cell)]
    if (
        not all(cell.isdecimal() for cell, _ in numbers)
        or len({*cells} - {""}) < len(cells) - cells.count("")
        or any(cell in column for cell, column in words)
    ):
        return False
    values = [int(cell) for cell, _ in numbers]
    # This is the header that pandas gives to an array.
    if values == list(range(max(len(values), min(2, len(cells))))):
        return True
    counts = len(values) > 1 and sorted(values) in (
        list(range(first, first + len(values))) for first in (0, 1)
    )
    n_unlike = sum(not any(c.lstrip("-").isdecimal() for c in column) for _, column in numbers)
    is_unlike = 2 * n_unlike > len(numbers)
    is_unlike |= any(4 * len({*column}) < len(column) for _, column in words)
    if not (counts or is_unlike):
        return False
    if (counts and is_unlike) or is_expected:
        return True
    raise UnclearLayout(_may_be_either(line, cells))


def _may_be_either(line: int, cells: list[str]) -> str:
    return (
        f"line {line} has {', '.join(cells)[:60]}, which may be names or values. "
        "Start the table with a line that names the columns in words"
    )


def _header(rows: Rows, expected: Collection[str], named: set[str]) -> int | None:
    """The line that names the columns. All `rows` have the same width."""
    first, *others = rows
    lower = list(rows.values())[len(rows) // 2 :]
    numeric = [
        index
        for index, column in enumerate(zip(*lower, strict=True))
        if sum(map(_is_number, column)) > sum(map(_is_word, column))
    ]
    if not numeric:
        return first
    candidates: list[int] = []
    for line, cells in rows.items():
        if not (any(_is_word(cells[i]) or cells[i] in named for i in numeric)):
            # A title may be padded with empty cells, and those may be above all the numbers.
            if any(cells[i] for i in numeric) or all(cells):
                break
        elif not (candidates and _is_units(cells)):
            candidates.append(line)

    def merit(line: int) -> tuple[int, ...]:
        # A title has gaps, spaces or a blank line below it.
        cells = rows[line]
        n_words, n_phrases = len({*filter(_is_word, cells)}), sum(" " in cell for cell in cells)
        return len(named.intersection(cells)), n_words, line + 1 in rows, -n_phrases

    if not candidates:
        below = [rows[line] for line in others]
        return first if below and _numbers_are_names(first, rows[first], below, expected) else None
    cells = rows[line := max(candidates, key=merit)]
    n_fractions = sum(_is_number(cell) and not cell.isdecimal() for cell in cells)
    if 2 * n_fractions >= len(cells) and not named.intersection(cells):
        raise UnclearLayout(_may_be_either(line, cells))
    return line


def _without_header(rows: Rows, width: int, comments: Lines, delimiter: str) -> Layout:
    """The names are in a comment, as numpy.savetxt writes them, or else they are 0, 1, ..."""
    first = next(line for line, cells in rows.items() if len(cells) == width)
    if above := [line for line in rows if line < first]:
        header = Layout(rows[above[-1]], delimiter, above[-1], has_comments=bool(comments))
        starts = [cells[0] for cells in rows.values() if len(cells) == width]
        is_index = all(map(str.isdecimal, starts)) and len({*starts}) == len(starts)
        # R and pandas give no name to the column that numbers the rows.
        if len(header.names) == width - 1 and delimiter in " \t" and is_index:
            return Layout(["", *header.names], delimiter, above[-1], has_comments=bool(comments))
        # Any other line but a plain title may be a header that the rows do not fit.
        if len(header.names) > 1 or width == 2 or any(map(_is_number, header.names)):
            raise UnclearLayout(f"line {first} {header.misfit(width)}")
    for line in reversed([line for line in comments if line < first]):
        names = split(comments[line].lstrip().lstrip("#").lstrip(), delimiter)
        # In `#,a,b` the sign is itself a name.
        names[0] = names[0] or "#"
        if len(names) == width and all(not _is_number(n) or n.isdecimal() for n in names):
            return Layout(names, delimiter, line, has_comments=True)
    return Layout(
        [str(i) for i in range(width)], delimiter, first - 1, False, has_comments=bool(comments)
    )


def _with_header(
    names: list[str], delimiter: str, line: int, filled: Lines, has_comments: bool
) -> Layout:
    # A spreadsheet may break a name over several lines.
    line += filled.get(line, "").count("\n")
    has_units = _is_units(split(filled.get(line + 1, ""), delimiter))
    return Layout(names, delimiter, line + has_units, True, has_units, has_comments)


def find_layout(lines: Iterable[str], expected: Collection[str]) -> Layout:
    """`expected` has names that the table should have. They settle what the lines leave open."""
    filled, comments, delimiters = _sample(lines)
    if not (filled or comments):
        raise UnclearLayout("it is empty. Give a file with a row for each event")
    # Names such as 0 and 1 prove nothing, since a row of values may have them too.
    named = {name for name in expected if not name.isdecimal()}
    (top, line), *others = sorted((filled | comments).items())
    if "\0" in line:
        raise UnclearLayout("it is not text. Unpack it, or save it as CSV in UTF-8")
    for delimiter in delimiters.strip(SPACES) if named else "":
        names = split(line, delimiter)
        if (
            {*expected} <= {*names}
            and (top in filled or names[0] in named or not filled)
            and all(len(split(other, delimiter)) == len(names) for _, other in others[:1])
        ):
            return _with_header(names, delimiter, top, filled, False)

    readings = {
        delimiter: {n: split(line, delimiter) for n, line in (filled or comments).items()}
        for delimiter in delimiters
    }
    delimiter = max(readings, key=lambda d: _plausibility(readings[d], d, named))
    rows, width = readings[delimiter], _usual_width(readings[delimiter])
    fitting = {line: cells for line, cells in rows.items() if len(cells) == width}
    # A comment right above the rows names the columns, even if the first row could do so.
    is_named = len(split(comments.get(min(rows) - 1, "").lstrip("# "), delimiter)) == width > 1
    if is_named and all(map(_is_number, rows[min(rows)])):
        return _without_header(rows, width, comments, delimiter)
    if (header := _header(fitting, expected, named)) is None:
        return _without_header(rows, width, comments, delimiter)
    return _with_header(rows[header], delimiter, header, filled, bool(comments))
