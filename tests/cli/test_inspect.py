from pathlib import Path

import pandas as pd
import pytest
import uproot

from redescent.cli.main import main
from redescent.data.sources import locate


@pytest.fixture
def inspect(capsys):
    def words(path):
        main(["inspect", str(path)])
        return " ".join(capsys.readouterr().out.split())

    return words


def test_trees_with_the_same_columns_show_them_once(inspect):
    with uproot.recreate(Path("a.root")) as file:
        for name in ("nominal", "JES_up"):
            file.mktree(name, {"m_bb": "f4"}).extend({"m_bb": [1.0] * 1200})
        file.mktree("in/empty", {"n": "i4"})
    text = inspect("a.root")
    assert "nominal: 1,200 rows JES_up: 1,200 rows" in text
    assert (text.count("m_bb float"), text.count("in/empty: 0 rows")) == (1, 1)


def test_a_file_that_root_itself_wrote(inspect, sample_file):
    text = inspect(sample_file("root/uproot-HZZ.root"))
    assert "events: 2,421 rows" in text
    assert "NJet int32_t Jet_Px float[]" in text


def test_jets(inspect):
    text = inspect(locate("bundled:jets.h5"))
    assert "tracks: 20,000 × 40 rows" in text
    assert "valid bool" in text


def test_flat_tables_and_names_that_look_like_markup(inspect):
    table = pd.DataFrame({"[bold]pt[/]": [1.5, None], ":smile:\x1b": ["1", "s"]})
    table.to_csv("a.csv.gz", sep=";", decimal=",", index=False)
    assert "2 rows" in inspect("a.csv.gz")
    assert r"[bold]pt[/] number ':smile:\x1b' text" in inspect("a.csv.gz")
    Path("spare.csv").write_text("a,b,\n1,2,\n")
    assert "a number b number" in inspect("spare.csv")
    table.to_parquet("a.parquet")
    assert "[bold]pt[/] double" in inspect("a.parquet")


@pytest.mark.parametrize(
    ("name", "message"),
    [("b.root", "no file 'b.root'"), ("a.h5", "cannot be read"), ("a.xlsx", "does not tell its")],
)
def test_other_files_are_explained(inspect, name, message):
    for existing in ("a.h5", "a.xlsx"):
        Path(existing).write_text("words")
    with pytest.raises(SystemExit, match=message):
        inspect(name)
