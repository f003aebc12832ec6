"""The list of all file formats, and the choice of one by the name of a file."""

from collections.abc import Iterator

from redescent.data.formats.base import Columns, Format, ReadRequest, TableInfo, reading, suffix_of
from redescent.data.formats.hdf5 import HDF5
from redescent.data.formats.parquet import PARQUET
from redescent.data.formats.root import ROOT
from redescent.data.formats.text import TEXT
from redescent.data.portal.xrootd import prepare_client
from redescent.data.sources import Location
from redescent.errors import InputError

FORMATS = [TEXT, PARQUET, ROOT, HDF5]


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
