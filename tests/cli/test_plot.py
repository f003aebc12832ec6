"""`redescent plot`, on the reference tables."""

import re

import pandas as pd
import pytest
from pypdf import PdfReader

from redescent import bundle
from redescent.cli.main import main
from redescent.notebook import plot, read_tables

DEMO = bundle.REFERENCE / "demo" / "tables"
SHALLOW, DEEP, GAUGE = (
    str(DEMO / name) for name in ("mlp_shallow", "mlp_deep", "gauge_3x3_invariant")
)


def drawn(*arguments):
    main(["plot", *arguments, "--out", "a.pdf", "--csv", "a.csv"])
    return PdfReader("a.pdf").pages[0], pd.read_csv("a.csv")


def test_two_studies_in_a_journals_column_with_their_numbers():
    labels = ["--labels", "=3 layers", "_deep, $L = 16$", "--ylabel", r"Cost in \$"]
    page, numbers = drawn(
        SHALLOW, DEEP, "--y", "test_error", "--x", "n_params", "--style", "atlas", *labels
    )
    assert float(page.mediabox.width) == pytest.approx(8.6 / 2.54 * 72)
    for words in ("=3 layers", "_deep", "Cost in $", "not ATLAS"):
        assert words in " ".join(page.extract_text().split())
    assert "Heros" in str(page["/Resources"]["/Font"]["/F1"].get_object())
    assert set(numbers.label) == {"'=3 layers", "_deep, $L = 16$"}
    runs = pd.read_csv(f"{SHALLOW}/runs.csv").query("status == 'ok'")
    expected = runs.groupby("n_params").test_error.agg(["median", "min", "max", "count"])
    found = numbers[numbers.study == "mlp_shallow"].set_index("n_params")
    assert found[["median", "low", "high", "seeds"]].to_numpy() == pytest.approx(
        expected.to_numpy()
    )
    assert set(found.seeds + found.failed) == {10}


def test_the_numbers_are_those_that_are_drawn():
    where = {"coupling": "critical", "width": 8}
    figure, numbers = plot(
        read_tables(GAUGE), x="step", y=["relative_error", "infidelity"], where=where
    )
    assert numbers.label.unique()[[0, -1]].tolist() == [
        "gradient descent, relative energy error",
        "SR, infidelity",
    ]
    for line, (_, points) in zip(figure.axes[0].lines, numbers.groupby("line"), strict=True):
        assert line.get_xydata() == pytest.approx(points[["step", "median"]].to_numpy())


def test_any_setting_that_is_a_number_is_an_axis():
    _, numbers = drawn(
        GAUGE, "--x", "coupling", "--where", "width=64", "optimizer=sr", "--size", "9x5"
    )
    assert numbers.coupling.round(2).tolist() == [0.5, 0.76, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--y", "infidelty"], "Did you mean 'infidelity'"),
        (["--x", "epoch"], "--x: these runs have no axis 'epoch'"),
        (["--x", "step"], "there would be 36 lines"),
        (["--where", "width=7"], "--where: no run has"),
        (["--where", "wdth=8"], "Did you mean 'width'"),
        (["--labels", "one"], "one for each of the 6 lines"),
        (["--title", r"$\nosuch$"], "--title: the mathematics"),
        (["--style", "ATLAZ"], "Did you mean 'ATLAS'"),
        (["--size", "900x2"], "centimetres from 4 to 60"),
        (["--csv", f"{GAUGE}/runs.csv"], "holds your events or tables"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(SystemExit, match=re.escape(message)):
        main(["plot", GAUGE, *arguments, "--out", "a.pdf"])
