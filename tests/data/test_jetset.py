from pathlib import Path

import h5py
import numpy as np
import pytest

from redescent.data import jetset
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
