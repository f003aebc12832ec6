from pathlib import Path

import h5py
import hdf5plugin
import numpy as np
import pandas as pd
import pytest

from redescent.errors import InputError

TABLE = np.array(
    [(10.5, -0.25, (1, 2), "é".encode()), (3, 2, (3, 4), b"b"), (7, 2.5, (5, 6), b"b")],
    [("pt", ">f8"), ("eta", "f2"), ("pair", "i4", 2), ("y", "S4")],
)
VALUES = [[10.5, -0.25], [3, 2], [7, 2.5]]


@pytest.mark.parametrize("tree", ["/", "records", "/in/columns"])
def test_flat_hdf5(features, tree, monkeypatch):
    monkeypatch.setattr("redescent.data.formats.base.BLOCK_ROWS", 2)
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("records", data=TABLE, **hdf5plugin.LZ4())
        for group in (file, file.create_group("in/columns")):
            group.update({name: TABLE[name] for name in TABLE.dtype.names})
            group.update(version=2, edges=np.arange(9), lost=h5py.SoftLink("/nowhere"))
    assert features("a.h5", ["pt", "eta"], tree=tree, cut="y == 'é' or pt < 9") == VALUES
    assert features("a.h5", "pair[1]", tree=tree) == [[2], [4], [6]]
    with pytest.raises(InputError, match="Choose from '/', 'in/columns', 'records'"):
        features("a.h5", "pt")


def test_hdf5_with_lists_and_text_of_any_length(features):
    with h5py.File("a.h5", "w") as file:
        file["y"] = ["signal", "b", "b"]
        hits = file.create_dataset("hits", (3,), h5py.vlen_dtype("f4"))
        hits[0], hits[2] = [1, 2], [3]
    assert features("a.h5", "hits[0]", cut="y != 'x'") == [[1], [None], [3]]


def test_frames_of_pandas(features):
    with h5py.File("a.h5", "w") as file:
        frame = file.create_group("df")
        frame.attrs.update(pandas_type=b"frame", nblocks=2)
        frame.update(axis0=np.array([b"pt", b"eta", b"y"]), axis1=np.arange(3))
        frame.update(block0_items=np.array([b"pt", b"eta"]), block0_values=VALUES)
        frame.update(block1_items=np.array([b"y"]), block1_values=[[0], [1], [0]])
    assert features("a.h5", ["pt", "eta"]) == VALUES
    with h5py.File("b.h5", "w") as file:
        file["df/table"] = TABLE
        file["df"].attrs["pandas_type"] = b"frame_table"
    with pytest.raises(InputError, match="Save the frame with to_parquet"):
        features("b.h5", "pt")


def test_a_folder_of_parquet_parts(features):
    Path("d/_temporary").mkdir(parents=True)
    with pytest.raises(InputError, match="holds no Parquet files"):
        features("d", "pt")
    Path("d/_SUCCESS").touch()
    for name, pt in (("part-1", 2), ("part-0", 1), ("_temporary/part-2", 3)):
        pd.DataFrame({"pt": [pt], "y": 0}).to_parquet(f"d/{name}.parquet")
    assert features("d", "pt") == [[1], [2]]
