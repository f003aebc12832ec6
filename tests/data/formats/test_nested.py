import re
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import uproot

from redescent.data.formats.root import _dotted
from redescent.errors import InputError

JET_PT = ak.Array([[50.0, 20.0], [], [30.0], [80.0, np.nan, 5.0]])
COLUMNS = {
    "y": np.r_[0, 1, 0, 1],
    "Jet_pt": JET_PT,
    "Jet": ak.zip({"PT": JET_PT}),
    "MET": ak.Array([[1.0], [2.0], [], [4.0]]),
    "met": ak.zip({"pt": [5.0, 6.0, 7.0, 8.0], "phi": [0.5] * 4}),
    "pair": np.arange(8.0).reshape(4, 2),
    "grid": np.ones((4, 2, 2)),
}


@pytest.fixture(params=["TTree", "RNTuple", "Parquet"])
def file(request, monkeypatch):
    monkeypatch.setattr("redescent.data.formats.base.BLOCK_ROWS", 3)
    if request.param == "Parquet":
        ak.to_parquet(ak.Array(COLUMNS), "a.parquet")
        return "a.parquet"
    with uproot.recreate(Path("a.root")) as written:
        if request.param == "TTree":
            written.mktree("t", COLUMNS, field_name=lambda outer, inner: f"{outer}.{inner}")
        else:
            written.mkrntuple("t", ak.Array(COLUMNS))
    return "a.root"


def test_fields_and_entries(features, file):
    assert features(file, ["met.pt", "Jet_pt[0]", "Jet.PT[2]", "MET", "pair[1]", "pair[2]"]) == [
        [5, 50, None, 1, 1, None],
        [6, None, None, 2, 3, None],
        [7, 30, None, None, 5, None],
        [8, 80, 5, 4, 7, None],
    ]


@pytest.mark.parametrize(
    ("cut", "kept"),
    [("Jet_pt[0] > 40", [5, 8]), ("not Jet.PT[0] > 40", [7]), ("missing(Jet_pt[0])", [6])],
)
def test_an_entry_in_a_cut(features, file, cut, kept):
    assert features(file, "met.pt", cut=cut) == [[value] for value in kept]


def test_an_event_without_the_entry_has_no_target(features, file):
    assert features(file, "met.pt", label=None, target="Jet_pt[0]") == [[5], [7], [8]]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Jet_pt", "event 1, column 'Jet_pt': a list of 2 is not one number per event. Add [0]"),
        ("Jet_pt[1]", "event 4, column 'Jet_pt[1]': the cell is empty or NaN"),
        ("met.pt[0]", "is not a list. Remove [0]"),
        ("grid[0]", "is not one number per event, nor a list of them"),
        ("met.PT", "no column 'met.PT'. Did you mean 'met.pt'"),
        ("jet_pt[0]", "no column 'jet_pt'. Did you mean 'Jet_pt'"),
    ],
)
def test_a_wrong_name_is_explained(features, file, name, message):
    with pytest.raises(InputError, match=re.escape(message)):
        features(file, name)


def test_text_that_a_list_lacks_passes_no_comparison(features):
    table = {"x": [1, 2, 3, 4], "y": [0] * 4, "kind": [["e"], [], ["mu", "e"], None]}
    ak.to_parquet(ak.Array(table), "a.parquet")
    assert features("a.parquet", "x", cut="kind[0] != 'e'") == [[3]]


@pytest.mark.parametrize(
    ("key", "name"),
    [
        ("Jet/Jet.PT", "Jet.PT"),
        ("met/pt", "met.pt"),
        ("met./met.pt", "met.pt"),
        ("evt/P3/P3.Px", "evt.P3.Px"),
        ("a/a.b/a.b.c", "a.b.c"),
    ],
)
def test_the_members_of_split_objects_are_named_with_dots(key, name):
    assert _dotted(key) == name
