"""Event weights, the AUC, the rejection and weight decay, against scikit-learn and PyTorch."""

import copy
import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import log_loss, roc_auc_score, roc_curve
from studies import checked_plan, trained
from torch import nn

from redescent import store
from redescent.analysis.verdicts import judge_curves
from redescent.data.samples import draw
from redescent.data.signal import signal_index
from redescent.errors import InputError
from redescent.tasks.hep.classification.metrics import auc_and_rejection, log_odds
from redescent.training.job import make_trainer

STUDY = {"task": "classification", "width": 6, "n_train": 90, "n_validation": 150, "n_test": 600}
STUDY |= {"batch_size": 32, "epochs": 10, "learning_rate": 0.02, "evaluations": 6}
EVENTS = {"kind": "events", "files": "a.csv", "label": "y", "features": ["a", "b"], "weight": "w"}
MASSES = {"kind": "events", "files": "a.csv", "target": "m", "features": ["a", "b"], "weight": "w"}


@pytest.fixture(autouse=True)
def events():
    rng = np.random.default_rng(0)
    y, (a, b, noise) = rng.integers(3, size=3000), rng.normal(size=(3, 3000))
    table = pd.DataFrame(
        {"a": a + y, "b": b, "m": a + b**2 + noise, "y": np.take(["qcd", "sig", "top"], y)}
    )
    table["w"] = np.exp(b) * 10.0**-y
    table["signed"] = table.w * rng.choice([-1, 1, 1, 1], 3000)
    table.to_csv("a.csv")
    return table


def first_run(study, dataset):
    run = checked_plan(study, dataset).jobs[0].runs[0]
    return run, draw(run.settings.sample(), 0, [*map(store.shard, run.data)])


@pytest.mark.parametrize("balanced", [True, False])
@pytest.mark.parametrize("weight", ["w", "signed"])
def test_each_class_has_its_share_of_the_weight_in_each_set(events, balanced, weight):
    _, sample = first_run(STUDY | {"balanced": balanced}, EVENTS | {"weight": weight})
    totals = events.groupby("y")[weight].sum()
    for split in sample.splits:
        shares = np.bincount(split.answers, split.weights) / len(split.answers)
        np.testing.assert_allclose(shares, 1 / 3 if balanced else totals / totals.sum(), rtol=1e-5)
        # Each event has kept its own weight, which grows as exp(b).
        own = split.answers == 0
        assert np.corrcoef(np.log(abs(split.weights[own])), split.table[own, 1])[0, 1] > 0.9999
    negative = [bool((split.weights < 0).any()) for split in sample.splits]
    assert negative == [False, *[weight == "signed"] * 2]


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("model", ["mlp", "nets:build"])
def test_training_equals_adamw_on_the_weighted_loss(task, model, workdir, monkeypatch):
    monkeypatch.syspath_prepend(workdir)
    (workdir / "nets.py").write_text(
        "from torch import nn\ndef build(width, n, m, bias):\n"
        "  return nn.Sequential(nn.Linear(n, width, bias), nn.Tanh(), nn.Linear(width, m))"
    )
    study = STUDY | {"task": task, "model": model, "weight_decay": 0.5}
    study |= {"model_args": {"bias": False}} if ":" in model else {}
    run, sample = first_run(study, EVENTS if task == "classification" else MASSES)
    ours = make_trainer(run, "cpu")
    theirs, train = copy.deepcopy(ours.network.as_module()), sample.splits[0]
    features, answers, weights = map(torch.tensor, (train.table, train.answers, train.weights))
    optimiser = torch.optim.AdamW(theirs.parameters(), lr=0.02, weight_decay=0.5)
    for epoch in range(10):
        for rows in np.split(np.random.default_rng([0, 1 + epoch]).permutation(90), [32, 64]):
            outputs = theirs(features[rows])
            if task == "regression":
                losses = (outputs[:, 0] - answers[rows]) ** 2
            else:
                losses = nn.functional.cross_entropy(outputs, answers[rows], reduction="none")
            optimiser.zero_grad()
            (losses * weights[rows]).mean().backward()
            optimiser.step()
    ours.advance(0, 30)
    torch.testing.assert_close(
        ours.network.as_module()(features), theirs(features), rtol=0, atol=1e-4
    )


def test_a_stack_of_seeds_gives_the_bits_of_single_ones():
    study, curves = STUDY | {"seeds": 3, "weight_decay": 0.5}, []
    for seeds_per_job in (1, 3):
        curves.append(trained(study | {"seeds_per_job": seeds_per_job}, EVENTS).curves)
        shutil.rmtree(store.RUNS)
    pd.testing.assert_frame_equal(*curves, check_exact=True)


def test_the_tables_have_scikit_learns_metrics_for_the_signal():
    study = STUDY | {"signal_efficiency": 0.3, "width": 64}
    run, sample = first_run(study, EVENTS)
    test, learner = sample.splits[2], make_trainer(run, "cpu")
    by_signal = {1: trained(study, EVENTS).runs.iloc[0]}
    stored = store.record(run.id).read_bytes()
    by_signal[2] = trained(study, EVENTS | {"signal": "top"}).runs.iloc[0]
    assert store.record(run.id).read_bytes() == stored
    assert [row.signal for row in by_signal.values()] == ["class sig", "class top"]

    step = round(3 * by_signal[1].early_stopped_epoch)
    assert step < 30
    for prefix, steps in (("early_stopped_", (0, step)), ("", (step, 30))):
        learner.advance(*steps)
        scores = learner.network.forward(torch.tensor(test.table)).double().softmax(0).numpy()
        for signal, row in by_signal.items():
            given = {
                "y_true": test.answers == signal,
                "y_score": scores[signal],
                "sample_weight": test.weights,
            }
            fakes, passing, _ = roc_curve(**given)
            assert row[f"{prefix}test_auc"] == pytest.approx(roc_auc_score(**given))
            assert row[f"{prefix}test_rejection"] == pytest.approx(
                1 / np.interp(0.3, passing, fakes), rel=1e-5
            )
            assert row[f"{prefix}test_loss"] == pytest.approx(
                log_loss(test.answers, scores.T, sample_weight=test.weights)
            )
    assert row.test_error == pytest.approx(
        np.average(scores.argmax(0) != test.answers, weights=test.weights)
    )
    assert row.n_test_effective == pytest.approx(600 / (1 + test.weights.var()), rel=1e-5)


def test_with_ties_and_negative_weights_the_auc_is_the_sum_over_pairs():
    rng = np.random.default_rng(0)
    is_signal, weights = rng.random(400) < 0.4, rng.normal(1, 1, 400)
    score = rng.normal(is_signal, 1).round(1)
    wins = (1 + np.sign(score[is_signal, None] - score[~is_signal])) / 2
    pairs = weights[is_signal, None] * weights[~is_signal]
    assert auc_and_rejection(score, is_signal, weights, 0.5)[0] == pytest.approx(
        np.average(wins, weights=pairs)
    )


def test_a_perfect_rejection_is_the_number_of_background_events():
    assert auc_and_rejection(np.arange(9.0), np.arange(9) > 5, np.ones(9), 0.5) == pytest.approx(
        (1, 6)
    )


def test_confident_scores_do_not_tie():
    logits = torch.tensor([[0.0, 0, 0, 1], [100, 200, -300, 0]], dtype=torch.float64)
    np.testing.assert_allclose(log_odds(logits)[1], [100, 200, -300, -1])


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        (["background", "signal"], 1),
        (["b", "s"], 1),
        (["ttbar", "Signal_m300"], 1),
        (["0", "1"], 1),
        (["0", "15", "4", "5"], 3),
        (["False", "True"], 1),
        (["no_signal", "non-signal", "design", "sig"], 3),
        (["W", "st", "single_top"], 0),
    ],
)
def test_the_signal_is_found_by_its_name(classes, expected):
    assert signal_index(classes, None, "d") == expected


@pytest.mark.parametrize(
    ("change", "dataset", "message"),
    [
        ({"w": lambda t: t.w.mask(t.index == 4)}, {}, "event 5, column 'w': the weight is empty"),
        ({"w": lambda t: t.w.mask(t.y == "top", -1)}, {}, "in all events of class top"),
        ({"w": lambda t: np.where(t.index == 0, 1e9, -1)}, {}, "d.weight: it adds up to -"),
        ({}, {"weight": "wt"}, "d.weight: 'a.csv' has no column 'wt'"),
        ({}, {"weight": "a"}, "remove it from `features`"),
        ({}, {"signal": "Sig"}, "d.signal: there is no class 'Sig'. Did you mean 'sig'"),
    ],
)
def test_a_wrong_column_is_named_before_training(events, change, dataset, message):
    events.assign(**change).to_csv("a.csv")
    with pytest.raises(InputError, match=re.escape(message)):
        checked_plan(STUDY, EVENTS | dataset)


def test_a_marker_of_missing_values_is_no_marker_of_weights(events):
    events.assign(w=np.sign(events.signed)).to_csv("a.csv")
    _, sample = first_run(STUDY, EVENTS | {"missing": -1})
    assert 0.15 < np.mean(sample.splits[2].weights < 0) < 0.35


@pytest.mark.parametrize("metric", ["test_auc", "early_stopped_test_rejection"])
def test_a_verdict_about_the_roc_curve_tests_its_error(metric, capsys):
    study = STUDY | {"width": [8, 12, 16], "epochs": 5, "evaluations": 2}
    before = trained(study, EVENTS).runs
    # As an earlier release would have stored it.
    path = store.record(before.run[0])
    record = json.loads(path.read_text())
    for row in (record["metrics"], *record["curves"]):
        for key in [key for key in row if "[" in key]:
            del row[key]
    path.write_text(json.dumps(record))
    assert not checked_plan(study, EVENTS).jobs
    assert trained(study, EVENTS).runs.test_auc.isna().tolist() == [True, False, False]

    tables = trained(study | {"metric": metric}, EVENTS)
    assert "1 stored runs of the study s will be trained again" in capsys.readouterr().err
    (main,) = (curve for curve in judge_curves([tables], 0.1) if curve.is_main)
    expected = 1 - before.test_auc if metric == "test_auc" else 1 / before[metric]
    np.testing.assert_allclose(main.judgement.curve.values.iloc[0], expected)
    assert main.row["y"] == metric
