"""The list of all file formats, and the choice of one by the name of a file."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from redescent.data.cells import BadCell, only_entries
from redescent.data.formats.base import Columns, Format, ReadRequest, TableInfo, reading, suffix_of
from redescent.data.formats.hdf5 import HDF5
from redescent.data.formats.parquet import PARQUET
from redescent.data.formats.root import ROOT
from redescent.data.formats.text import TEXT
from redescent.data.portal.xrootd import prepare_client
from redescent.data.sources import Location
from redescent.errors import InputError, UnreadableError

FORMATS = [TEXT, PARQUET, ROOT, HDF5]
TRIAL_ROWS = 1000


def format_of(path: Location, setting: str) -> Format:
    by_suffix = {suffix: known for known in FORMATS for suffix in known.suffixes}
    if suffix_of(path) not in by_suffix:
        raise InputError(
            f"{setting}: the name of '{path}' does not tell its format. "
            f"End it with one of {', '.join(by_suffix)}."
        )
    return by_suffix[suffix_of(path)]


def read_blocks(path: Location, request: ReadRequest) -> Iterator[Columns]:
    """The wanted columns of a flat table, a block of events at a time."""
    with reading(path, request.setting):
        yield from format_of(path, request.setting).read_blocks(path, request)


def list_tables(path: Location, setting: str) -> list[TableInfo]:
    if isinstance(path, str):
        prepare_client()
    with reading(path, setting):
        return list(format_of(path, setting).list_tables(path, setting))


def _first_events(path: Location, tree: str, names: Sequence[str], setting: str) -> Columns:
    """Those of the columns that can be read. The others are found by halving."""
    request = ReadRequest(setting, dict.fromkeys(names, setting), (), tree, rows=TRIAL_ROWS)
    with suppress(UnreadableError):
        return next(read_blocks(path, request), {})
    halves = (names[::2], names[1::2]) if len(names) > 1 else ()
    return {n: c for half in halves for n, c in _first_events(path, tree, half, setting).items()}


def tried(path: Location, table: TableInfo, setting: str) -> TableInfo:
    """The table, whose `values` are now the columns that give one value in its first events."""
    names = [name for name, _ in table.columns]
    names = [name for name in table.values | table.lists if names.count(name) == 1]
    if not (names and (table.lists or format_of(path, setting).has_trees)):
        return table
    # If no column can be read, the file is damaged. Reading it will say so.
    if not (block := _first_events(path, table.name, sorted(names), setting)):
        return table
    values = set()
    for name, column in block.items():
        with suppress(BadCell):
            only_entries(column)
            values.add(name)
    return replace(table, values=frozenset(values))
