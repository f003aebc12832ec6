"""HDF5 files, whose contents can be listed. data/jetset.py reads jets from them."""

from collections.abc import Iterator

from redescent.data.formats.base import Format, TableInfo
from redescent.data.sources import Location


def _list_tables(path: Location, setting: str) -> Iterator[TableInfo]:
    # Imported here, as it would slow the start of every other reader.
    import h5py

    with h5py.File(path, "r") as file:
        names: list[str] = []
        file.visit(names.append)
        for name in names:
            if isinstance(table := file[name], h5py.Dataset):
                fields = [(field, str(table.dtype[field])) for field in table.dtype.names or ()]
                yield TableInfo(
                    name, table.shape or (), tuple(fields or [("(all)", str(table.dtype))])
                )


HDF5 = Format(
    suffixes=(".h5", ".hdf5"), list_tables=_list_tables, read_blocks=None, has_trees=False
)
