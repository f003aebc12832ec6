"""`predict` and `export`."""

import shutil
import sys
from pathlib import Path

import h5py
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import uproot
from made_up import FLAVOUR, write_jets
from sklearn.metrics import log_loss
from studies import trained

from redescent import store
from redescent.cli.main import main
from redescent.data.splits import allot, populations
from redescent.specs.runs import Run
from redescent.store.records import read_record
from redescent.tasks.registry import TASKS

TABLES = "results/demo/tables/s"
STUDY = {"task": "classification", "width": [3, 24], "seeds": 2, "seeds_per_job": 2, "epochs": 40}
STUDY |= {
    "n_train": 60,
    "n_validation": 100,
    "n_test": 100,
    "learning_rate": 0.02,
    "evaluations": 12,
}
COLUMNS = {
    "kind": "events",
    "files": "a.csv",
    "features": ["a", "b"],
    "missing": [np.nan, {"b": -99}],
}
EVENTS, MASSES = COLUMNS | {"label": "y"}, COLUMNS | {"target": "m"}
ONE = {"width": 4, "seeds": 1, "epochs": 3}
NETS = """
from torch import nn

def normed(width, n, m):
    hidden = nn.Linear(n, width), nn.BatchNorm1d(width), nn.Dropout()
    return nn.Sequential(*hidden, nn.Linear(width, m))
"""


@pytest.fixture(autouse=True)
def events(workdir, monkeypatch):
    monkeypatch.syspath_prepend(workdir)
    Path("nets.py").write_text(NETS)
    rng = np.random.default_rng(0)
    y, (a, b, noise) = rng.integers(2, size=900), rng.normal(size=(3, 900))
    table = pd.DataFrame(
        {"a": 1e4 + 50 * (a + y), "b": b, "y": np.take(["=b", "s"], y), "m": 90 + 9 * (a + noise)}
    )
    table.loc[::7, "b"], table.loc[::11, "a"] = -99, np.nan
    table.to_csv("a.csv")
    return table


def predict(*arguments):
    main(["predict", TABLES, *(arguments or ["a.csv"]), "--out", "out.parquet"])
    return pd.read_parquet("out.parquet")


def validation_rows(run_id):
    """Their numbers in the shard, which holds every row of these files."""
    identity = read_record(run_id).identity
    settings = TASKS[identity["settings"]["task"]].settings(**identity["settings"])
    classes = populations([*map(store.shard, Run(settings, 0, identity["data"]).data)])
    allotted = allot(settings.sample(), classes)
    return np.concatenate([c.split(sizes, np.random.default_rng())[1] for c, sizes in allotted])


@pytest.mark.parametrize("keep_weights", [False, True])
def test_the_scores_are_those_of_the_lowest_validation_loss(events, keep_weights, capsys):
    curves = trained(STUDY, EVENTS, keep_weights=keep_weights).curves
    best = curves.loc[curves.validation_loss.idxmin()]
    assert best.epoch < 40
    assert curves.test_loss.idxmin() != best.name
    records = {path: path.read_bytes() for path in store.RUNS.glob("*/run.json")}
    scores, rows = predict(), validation_rows(best.run)
    assert list(scores) == ["score_=b", "score_s"]
    assert log_loss(events.y[rows], scores.iloc[rows]) == pytest.approx(
        best.validation_loss, rel=1e-6
    )
    assert ("trained again" in capsys.readouterr().err) == (not keep_weights)

    shutil.rmtree(store.SHARDS)
    pd.testing.assert_frame_equal(predict(), scores)
    assert "trained again" not in capsys.readouterr().err
    assert records == {path: path.read_bytes() for path in records}

    other = curves[curves.run != best.run].iloc[-1].run
    found = log_loss(events.y[rows], predict("a.csv", "--run", other).iloc[rows])
    assert found == pytest.approx(curves.validation_loss[curves.run == other].min(), rel=1e-6)


def test_every_row_of_every_format_is_scored_in_its_order_from_any_folder(
    events, monkeypatch, workdir
):
    trained(STUDY | ONE, EVENTS | {"cut": "m > 80"})
    expected, new = predict(), events[["b", "a"]]
    assert len(expected) == len(events)
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    new[:200].to_csv("1.csv", sep=";", decimal=",")
    new[:0].to_csv("2.csv")
    new[200:500].to_parquet("3.parquet")
    with uproot.recreate("4.root") as file:
        file["events"] = {name: column.to_numpy() for name, column in new[500:700].items()}
    with h5py.File("5.h5", "w") as file:
        file["events"] = new[700:].to_records(index=False)
    monkeypatch.setattr("redescent.data.formats.base.BLOCK_ROWS", 64)
    for out in ("new/out.csv", "new/out.root"):
        main(["predict", str(workdir / TABLES), "?.*", "--out", out])
    pd.testing.assert_frame_equal(pd.read_csv("new/out.csv"), expected)
    np.testing.assert_allclose(
        uproot.open("new/out.root:scores")["score_s"].array(), expected.score_s, atol=1e-6
    )


def test_a_prediction_has_the_unit_of_the_target(events):
    trained(STUDY | {"task": "regression", "n_train": 500, "width": 8, "seeds": 1}, MASSES)
    # The noise alone leaves 9, and guessing 12.7.
    assert 8.5 < np.sqrt(np.mean((predict().prediction - events.m) ** 2)) < 11.5


def jet_inputs(features):
    with h5py.File("jets.h5") as file:
        slots = file["tracks"][:]
    return {
        "tracks": np.stack([slots[name] for name in features], -1, dtype="f4"),
        "mask": slots["valid"],
    }


@pytest.mark.parametrize("pooling", ["sum", "mean"])
def test_jets_are_scored_as_in_training_and_those_without_tracks_get_nan(pooling):
    jets = write_jets(n_jets=1500)
    dataset = {
        "kind": "jets",
        "files": "jets.h5",
        "label": FLAVOUR,
        "cut": f"{FLAVOUR} % 5 == 0 and {FLAVOUR} < 9",
    }
    curves = trained(STUDY | ONE | {"heads": 2, "pooling": pooling}, dataset).curves
    scores = predict("jets.h5")
    assert list(scores.score_5.isna()) == list(jets.n_tracks == 0)
    rows = jets.query("n_tracks > 0 and flavour in (0, 5)").index[validation_rows(curves.run[0])]
    assert log_loss(jets.flavour[rows], scores.loc[rows]) == pytest.approx(
        curves.validation_loss.min(), rel=1e-5
    )


@pytest.mark.slow
@pytest.mark.parametrize("case", ["own network", "jets"])
def test_onnxruntime_agrees_with_predict(events, case):
    if case == "jets":
        write_jets(n_jets=1500)
        dataset = {"kind": "jets", "files": "jets.h5", "features": ["pt", "d0"]}
        trained(STUDY | ONE | {"task": "regression", "heads": 2}, dataset)
        file, inputs = "jets.h5", jet_inputs(dataset["features"])
    else:
        trained(STUDY | ONE | {"model": "nets:normed"}, EVENTS)
        file, inputs = "a.csv", {"features": events[["a", "b"]].to_numpy("f4")}
    main(["export", TABLES, "--out", "net.onnx"])
    session, expected = onnxruntime.InferenceSession("net.onnx"), predict(file).to_numpy()
    for rows in (slice(None), slice(1)):
        (found,) = session.run(None, {name: values[rows] for name, values in inputs.items()})
        np.testing.assert_allclose(found, expected[rows], rtol=1e-5)
    assert sys.prefix.encode() not in Path("net.onnx").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["results/demo", "a.csv", "--out", "o.csv"], f"Did you mean '{TABLES}'"),
        ([TABLES, "new.csv", "--out", "a.csv"], "holds your events"),
        ([TABLES, "new.csv", "--out", "new.csv"], "holds your events"),
        ([TABLES, "a.csv", "--out", f"{TABLES}/runs.csv"], "or tables, which would be lost"),
        ([TABLES, "a.csv", "--out", "o.txt"], "with .csv or .parquet or .root"),
        ([TABLES, "a.csv", "--out", "a.csv/o.csv"], "cannot be written"),
        ([TABLES, "new.csv", "--out", "o.csv"], "'new.csv' has no column 'b'"),
        ([TABLES, "a.csv", "--out", "o.csv", "--run", "12"], "has no run '12'"),
    ],
)
def test_a_mistake_stops_before_any_training_and_loses_nothing(events, arguments, message):
    trained(STUDY | ONE, EVENTS)
    events[["a"]].to_csv("new.csv")
    files = {path: path.read_bytes() for path in Path().glob("*.csv")}
    with pytest.raises(SystemExit, match=message):
        main(["predict", *arguments])
    assert files == {path: path.read_bytes() for path in Path().glob("*.csv")}
    assert not [*store.RUNS.glob("*/*.npz")]


@pytest.mark.parametrize(
    ("study", "dataset", "message"),
    [
        (STUDY | ONE | {"balanced": [True, False]}, EVENTS, "cannot be compared"),
        ({"task": "random_features", "width": 2}, None, "has no network for events"),
    ],
)
def test_a_study_without_one_best_network_says_so(study, dataset, message):
    trained(study, dataset)
    with pytest.raises(SystemExit, match=message):
        predict()
