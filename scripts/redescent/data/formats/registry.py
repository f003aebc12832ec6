"""The list of all file formats, and the choice of one by the name of a file."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from redescent.data.formats.base import Columns, Format, ReadRequest, TableInfo, reading
from redescent.data.formats.hdf5 import HDF5
from redescent.data.formats.parquet import PARQUET
from redescent.data.formats.root import ROOT
from redescent.data.formats.text import TEXT
from redescent.data.portal.xrootd import limit_waiting
from redescent.data.sources import Location
from redescent.errors import InputError

FORMATS = [TEXT, PARQUET, ROOT, HDF5]


def flat_formats() -> list[Format]:
    """The formats from which flat tables of events can be read."""
    return [known for known in FORMATS if known.read_blocks]


def format_of(path: Location, setting: str, formats: Sequence[Format]) -> Format:
    by_suffix = {suffix: known for known in formats for suffix in known.suffixes}
    # Files from the grid are named like this: sample.root.1
    suffix = PurePath(re.sub(r"\.\d+$", "", str(path))).suffix.lower()
    if suffix not in by_suffix:
        raise InputError(
            f"{setting}: the name of '{path}' does not tell its format. "
            f"End it with one of {', '.join(by_suffix)}."
        )
    return by_suffix[suffix]


def read_blocks(path: Location, request: ReadRequest) -> Iterator[Columns]:
    """The wanted columns of a flat table, a block of events at a time."""
    read = format_of(path, request.setting, flat_formats()).read_blocks
    assert read
    with reading(path, request.setting):
        yield from read(path, request)


def list_tables(path: Location, setting: str) -> list[TableInfo]:
    if isinstance(path, str):
        limit_waiting()
    elif not path.is_file():
        raise InputError(f"{setting}: there is no file '{path}'.")
    with reading(path, setting):
        return list(format_of(path, setting, FORMATS).list_tables(path, setting))
