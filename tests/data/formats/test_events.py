import gzip
import re
from pathlib import Path

import awkward as ak
import h5py
import numpy as np
import pandas as pd
import pytest
import uproot

from redescent import store
from redescent.data import datasets
from redescent.data.portal.access import Access
from redescent.data.preparation import make_shard
from redescent.data.sources import locate, resolve
from redescent.errors import InputError

CLEAN = "id,pt,eta,y\n1,10.5,-0.25,s\n2,-99,1e-3,b\n3,7,2.5,s\n"
EXPECTED = np.array([[-0.25, 10.5], [1e-3, np.nan], [2.5, 7]], np.float32)
COLUMNS = {
    "pt": np.array([10.5, -99, 7]),
    "eta": np.float32([-0.25, 1e-3, 2.5]),
    "y": np.r_[1, 0, 1],
}


@pytest.fixture
def read(shards):
    def features_and_labels(name, content=None, **options):
        if content is not None:
            Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        given = {"features": ["eta", "pt"], "label": "y", "missing": -99, **options}
        (path,) = shards(kind="events", files=[str(name)], **given)
        with h5py.File(path) as shard:
            return shard["features"][:], [shard.attrs["classes"][i] for i in shard["label"]]

    return features_and_labels


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("clean.csv", CLEAN),
        ("Windows file.CSV", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("semicolons.csv", CLEAN.replace(",", ";")),
        ("decimal commas.csv", CLEAN.replace(",", ";").replace(".", ",")),
        ("tabs.tsv", CLEAN.replace(",", "\t")),
        ("spaces.csv", CLEAN.replace(",", " , ")),
        ("blank rows.csv", "\n" + CLEAN.replace("\n", "\n\n,,,\n")),
        ("whitespace.csv", " \n" + CLEAN.replace("\n", "\n \t\n  \n,\n") + "  "),
        ("quoted.csv", re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN)),
        ("spare columns.csv", CLEAN.replace("\n", ",,\n")),
        ("packed.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)),
    ],
)
def test_a_csv_as_people_save_it(read, name, content):
    features, labels = read(name, content)
    np.testing.assert_array_equal(features, EXPECTED)
    assert labels == ["s", "b", "s"]


@pytest.mark.parametrize("last", ["0,250;1;b;1", "1;1,5;b;1", "1;1;b;1234,567", "1;1;b;1,234e-5"])
def test_any_cell_may_show_that_commas_are_decimal_marks(read, last, monkeypatch):
    monkeypatch.setattr("redescent.data.formats.decoding.BLOCK_BYTES", 8)
    features, _ = read("a.csv", "pt;eta;y;unused\n" + "2,366;1;s;1\n" * 5 + last)
    assert features[0, 1] == np.float32(2.366)


@pytest.mark.parametrize("name", ["a.parquet", "tree: [1].root", "user.root.1", "rntuple.root"])
def test_binary_tables_in_several_blocks(read, name, monkeypatch):
    monkeypatch.setattr("redescent.data.formats.base.BLOCK_ROWS", 2)
    if name.endswith("parquet"):
        pd.DataFrame(COLUMNS).to_parquet(name)
    else:
        with uproot.recreate(Path("new.root")) as file:
            (file.mkrntuple if name.startswith("rntuple") else file.mktree)("events", COLUMNS)
        Path("new.root").rename(name)
    features, labels = read(name)
    np.testing.assert_array_equal(features, EXPECTED)
    assert labels == ["1", "0", "1"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("pt", "pT"), "features: 'a.csv' has no column 'pt'. Did you mean 'pT'?"),
        (CLEAN.replace("id", "pt"), "two columns 'pt'"),
        (CLEAN.replace("2.5", "high"), "event 3, column 'eta': 'high' is not a number"),
        (CLEAN.replace("2.5", ""), "event 3, column 'eta': the cell is empty or NaN"),
        (CLEAN.replace("2.5", "nan"), "event 3, column 'eta': the cell is empty or NaN"),
        (CLEAN.replace("2.5", "1e99"), "1e+99 is not finite in single precision"),
        (CLEAN.replace(",b", ","), "event 2, column 'y': the label is empty"),
        (CLEAN.replace("2.5", "2,5"), "line 4 has 5 cells, but line 1 names 4 columns"),
        (CLEAN[:-7], "line 4 has 2 cells, but line 1 names 4 columns"),
        (CLEAN.replace(",", ";").replace("10.5", "1,000.5"), "both points and commas"),
        ("pt\teta\ty\n954\t1\ts\n2,366\t2\tb\n", "'2,366' in event 2, column 'pt'. Its comma"),
        ("pt;eta;y\n-1,234,567;1;s\n", "thousands separator, and no other cell shows which"),
        (CLEAN.replace(",b", ',"b'), "line 3 opens a quotation mark"),
        (
            CLEAN.replace(",s", ",Higgs", 1).replace(",b", ",higgs"),
            "'higgs' and 'Higgs' look alike",
        ),
        ("", "it is empty"),
        (b"PK\x03\x04\x00\x00", "it is not text"),
    ],
)
def test_a_bad_csv_names_its_fault_and_leaves_no_shard(read, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read("a.csv", content)
    assert {path.suffix for path in store.SHARDS.iterdir()} <= {".lock"}


def test_empty_cells_pass_when_the_config_says_so(read):
    features, _ = read("a.csv", CLEAN.replace("-99", ""), missing=[float("nan")])
    np.testing.assert_array_equal(features, EXPECTED)


@pytest.fixture
def trees():
    with uproot.recreate(Path("a.root")) as file:
        file.mktree("nominal_", {**COLUMNS, "jets": ak.Array([[1.0], [], [2.0, 3.0]])})
        file.mktree("nominal_JES", {**COLUMNS, "eta": COLUMNS["eta"] + 1})
    with uproot.recreate(Path("empty.root")) as file:
        file.mktree("nominal_", {"pt": "f4"})


def test_only_the_named_tree_is_read(shards, trees):
    given = {"files": ["empty.root", "a.root"], "features": ["eta", "pt"], "missing": -99}
    (path,) = shards(kind="events", tree="nominal_", label="y", **given)
    with h5py.File(path) as shard:
        np.testing.assert_array_equal(shard["features"], EXPECTED)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "does not have exactly one tree. Choose from 'nominal_', 'nominal_JES'"),
        ({"tree": "nominal"}, "has no tree 'nominal'. Did you mean 'nominal_'"),
        ({"tree": "nominal_", "features": ["jets"]}, "is not one number per event"),
    ],
)
def test_a_wrong_tree_or_branch_is_named(read, trees, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read("a.root", **options)


def test_a_truncated_root_file_is_refused(read):
    whole = locate("bundled:st.root").read_bytes()
    with pytest.raises(InputError, match="cannot be read"):
        read("a.root", whole[:200_000], tree="CollectionTree_PFlow_", label="mcID", features="m_T")


def test_a_file_that_root_itself_wrote(read, sample_file):
    path = sample_file("root/uproot-HZZ.root")
    features, labels = read(path, features=["MET_px", "NJet"], label="NMuon")
    with uproot.open(path) as file:
        np.testing.assert_array_equal(features[:, 0], file["events/MET_px"].array(library="np"))
    assert (len(labels), set(labels)) == (2421, set("01234"))


def test_a_file_that_changes_after_planning_makes_no_shard():
    Path("a.csv").write_text(CLEAN)
    dataset = datasets.Events(files="a.csv", features="pt", label="y")
    (source,) = resolve("sample", dataset).sources
    Path("a.csv").write_text(CLEAN + "4,1,1,b\n")
    with pytest.raises(InputError, match="has changed since the workflow started"):
        make_shard(source, Access())
    assert not store.shard(source.id).exists()


def test_a_file_given_twice_is_refused(shards):
    for name in ("a.csv", "copy.csv"):
        Path(name).write_text(CLEAN)
    with pytest.raises(InputError, match="same content"):
        shards(kind="events", features="pt", classes={"s": "a.csv", "b": "copy.csv"})


def test_categories_in_parquet(read):
    table = pd.DataFrame(COLUMNS).astype({"pt": "category", "y": "category"})
    table.assign(flavour=pd.Categorical(["e", "mu", "e"]), raw=b"x").to_parquet("a.parquet")
    np.testing.assert_array_equal(read("a.parquet")[0], EXPECTED)
    for name, problem in (("flavour", "'e' is not a number"), ("raw", "binary is not one number")):
        with pytest.raises(InputError, match=f"column '{name}': {problem}"):
            read("a.parquet", features=name)


@pytest.mark.parametrize("size", [1, 9, 20])
def test_blocks_of_text_split_no_cell_and_keep_count_of_lines(read, monkeypatch, size):
    monkeypatch.setattr("redescent.data.formats.decoding.BLOCK_BYTES", size)
    content = CLEAN.replace("\n1,", '\n"one\n""1""\n",').replace("\n3,", "\n \n3,")
    np.testing.assert_array_equal(read("a.csv", content)[0], EXPECTED)
    with pytest.raises(InputError, match="line 8 has 2 cells"):
        read("b.csv", content + "4,5\n")


@pytest.mark.parametrize("name", ["a.csv.gz", "a.parquet", "rntuple.root"])
@pytest.mark.parametrize("share", [0.5, 0.9])
def test_other_truncated_files_are_refused(read, name, share):
    table = pd.DataFrame(np.random.default_rng(0).random((5000, 2)), columns=["pt", "eta"])
    table["y"] = table.index % 2
    if name.endswith("root"):
        with uproot.recreate(Path(name)) as file:
            file.mkrntuple("events", {key: table[key].to_numpy() for key in table})
    else:
        (table.to_csv if name.endswith("gz") else table.to_parquet)(name)
    whole = Path(name).read_bytes()
    with pytest.raises(InputError, match=f"'{name}' cannot be read"):
        read(name, whole[: int(share * len(whole))])
