import io
import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

from redescent.cli.main import main

CURVES = {"=peaked": [1, 3, 2, 1.5], "falling": [4, 3, 2, 1]}


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    rows = [
        (model, width, seed, loss * rng.normal(1, 0.02))
        for model, curve in CURVES.items()
        for width, loss in zip((4, 16, 64, 1024), curve, strict=True)
        for seed in range(12)
    ]
    return pd.DataFrame(rows, columns=["model", "width", "seed", "test_loss"])


@pytest.fixture
def verdicts(capsys):
    def run(*options):
        main(["descent", "t.csv", "--by", "model", "--format", "csv", *options])
        return pd.read_csv(io.StringIO(capsys.readouterr().out)).set_index("model").sort_index()

    return run


def test_a_row_for_each_group_however_the_file_was_saved(table, verdicts, capsys):
    table.to_csv("t.csv", index=False)
    clean = verdicts()
    assert clean.verdict.to_dict() == {"'=peaked": "peak", "falling": "no_peak"}
    assert list(clean.iloc[0][["valley_before", "peak_at", "valley_after"]]) == [4, 16, 1024]
    assert clean.height_low.iloc[0] < 2 < clean.height_high.iloc[0] < 2.1
    assert list(verdicts("--minimum-effect", "1.5").verdict) == ["no_peak"] * 2

    shuffled = table.sample(frac=1, random_state=0)
    shuffled.to_csv("t.csv", sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n")
    pd.testing.assert_frame_equal(verdicts(), clean)
    main(["descent", "t.csv", "--by", "model"])
    assert " no_peak " in capsys.readouterr().out


def test_failed_runs_are_missing_and_counted(table, verdicts):
    failed = (table.model == "falling") & (table.width == 16)
    table.assign(status=np.where(failed, "collapsed", "ok")).to_csv("t.csv")
    assert list(verdicts().loc["falling", ["verdict", "missing"]]) == ["inconclusive", 12]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("1,0,1\n1,0,2", [], "2 rows have seed 0 and width 1. Name the columns"),
        ("1,0,1\n2,0,high", [], "row 2, column 'test_loss': 'high' is not a number"),
        ("1,0,1\n,0,1", [], "row 2 has no 'width'"),
        ("1,0,-1", [], "negative values.* with --reference"),
        ("1,0,1", ["--y", "test_los"], "Did you mean 'test_loss'"),
        ("1,0,1", ["--by", "seed"], "different columns"),
        ("", [], "has no rows"),
    ],
)
def test_a_wrong_table_is_explained(rows, options, message):
    Path("t.csv").write_text(f"width,seed,test_loss\n{rows}\n")
    with pytest.raises(SystemExit, match=message):
        main(["descent", "t.csv", *options])


def test_notes_and_reasons_stay_out_of_the_table(table, capsys):
    table.assign(val_acc=1 - table.test_loss / 10).to_csv("t.csv", index=False)
    command = ["descent", "t.csv", "--y", "val_acc"]
    main([*command, "--by", "model", "--format", "csv"])
    out, err = capsys.readouterr()
    assert pd.read_csv(io.StringIO(out)).reason[0].startswith("The curve peaks at width 16, where")
    assert "so 1 - val_acc is tested" in err

    main([*command, "--by", "model"])
    assert "\nmodel falling: From width 4 to 1,024, a peak" in capsys.readouterr().out
    main([*command, "--where", "model == '=peaked'"])
    out = capsys.readouterr().out
    assert re.search(r"^peak at +16$", out, re.MULTILINE)
    assert "\nThe curve peaks at width 16" in out
    assert "so 1 - val_acc is tested" in out
    assert max(map(len, out.splitlines())) <= 100


def test_seeds_need_not_be_shared_between_widths(table, verdicts):
    table.to_csv("t.csv", index=False)
    shared = verdicts()
    table.assign(seed=table.index[::-1]).to_csv("t.csv", index=False)
    pd.testing.assert_frame_equal(verdicts(), shared)


def test_an_open_verdict_says_what_would_decide_it(table, verdicts):
    table[table.seed < 2].to_csv("t.csv", index=False)
    assert verdicts().reason["falling"].startswith("The test needs at least 3 seeds with a value")
    table.assign(test_loss=1 / table.test_loss).to_csv("t.csv", index=False)
    found = verdicts().loc["falling"]
    assert (found.verdict, "with wider networks" in found.reason) == ("rising", True)


def test_the_plot_marks_the_peak_and_keeps_users_words(table, verdicts):
    table.replace("falling", r"$\frac{ 5$").to_csv("t.csv", index=False)
    verdicts("--plot", "new folder/curves.pdf")
    text = PdfReader("new folder/curves.pdf").pages[0].extract_text()
    for words in ("model =peaked: peak", "peak at 16", r"model $\frac{ 5$: no peak"):
        assert words in text
    assert text.count("valley") == 2
    wrong = {"t.csv": "end the name", "t.csv/a.png": "cannot be written"}
    for name, message in (wrong | {f"{'a' * 300}.png": "name too long"}).items():
        with pytest.raises(SystemExit, match=message):
            verdicts("--plot", name)


@pytest.mark.parametrize("reference", ["-20", "-2e1", "-20."])
def test_a_negative_reference_is_no_option(table, verdicts, reference):
    table.assign(energy=table.test_loss - 20).to_csv("t.csv", index=False)
    found = verdicts("--y", "energy", "--reference", reference)
    np.testing.assert_allclose(found.height, verdicts().height)


def test_a_reader_that_leaves_early_causes_no_traceback(table):
    table.to_csv("t.csv", index=False)
    command = "redescent descent t.csv --by model --format csv | true"
    assert not subprocess.run(command, shell=True, capture_output=True, check=True).stderr
