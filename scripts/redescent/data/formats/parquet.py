"""Parquet files."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow.parquet

from redescent.data.formats import base
from redescent.data.formats.base import Columns, Format, ReadRequest, TableInfo, require_columns
from redescent.data.sources import Location


def _read_blocks(path: Location, request: ReadRequest) -> Iterator[Columns]:
    with pyarrow.parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
        wanted = require_columns(request.wanted, path, file.schema_arrow.names)
        for batch in file.iter_batches(base.BLOCK_ROWS, columns=wanted, use_threads=False):
            yield {name: batch[name] for name in wanted}


def _list_tables(path: Location, setting: str) -> Iterator[TableInfo]:
    with pyarrow.parquet.ParquetFile(path) as file:
        columns = tuple((field.name, str(field.type)) for field in file.schema_arrow)
        yield TableInfo(Path(path).name, (file.metadata.num_rows,), columns)


PARQUET = Format(
    suffixes=(".parquet", ".pq"),
    list_tables=_list_tables,
    read_blocks=_read_blocks,
    has_trees=False,
)
