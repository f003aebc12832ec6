import subprocess
import sys
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np
import pytest

from redescent.data import jetset
from redescent.data.sources import BUNDLED_FOLDER
from redescent.errors import InputError

NAN = float("nan")
EMPTY = (False, NAN, NAN)


@pytest.fixture
def jet_file():
    jets = [(4e4, 7), (5e4, 7), (NAN, 8), (6e4, 9), (9e4, 9)]
    tracks = [
        [EMPTY, (True, 60000, 0.5), (True, 60000, -1)],  # a hole, and a sum beyond float16
        [EMPTY, EMPTY, EMPTY],
        [(True, 1000, 0), EMPTY, EMPTY],
        [(True, 1000, float("inf")), (True, 1000, 0), EMPTY],
        [(True, 2000, 2), EMPTY, EMPTY],
    ]
    with h5py.File("jets.h5", "w") as file:
        file["jets"] = np.array(jets, [("pt_btagJes", "f4"), ("eventNumber", "i8")])
        file["tracks"] = np.array(tracks, [("valid", "?"), ("pt", "f2"), ("d0", "f2")])
    return {"kind": "jets", "files": "jets.h5", "features": ["d0", "pt"]}


@pytest.mark.parametrize("block", [1, 2, 100])
def test_valid_tracks_are_packed_and_unusable_jets_counted(shards, jet_file, block, monkeypatch):
    monkeypatch.setattr(jetset, "BLOCK_JETS", block)
    (path,) = shards(**jet_file)
    with h5py.File(path) as shard:
        expected = [[0.5, np.log(60000)], [-1, np.log(60000)], [2, np.log(2000)]]
        np.testing.assert_allclose(shard["tracks"], expected, rtol=1e-6)
        np.testing.assert_allclose(shard["target"], np.log([4e4, 9e4]), rtol=1e-6)
        assert [list(shard[name]) for name in ("n_tracks", "sum_pt", "event")] == [
            [2, 1],
            [120000, 2000],
            [7, 9],
        ]
        assert [n for key, n in shard.attrs.items() if key.startswith("jets_")] == [1, 1, 1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"features": "D0"}, "features: the tracks .* no field 'D0'. Did you mean 'd0'"),
        ({"target": "pt"}, "target: the jets .* no field 'pt'"),
    ],
)
def test_a_missing_field_is_named(shards, jet_file, change, message):
    with pytest.raises(InputError, match=message):
        shards(**jet_file | change)


def test_other_files_are_refused(shards, jet_file):
    with h5py.File("jets.h5", "a") as file:
        del file["tracks"]
    with pytest.raises(InputError, match="JetSet layout"):
        shards(**jet_file)
    Path("jets.h5").write_bytes(Path("jets.h5").read_bytes()[:900])
    with pytest.raises(InputError, match="cannot be read as HDF5"):
        shards(**jet_file)


def test_jets_in_lz4(jet_file):
    with h5py.File("jets.h5", "a") as file:
        tracks = np.repeat(file.pop("tracks")[:], 50, axis=1)
        file.create_dataset("tracks", data=tracks, **hdf5plugin.LZ4())
    # A new process, as this one has the filter from writing the file.
    script = f"""
from redescent.data import datasets, jetset, sources
(source,) = sources.resolve("d", datasets.Jets(**{jet_file})).sources
print(next(jetset.read_jets(source, "jets.h5", {{}}))["n_tracks"])"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[100  50]\n"


@pytest.mark.parametrize("order", [1, -1])
def test_half_floats_with_the_exponent_bias_of_athena(shards, order):
    half = h5py.h5t.IEEE_F32LE.copy()
    half.set_fields(15, 10, 5, 0, 10)
    half.set_size(2)
    half.set_ebias(5)
    tables = {
        "jets": np.array([(2**20, 7), (2**17, 8)], [("pt_btagJes", "f4"), ("eventNumber", "i8")]),
        "tracks": np.array([[(2**18, 1)], [(512, 1)]], [("pt", "f4"), ("valid", "u1")]),
    }
    with h5py.File("jets.h5", "w") as file:
        for name, rows in tables.items():
            first, second = rows.dtype.names
            members = [(first, half), (second, h5py.h5t.py_create(rows.dtype[second]))][::order]
            kind = h5py.h5t.create(h5py.h5t.COMPOUND, rows.itemsize - 2)
            for (field, member), offset in zip(members, (0, members[0][1].get_size()), strict=True):
                kind.insert(field.encode(), offset, member)
            table = h5py.h5d.create(
                file.id, name.encode(), kind, h5py.h5s.create_simple(rows.shape)
            )
            table.write(h5py.h5s.ALL, h5py.h5s.ALL, rows)
    with h5py.File(shards(kind="jets", files="jets.h5", features="pt")[0]) as shard:
        np.testing.assert_allclose(shard["target"], np.log([2**20, 2**17]), rtol=1e-6)
        assert (list(shard["sum_pt"]), list(shard["event"])) == ([2**18, 512], [7, 8])


@pytest.mark.parametrize(("table", "field"), [("jets", "pt_btagJes"), ("tracks", "pt")])
def test_a_pt_that_overflowed_is_refused(shards, jet_file, table, field, monkeypatch):
    monkeypatch.setattr(jetset, "BLOCK_JETS", 2)
    with h5py.File("jets.h5", "a") as file:
        rows = file[table][:]
        # An empty slot may hold anything.
        rows[field][[1, 4] if table == "tracks" else 4] = np.inf
        file[table][:] = rows
    with pytest.raises(InputError, match=f"jet 5: .*'{field}'.* has overflowed its type"):
        shards(**jet_file)


@pytest.mark.parametrize(
    ("field", "kind", "value", "message"),
    [
        ("valid", "?", True, "as if their padding were marked valid"),
        ("valid", "?", False, "no track that is marked `valid`"),
        ("valid", "f4", np.nan, "as if their padding were marked valid"),
        ("d0", "S4", b"none", "which is not one number"),
    ],
)
def test_other_types_and_other_padding_are_refused(shards, field, kind, value, message):
    with h5py.File(BUNDLED_FOLDER / "jets.h5") as file:
        jets, slots = file["jets"][:200], file["tracks"][:200]
    columns = {name: slots[name] for name in slots.dtype.names}
    columns[field] = np.full(slots.shape, value, kind)
    with h5py.File("odd.h5", "w") as file:
        file["jets"], file["tracks"] = jets, np.rec.fromarrays(columns.values(), names=[*columns])
    with pytest.raises(InputError, match=message):
        shards(kind="jets", files="odd.h5")
