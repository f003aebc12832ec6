"""Lists the tables in a file, with their columns and sizes."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import h5py
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from redescent.data import flat
from redescent.data.cells import BadCell, parse_numbers
from redescent.data.portal.xrootd import limit_waiting
from redescent.data.text import Csv
from redescent.errors import InputError
from redescent.sources import Location

SETTING = "FILE"
FORMATS = {**flat.FORMATS, ".h5": "hdf5", ".hdf5": "hdf5"}

Columns = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Table:
    name: str
    shape: tuple[int, ...]
    columns: Columns


def _root(path: Location) -> Iterator[Table]:
    with flat.open_root(path) as file:
        for name in file.keys(filter_classname=flat.TREE_CLASSES, cycle=False):
            tree = file[name]
            yield Table(name, (tree.num_entries,), tuple(tree.typenames().items()))


def _hdf5(path: Location) -> Iterator[Table]:
    with h5py.File(path, "r") as file:
        names: list[str] = []
        file.visit(names.append)
        for name in names:
            if isinstance(table := file[name], h5py.Dataset):
                fields = [(field, str(table.dtype[field])) for field in table.dtype.names or ()]
                yield Table(name, table.shape or (), tuple(fields or [("(all)", str(table.dtype))]))


def _parquet(path: Location) -> Iterator[Table]:
    with pyarrow.parquet.ParquetFile(path) as file:
        columns = tuple((field.name, str(field.type)) for field in file.schema_arrow)
        yield Table(Path(path).name, (file.metadata.num_rows,), columns)


def _holds_numbers(cells: pa.Array, delimiter: str) -> bool:
    cells = pc.utf8_trim_whitespace(cells)
    if delimiter != ",":
        cells = pc.replace_substring(cells, ",", ".")
    try:
        parse_numbers(cells)
    except BadCell:
        return False
    return True


def _csv(path: Location) -> Iterator[Table]:
    table = Csv.open(path, (), SETTING)
    names, delimiter = table.names, table.delimiter
    n_rows, numeric = 0, set(range(len(names)))
    for batch in table.batches():
        n_rows += len(batch)
        numeric = {i for i in numeric if _holds_numbers(batch.column(i), delimiter)}
    columns = tuple((name, "number" if i in numeric else "text") for i, name in enumerate(names))
    yield Table(Path(path).name, (n_rows,), columns)


def inventory(path: Location) -> list[Table]:
    if isinstance(path, str):
        limit_waiting()
    elif not path.is_file():
        raise InputError(f"{SETTING}: there is no file '{path}'.")
    listers = {"root": _root, "hdf5": _hdf5, "parquet": _parquet, "csv": _csv}
    with flat.reading(path, SETTING):
        return list(listers[flat.format_of(path, SETTING, FORMATS)](path))
