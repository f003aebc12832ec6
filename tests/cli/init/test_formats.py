from pathlib import Path

import awkward as ak
import h5py
import numpy as np
import pandas as pd
import pytest
import uproot
import yaml

from redescent.cli.main import main

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(300, 2)), columns=["a", "b"]).assign(y=[0, 1] * 150)
COLUMNS = {name: column.to_numpy() for name, column in TABLE.items()}


@pytest.fixture
def init(shards):
    def dataset(*arguments):
        """The data set that `init` proposes, once its shards have been made."""
        main(["init", *arguments])
        given = yaml.safe_load(Path("redescent.yaml").read_text())["datasets"]["my_data"]
        shards(**given)
        return given

    return dataset


def test_a_table_without_a_header(init):
    np.savetxt("d.dat", TABLE)
    assert init("d.dat", "--label", "2")["features"] == ["0", "1"]


def test_classes_are_named_after_their_containers(init):
    TABLE[:100].to_csv("text.csv.xz", index=False)
    Path("parts.parquet").mkdir()
    TABLE[100:200].to_parquet("parts.parquet/0.parquet", index=False)
    with h5py.File("columns.h5", "w") as file:
        file.update({name: column[200:] for name, column in COLUMNS.items()})
    dataset = init("text.csv.xz", "parts.parquet", "columns.h5")
    assert list(dataset["classes"]) == ["text", "parts", "columns"]
    assert dataset["features"] == ["a", "b", "y"]


@pytest.mark.parametrize("name", ["d.parquet", "d.root"])
@pytest.mark.parametrize("answer", ["--label y", "--target lead", "--target Jet_pt[1]"])
def test_lists_and_records(init, name, answer):
    counts = RNG.poisson(2, 300)
    jets = ak.unflatten(RNG.exponential(30, counts.sum()), counts)
    columns = {"y": COLUMNS["y"], "lead": ak.firsts(jets), "Jet_pt": jets}
    columns |= {"MET": ak.unflatten(COLUMNS["a"], 1), "met": ak.zip({"pt": COLUMNS["b"]})}
    if name == "d.parquet":
        ak.to_parquet(ak.Array(columns), name)
    else:
        with uproot.recreate(Path(name)) as file:
            file.mkrntuple("t", ak.Array(columns))
    offered = init(name, *answer.split())["features"]
    assert offered == [n for n in ("y", "lead", "MET", "met.pt") if n not in answer.split()]


def test_branches_that_are_duplicated_or_unreadable_are_left_out(init, capsys):
    spare = {"twin_1": COLUMNS["a"], "twin_2": COLUMNS["b"], "broken": np.arange(300) % 3 / 2}
    with uproot.recreate(path := Path("d.root"), compression=uproot.ZLIB(1)) as file:
        file.mktree("t", COLUMNS | spare)
    with uproot.open(path) as file:
        start = int(file["t/broken"].member("fBasketSeek")[0])
        end = start + int(file["t/broken"].member("fBasketBytes")[0])
    content = path.read_bytes().replace(b"twin_2", b"twin_1")
    path.write_bytes(content[: end - 20] + bytes(20) + content[end:])
    main(["inspect", "d.root"])
    assert capsys.readouterr().out.count("twin_1") == 2
    assert init("d.root", "--label", "y")["features"] == ["a", "b"]
