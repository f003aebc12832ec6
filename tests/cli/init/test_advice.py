"""What `init` makes of columns by their values, whatever their names."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from redescent.cli.main import main

RNG = np.random.default_rng(1)
EVENT = RNG.permutation(np.arange(1200) // 6)
LABEL = EVENT % 2


def advised(table, *answer):
    table.to_csv("all.csv", index=False)
    main(["init", "all.csv", *(answer or ("--label", "y"))])
    return yaml.safe_load(Path("redescent.yaml").read_text())["datasets"]["my_data"]


def independent(**columns):
    return pd.DataFrame(RNG.normal(size=(1200, 3)), columns=[*"abc"]).assign(y=LABEL, **columns)


@pytest.mark.parametrize("name", ["ievt", "evt_idx", "event_index", "collision_id"])
def test_an_event_number_is_the_group(name):
    dataset = advised(independent(**{name: EVENT}).assign(y=[0, 1] * 600))
    assert (dataset["group"], dataset["features"]) == (name, [*"abc"])


@pytest.mark.parametrize("key", [EVENT, 7919 * EVENT % 10007, [f"x{n:x}" for n in EVENT]])
@pytest.mark.parametrize("shared", ["all features", "one feature", "the label"])
def test_a_column_that_ties_related_rows_is_the_group(key, shared):
    table, parents = independent(k=key), RNG.normal(size=(200, 3))[EVENT]
    if shared != "the label":
        table["y"] = RNG.integers(2, size=1200)
        table[[*"abc"]] = (
            parents + ([0.05] * 3 if shared == "all features" else [0, 9, 9]) * table[[*"abc"]]
        )
    dataset = advised(table)
    assert (dataset["group"], dataset["features"]) == ("k", [*"abc"])


def test_whole_numbers_of_physics_are_no_group():
    hits, adc = RNG.poisson(60 + 25 * LABEL), RNG.integers(0, 500, 1200)
    table = independent(hits=hits, adc=adc, energy=adc / 7, spread=hits + RNG.normal(size=1200))
    dataset = advised(pd.concat([table, table]))
    assert ("group" in dataset, dataset["features"]) == (False, [*table.drop(columns="y")])


@pytest.mark.parametrize(
    "weight",
    [
        np.where(LABEL, RNG.uniform(0, 0.5, 1200), RNG.uniform(0.45, 2, 1200)),
        RNG.lognormal(-7 * LABEL, 2),
        RNG.choice([-317.4, 317.4], 1200, p=[0.2, 0.8]),
        np.where(RNG.random(1200) < 0.3, 0.5, 0.11 * RNG.integers(1, 4, 1200) + LABEL),
    ],
    ids=["ranges", "scales", "signs", "samples"],
)
def test_a_weight_is_no_feature_but_strong_physics_is(weight):
    physics = {"m": RNG.normal(91 + 34 * LABEL, 7.5), "pt": RNG.lognormal(3 + 2 * LABEL, 0.6)}
    physics["charge"] = RNG.choice([-1, 1], 1200)
    table = independent(q=weight, **physics)
    assert advised(table)["features"] == [*"abc", *physics]


def test_a_marker_belongs_to_its_column():
    absent, label = RNG.random(1200) < 0.1, np.array(["s", "b"])[LABEL]
    table = independent(px=RNG.integers(-105, 105, 1200))
    table["mjj"] = np.where(absent, -99, RNG.uniform(10, 500, 1200))
    table["y"] = np.where(np.roll(absent, 1), "N/A", label)
    assert advised(table)["missing"] == {"mjj": -99, "y": "N/A"}


@pytest.mark.parametrize("marker", [-1, -1000, -999.9, 1e30])
def test_a_marker_in_the_target(marker):
    mass = np.where(np.arange(1200) % 9, RNG.normal(100, 10, 1200), marker)
    assert advised(independent(m=mass), "--target", "m")["missing"] == {"m": marker}


def test_generator_truth_is_left_out_and_the_summary_fits_a_screen(capsys):
    truth = ["LHE_Vpt", "Generator_x2", "GenMET_phi", "nGenJet", "Pileup_nTrueInt", "HTXS_Higgs_pt"]
    flat = [f"HLT_{i}" for i in range(300)] + [f"flag{i}" for i in range(300)]
    others = {name: RNG.normal(size=1200) for name in truth} | dict.fromkeys(flat, 0)
    assert advised(independent().join(pd.DataFrame(others)))["features"] == [*"abc"]
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) < 12
    assert "HLT_* (300)" in "".join(lines)
