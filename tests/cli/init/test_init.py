import json
import math
import re
from pathlib import Path

import awkward as ak
import jsonschema
import numpy as np
import pandas as pd
import pytest
import uproot
import yaml

from redescent.cli.main import main
from redescent.data.checks import check
from redescent.data.preparation import make_shard
from redescent.planning.planner import make_plan
from redescent.tasks.hep.cost import mlp_size

CONFIG = Path("redescent.yaml")


def events(n, shift=0.0):
    values = np.random.default_rng(n).normal(shift, 1, (n, 2))
    return pd.DataFrame(values, columns=["pt", "eta"])


@pytest.fixture
def init(bundled_config):
    def written(*arguments):
        """The data set and the study, once all that comes before training has passed."""
        main(["init", *map(str, arguments)])
        config = yaml.safe_load(CONFIG.read_text(encoding="utf-8"))
        schema = re.match(r"# yaml-language-server: \$schema=(.*)", CONFIG.read_text())[1]
        jsonschema.Draft7Validator(json.loads(Path(schema).read_text())).validate(config)
        plan = make_plan({**bundled_config, **config})
        for spec in plan.shards.values():
            make_shard(spec.source, spec.access)
        check(plan.check.demands)
        return config["datasets"]["my_data"], [job.settings for job in plan.jobs]

    return written


def reason(name):
    return re.search(rf"# Left out \((.*)\):.* {name}\b", CONFIG.read_text())[1]


def test_the_higgs_challenge_gets_its_thirty_features(init, sample_file, bundled_config):
    dataset, points = init(*(sample_file(f"higgsml/{n}.csv") for n in ("signal", "background")))
    assert dataset["features"] == bundled_config["datasets"]["higgsml"]["features"]
    assert (list(dataset["classes"]), "group" in dataset) == (["signal", "background"], False)
    assert dataset["weight"] == "Weight"
    table = pd.read_csv(sample_file("higgsml/signal.csv"))
    assert dataset["missing"] == {name: -999 for name in table if (table[name] == -999).any()}
    narrow, wide = (mlp_size(p, 30, 2).n_params / p.n_train for p in (points[0], points[-1]))
    assert narrow < 0.25 < 50 < wide


def test_each_suspect_is_left_out_with_its_reason(init):
    for name, n in (("s", 200), ("b", 300)):
        table = events(n).assign(
            n_jets=events(n + 1).pt.round(), mcWeight=events(n).pt, BDTG=events(n).pt
        )
        table = table.assign(isSignal=n, runNumber=7, beam=13, k=np.arange(n), tag=n + table.pt)
        table = table.assign(dirty=["1.5"] * (n - 1) + ["high"], **{f"only_{name}": table.pt})
        table.loc[3, "pt"], table.loc[5, "eta"] = -99, math.nan
        table.to_csv(f"{name}.csv")
    dataset, _ = init("s.csv", "b.csv")
    assert dataset["features"] == ["pt", "eta", "n_jets"]
    assert str(dataset["missing"]) == "{'pt': -99, 'eta': nan}"
    expected = {
        "mcWeight": "looks like a weight",
        "BDTG": "looks like a score",
        "isSignal": "looks like a label",
        "runNumber": "looks like an identifier",
        "beam": "constant",
        "k": "counts the rows",
        "tag": "alone gives the label away",
        "dirty": "text, such as 'high' in event 200 of 's.csv'",
        "only_s": "not in 'b.csv'",
    }
    assert {name: reason(name) for name in expected} == expected


def test_odd_names_stay_text(init):
    names = ["no", "1e3", "a: b", "#x", "p\nsuite: demo", "η, φ", "{0}", "null", "\u2028'\""]
    files = ["no [1].csv", "é: #1.csv"]
    for file, n in zip(files, (40, 41), strict=True):
        table = pd.DataFrame(np.random.default_rng(n).normal(size=(n, 9)), columns=names)
        table.assign(**{"flat\ndevice: cuda": 1}).to_parquet(file.replace("csv", "pq"))
    dataset, points = init(*(file.replace("csv", "pq") for file in files))
    assert dataset["features"] == names
    assert dataset["classes"] == {"no [1]": ["no [1].pq"], "é: #1": ["é: #1.pq"]}
    assert list(yaml.safe_load(CONFIG.read_text())) == ["suite", "datasets", "suites"]
    assert points[0].n_train == 26


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["weight_pileup", "mcWeight", "totalWeight"], "totalWeight"),
        (["weight_pileup", "weight_mc"], "weight_mc"),
        (["weight_pileup", "scaleFactor_ELE", "weight_up"], None),
    ],
)
def test_only_an_events_whole_weight_is_proposed(init, capsys, names, expected):
    table = events(900).assign(y=[*"ab"] * 450, **dict.fromkeys(names, 1 + events(901).pt / 2))
    table.to_csv("all.csv", index=False)
    dataset, _ = init("all.csv", "--label", "y")
    assert (dataset.get("weight"), dataset["features"]) == (expected, ["pt", "eta"])
    assert (f"weighted by {expected}" in capsys.readouterr().out) == bool(expected)


def test_the_weights_of_atlas_open_data_are_left_out(init):
    names = ["XSection", "scaleFactor_PILEUP", "kfac", "filteff", "NNoutput", "MC_pt"]
    table = events(300).assign(y=[*"ab"] * 150, **dict.fromkeys(names, events(301).pt))
    table.to_csv("all.csv", index=False)
    assert init("all.csv", "--label", "y")[0]["features"] == ["pt", "eta"]


@pytest.mark.parametrize("numbers", [np.arange(900) // 4, np.arange(900) % 225])
def test_a_label_column_in_a_spreadsheet_with_several_rows_an_event(init, numbers):
    table = events(900).assign(y=[*"abc"] * 300, eventNumber=numbers)
    table.to_csv("part1.csv", sep=";", decimal=",", index=False)
    dataset, points = init("part*.csv", "--label", "y")
    expected = {"files": ["part*.csv"], "label": "y", "group": "eventNumber"}
    assert dataset == {"kind": "events", "features": ["pt", "eta"], **expected}
    assert points[0].n_train == 300


@pytest.mark.parametrize("kind", ["mktree", "mkrntuple"])
def test_a_target_in_a_root_file(init, kind):
    table = events(400)
    jets = ak.zip({"pt": ak.Array([[1.0, 2.0], []] * 200)})
    columns = {"lep": ak.zip(dict(table)), "jet": jets, "hits": jets.pt}
    columns["mass"] = np.where(np.arange(400) < 40, -999, table.pt + events(401).pt[:400])
    with uproot.recreate(Path("a.root")) as file:
        for name in ("nominal", "varied"):
            getattr(file, kind)(name, columns)
    dataset, points = init("a.root", "--target", "mass", "--tree", "nominal")
    assert {"lep_pt", "lep_eta"} <= {name.replace(".", "_") for name in dataset["features"]}
    assert not [name for name in dataset["features"] if name.startswith("jet")]
    assert reason("hits") == "not one number per event"
    assert (dataset["missing"], points[0].task, points[0].n_train) == (
        {"mass": -999},
        "regression",
        120,
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.csv", "give one for each class"),
        ("a.csv ./a.csv", "given twice"),
        ("a.csv lost.csv", "there is no file 'lost.csv'"),
        ("a.csv few.csv", "'few' is too small: it has 3 events. A first study needs 40"),
        ("a.csv bare.csv", "the files share no column"),
        ("a.csv copied.csv", "'copied' is too small: it has 5 different events"),
        ("a.csv --label Pt", "--label: 'a.csv' has no column 'Pt'. Did you mean 'pt'"),
        ("a.csv --label one", "every event has the label '1'"),
        ("a.csv --target one", "'one' does not vary"),
    ],
)
def test_a_mistake_is_explained_and_writes_nothing(arguments, message):
    table = events(50).assign(one=1)
    pd.concat([events(5).assign(one=1)] * 20).to_csv("copied.csv", index=False)
    table.to_csv("a.csv", index=False)
    table[:3].to_csv("few.csv", index=False)
    table.to_csv("bare.csv", index=False, header=False)
    with pytest.raises(SystemExit, match=re.escape(message)):
        main(["init", *arguments.split()])
    assert not list(Path().glob("redescent*"))


def test_a_config_is_never_overwritten():
    CONFIG.write_text("mine")
    with pytest.raises(SystemExit, match="is there already"):
        main(["init", "a.csv", "b.csv"])
    assert CONFIG.read_text() == "mine"
