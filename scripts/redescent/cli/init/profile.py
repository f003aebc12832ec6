"""One pass over a user's files: what each column is like, and a sample of the events."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from redescent.data import cells
from redescent.data.formats.base import Columns, ReadRequest, TableInfo, choose_tree
from redescent.data.formats.registry import format_of, list_tables, read_blocks
from redescent.data.leaks import Values
from redescent.data.markers import is_no_label
from redescent.data.screening import rows_per_class
from redescent.errors import InputError, UnreadableError

# What errors call the files, as the command line does.
SETTING = "FILE"
# So many events show whether a column can be read.
TRIAL_ROWS = 1000
NOT_SCALAR = "not one number per event"


@dataclass
class Column:
    """What is known of a column so far. `low` and `high` are finite."""

    low: float = np.inf
    high: float = -np.inf
    n_rows: int = 0
    n_repeats: int = 0
    counts_up: bool = True
    not_finite: set[str] = field(default_factory=set)

    def add(self, values: cells.Doubles) -> None:
        rounded = cells.singles(values)
        is_finite = np.isfinite(rounded)
        self.not_finite.update(map(str, np.unique(rounded[~is_finite]).tolist()))
        self.low = rounded[is_finite].min(initial=self.low)
        self.high = rounded[is_finite].max(initial=self.high)
        self.n_rows += len(values)
        self.n_repeats += int(np.sum(values[1:] == values[:-1]))
        self.counts_up &= bool(
            np.all(values[1:] > values[:-1]) and np.all(values == values.round())
        )

    @property
    def is_constant(self) -> bool:
        return len(self.not_finite) + (self.low <= self.high) + (self.low < self.high) < 2


def _first_events(path: Path, tree: str, names: Sequence[str]) -> Columns:
    """Those of the columns that can be read. The others are found by halving."""
    request = ReadRequest(SETTING, dict.fromkeys(names, SETTING), (), tree, rows=TRIAL_ROWS)
    with suppress(UnreadableError):
        return next(read_blocks(path, request), {})
    halves = (names[::2], names[1::2]) if len(names) > 1 else ()
    return {n: c for half in halves for n, c in _first_events(path, tree, half).items()}


def _tried(path: Path, table: TableInfo) -> TableInfo:
    """The table, whose `values` are now the columns that give one value in its first events."""
    names = [name for name, _ in table.columns]
    names = [name for name in table.values | table.lists if names.count(name) == 1]
    if not (names and (table.lists or format_of(path, SETTING).has_trees)):
        return table
    # If no column can be read, the file is damaged. Reading it will say so.
    if not (block := _first_events(path, table.name, sorted(names))):
        return table
    values = set()
    for name, column in block.items():
        with suppress(cells.BadCell):
            cells.only_entries(column)
            values.add(name)
    return replace(table, values=frozenset(values))


def _table(path: Path, tree: str | None) -> TableInfo:
    has_trees = format_of(path, SETTING).has_trees
    tables = {table.name: table for table in list_tables(path, SETTING)}
    table = tables[choose_tree(path, list(tables), tree, "--tree") if has_trees else path.name]
    return _tried(path, table)


def _unusable(tables: dict[Path, TableInfo]) -> dict[str, str | None]:
    """Every column, with the reason if it cannot be read as one value in each event."""
    reasons: dict[str, str | None] = {n: None for t in tables.values() for n, _ in t.columns}
    for path, table in tables.items():
        counts = Counter(name for name, _ in table.columns)
        for name, _ in table.columns:
            if not name or counts[name] > 1:
                reasons[name] = "no name of its own"
            elif name not in table.values:
                reasons[name] = NOT_SCALAR
        reasons |= dict.fromkeys(reasons.keys() - counts.keys(), f"not in {str(path)!r}")
    return reasons


def _text_reason(column: pa.Array, first: cells.BadCell, path: Path, n_before: int) -> str:
    if pa.types.is_nested(column.type):
        return NOT_SCALAR
    row = first.row
    if cells.is_text(column):
        # A column with text keeps its decimal commas, so the first bad cell may be a number.
        try:
            cells.parse_numbers(pc.replace_substring(column, ",", "."))
        except cells.BadCell as cell:
            row = cell.row
    cell_text = str(column[row].as_py())[:40]
    return f"text, such as {cell_text!r} in event {n_before + row + 1} of {str(path)!r}"


class Profile:
    """`files` has a list for each class, or one list in all with a `label` or a `target`."""

    def __init__(
        self,
        files: Sequence[Sequence[Path]],
        label: str | None,
        target: str | None,
        tree: str | None,
    ) -> None:
        self.label, self.target = label, target
        tables = {path: _table(path, tree) for paths in files for path in paths}
        reasons = _unusable({path: table for path, table in tables.items() if table.shape[0]})
        self.left_out = {name: reason for name, reason in reasons.items() if reason}
        self.columns = {n: Column() for n, reason in reasons.items() if not reason and n != label}
        if target:
            # An entry of a list, such as Jet_pt[0], is not among the columns of a table.
            self.columns.setdefault(target, Column())
        self.labels: list[str] = []
        self.counts: Counter[int] = Counter()
        self.sample: dict[str, Values] = {}
        # Columns of text, which may name the events.
        self._texts: dict[str, pa.Array] = {}
        self.classes, self._random_keys = np.arange(0), np.zeros(0)
        self._rng = np.random.default_rng(0)
        for number, paths in enumerate(files):
            for path in paths:
                if tables[path].shape[0]:
                    self._read(path, tables[path], number, tree)

    @property
    def no_labels(self) -> list[str]:
        """Labels such as NA. Their events are left out."""
        return [*filter(is_no_label, self.labels)]

    @property
    def coded_texts(self) -> dict[str, Values]:
        """The sample of each text column that has no empty cell, with a number for each text."""
        return {
            name: np.asarray(pc.rank(texts, tiebreaker="dense"), float)
            for name, texts in self._texts.items()
            if not pc.any(pc.is_in(texts, cells.EMPTY_CELLS)).as_py()
        }

    def _read(self, path: Path, table: TableInfo, number: int, tree: str | None) -> None:
        wanted = dict.fromkeys([*self.columns, *self._texts], SETTING)
        wanted |= {n: key for n, key in ((self.label, "--label"), (self.target, "--target")) if n}
        numbers = {name for name, kind in table.columns if kind == "number"} & self.columns.keys()
        n_before = 0
        if not wanted:
            return
        for block in read_blocks(path, ReadRequest(SETTING, wanted, numbers, tree)):
            classes = np.full(len(next(iter(block.values()))), number)
            values, texts = {}, {}
            for name, column in block.items():
                try:
                    if name == self.label:
                        classes[:] = cells.labels(column, self.labels)
                    elif name in self.columns or name == self.target:
                        values[name] = cells.doubles(column)
                except cells.BadCell as cell:
                    if name in (self.label, self.target):
                        place = f"'{path}', event {n_before + cell.row + 1}, column {name!r}"
                        raise InputError(f"{wanted[name]}: {place}: {cell.problem}") from None
                    self.left_out[name] = _text_reason(column, cell, path, n_before)
                    del self.columns[name]
                    if not self.counts and not pa.types.is_nested(column.type):
                        self._texts[name] = pa.array([], pa.string())
                if name in self._texts:
                    texts[name] = cells.texts(column)
            self._add(values, texts, classes)
            n_before += len(classes)

    def _add(self, values: dict[str, cells.Doubles], texts: Columns, classes: Values) -> None:
        unlabelled = [self.labels.index(label) for label in self.no_labels]
        self.counts.update(classes[~np.isin(classes, unlabelled)].tolist())
        self.classes = np.r_[self.classes, classes]
        self._random_keys = np.r_[self._random_keys, self._rng.random(len(classes))]
        # Each class keeps the events with the lowest random keys, which makes a fair sample.
        order = np.lexsort((self._random_keys, self.classes))
        rank = np.arange(len(order)) - np.searchsorted(self.classes[order], self.classes[order])
        kept = order[rank < rows_per_class(max(1, len(self.counts)))]
        kept = kept[~np.isin(self.classes[kept], unlabelled)]
        self.classes, self._random_keys = self.classes[kept], self._random_keys[kept]
        for name, column in self.columns.items():
            column.add(values[name])
            self.sample[name] = np.r_[self.sample.get(name, ()), values[name]][kept]
        for name, sample in self._texts.items():
            self._texts[name] = pa.concat_arrays([sample, texts[name]]).take(kept)
