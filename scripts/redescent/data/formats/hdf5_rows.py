"""Reads the rows of an HDF5 data set, whatever its compression and its kind of floats."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray


def field_types(table: h5py.Dataset) -> dict[str, np.dtype[Any]]:
    """The fields of a compound data set that NumPy can hold. Other data sets have none."""
    stored, types = table.id.get_type(), {}
    for index in range(stored.get_nmembers() if stored.get_class() == h5py.h5t.COMPOUND else 0):
        with suppress(TypeError, ValueError):
            types[stored.get_member_name(index).decode()] = stored.get_member_type(index).dtype
    return types


def _row_type(table: h5py.Dataset, fields: Iterable[str]) -> Any:
    stored, types = table.id.get_type(), field_types(table)
    sizes = [
        stored.get_member_type(i).get_size() for i in range(stored.get_nmembers() if types else 0)
    ]
    # Whole rows are read fastest, as HDF5 then converts nothing.
    if sizes == [kind.itemsize for kind in types.values()]:
        return table.dtype
    # h5py widens a half float with an exponent bias of its own, as Athena writes them, but leaves
    # it only two bytes in the row. It then overwrites its neighbour (h5py issue 1825).
    return np.dtype([(name, types[name]) for name in dict.fromkeys(fields)])


def read_rows(
    table: h5py.Dataset, start: int, n_rows: int, fields: Iterable[str] = ()
) -> NDArray[Any]:
    """Up to `n_rows` rows. Those of a compound data set have at least these `fields`."""
    settings = table.id.get_create_plist()
    filters = (settings.get_filter(index)[0] for index in range(settings.get_nfilters()))
    if not all(map(h5py.h5z.filter_avail, filters)):
        # The import gives HDF5 the filters for LZ4, Blosc, Zstandard and others.
        import hdf5plugin  # noqa: F401

    stop = min(start + n_rows, len(table))
    rows = np.zeros((stop - start, *table.shape[1:]), _row_type(table, fields))
    if rows.size:
        table.read_direct(rows, np.s_[start:stop])
    return rows
