"""Parquet files."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from redescent.data.formats.base import Columns, Format, ReadRequest, TableInfo
from redescent.data.formats.nested import Choice, Leaf, choose, describe, leaves_of
from redescent.data.sources import Location


def _is_flat(kind: pa.DataType) -> bool:
    return not pa.types.is_nested(getattr(kind, "storage_type", kind))


def _leaves(fields: Iterable[pa.Field]) -> Iterator[Leaf]:
    for field in fields:
        if _is_flat(field.type):
            yield Leaf(field.name, field.name, (), str(field.type), 0)
            continue
        # Imported only for lists and records, as it takes longer than reading a small file.
        import awkward as ak

        try:
            form = ak.from_arrow(pa.nulls(0, field.type)).layout.form
        except (NotImplementedError, TypeError, ValueError):
            yield Leaf(field.name, field.name, (), str(field.type), None)
        else:
            yield from leaves_of(form, field.name, field.name)


def _column(stored: pa.Array, choice: Choice) -> pa.Array:
    if _is_flat(stored.type):
        return getattr(stored, "storage", stored)
    import awkward as ak

    return choice.take(ak.from_arrow(stored))


def _read_blocks(path: Location, request: ReadRequest) -> Iterator[Columns]:
    with pyarrow.parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
        fields = list(file.schema_arrow)
        if {field.name for field in fields if _is_flat(field.type)} >= request.wanted.keys():
            fields = [field for field in fields if field.name in request.wanted]
        choices = choose(request.wanted, path, list(_leaves(fields)))
        keys = list(dict.fromkeys(choice.leaf.key for choice in choices.values()))
        for batch in file.iter_batches(request.block_rows, columns=keys, use_threads=False):
            yield {name: _column(batch[c.leaf.key], c) for name, c in choices.items()}


def _list_tables(path: Location, setting: str) -> Iterator[TableInfo]:
    with pyarrow.parquet.ParquetFile(path) as file:
        yield describe(Path(path).name, (file.metadata.num_rows,), _leaves(file.schema_arrow))


PARQUET = Format(
    suffixes=(".parquet", ".pq"),
    list_tables=_list_tables,
    read_blocks=_read_blocks,
    has_trees=False,
)
