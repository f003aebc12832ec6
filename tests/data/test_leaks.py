import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chatterjeexi

from redescent.data.checks import check
from redescent.data.leaks import LIMIT, disagreement
from redescent.data.preparation import make_shard
from redescent.errors import InputError
from redescent.planning.planner import make_plan

RNG = np.random.default_rng(0)
LABELS, NOISE, OTHER = np.repeat([0, 1], 1000), *RNG.normal(size=(2, 2000))
THREE = np.arange(2000) % 3


@pytest.mark.parametrize(
    ("feature", "answer"),
    [
        (LABELS[940:1060], LABELS[940:1060]),
        (np.arange(2000), LABELS),
        (2 * RNG.integers(0, 25, 2000) + LABELS, LABELS),
        (np.where(LABELS, np.nan, NOISE), LABELS),
        (np.where(LABELS, 0.01, NOISE), LABELS),
        (np.where(THREE == 1, 9, NOISE), THREE),
        (NOISE[:200], NOISE[:200]),
        (NOISE, np.cos(3 * NOISE)),
        (np.exp(NOISE + 0.005 * OTHER), NOISE),
    ],
    ids=["copy", "serial", "ids", "absent", "weight", "one class", "target", "folded", "blurred"],
)
def test_a_leak_is_found(feature, answer):
    assert disagreement(feature, answer) <= LIMIT


@pytest.mark.parametrize(
    ("counts", "distance"),
    [
        ((5, 5), 9),
        ((30, 30), 9),
        ((100, 100), 3),
        ((2000, 2000), 4),
        ((3, 2000), 9),
        ((60, 2000), 4),
    ],
)
def test_strong_features_small_samples_and_rare_classes_raise_no_alarm(counts, distance):
    labels, rng = np.repeat([0, 1], counts), np.random.default_rng(0)
    assert min(disagreement(rng.normal(distance * labels), labels) for _ in range(50)) > LIMIT


def test_other_honest_features_raise_no_alarm():
    assert disagreement(np.ones(2000), LABELS) > 0.9
    assert disagreement(np.where(LABELS * (NOISE > -1), np.nan, OTHER), LABELS) > LIMIT
    assert disagreement(NOISE + 0.05 * OTHER, NOISE) > LIMIT
    assert disagreement(NOISE, np.where(np.arange(2000) == 7, 1.0, 0)) > LIMIT
    events = np.arange(2000) // 25
    assert disagreement(NOISE[events], LABELS, events) > 0.5


@pytest.mark.parametrize("answer", [LABELS, OTHER])
def test_the_measure_is_chatterjees(answer):
    feature = NOISE + 2 * answer
    expected = 1 - chatterjeexi(feature, answer).statistic
    assert disagreement(feature, answer) == pytest.approx(expected, abs=2e-3)


@pytest.fixture
def checked(bundled_config):
    def first_run(dataset, task="classification", **study):
        study = {"task": task, "dataset": "d", "width": 2, "n_train": 64, "n_test": 400, **study}
        plan = make_plan(
            {**bundled_config, "datasets": {"d": dataset}, "suites": {"demo": {"s": study}}}
        )
        for spec in plan.shards.values():
            make_shard(spec.source, spec.access)
        check(plan.check.demands)
        return plan.tables["s"].runs[0], plan.check.id

    return first_run


def test_the_simulation_passes_but_for_its_mcid(checked, bundled_config):
    dataset = bundled_config["datasets"]["simulated_events8"]
    dataset["features"] = [*dataset["features"], "mcID"]
    message = "datasets.d.features: 'mcID' alone gives the label away"
    with pytest.raises(InputError, match=rf"{message}.*`allow_leaks: \['mcID'\]`"):
        checked(dataset)
    first, second = (checked({**dataset, "allow_leaks": n}) for n in ("mcID", ["mcID", "m_T"]))
    assert [a == b for a, b in zip(first, second, strict=True)] == [True, False]


def test_only_the_weights_of_the_higgs_challenge_leak(checked, bundled_config, sample_file):
    features = [*bundled_config["datasets"]["higgsml"]["features"], "Weight", "KaggleWeight"]
    classes = {name: str(sample_file(f"higgsml/{name}.csv")) for name in ("signal", "background")}
    with pytest.raises(InputError, match="each of 'Weight', 'KaggleWeight' alone"):
        checked({"kind": "events", "classes": classes, "features": features, "missing": -999})


def test_a_target_leaks_and_groups_run_short(checked):
    pd.DataFrame({"a": OTHER, "b": NOISE, "m": NOISE**2, "run": THREE}).to_csv("a.csv")
    dataset = {"kind": "events", "files": "a.csv", "target": "m", "features": ["a", "b"]}
    with pytest.raises(InputError, match="features: 'b' alone gives the target away"):
        checked(dataset, "regression")
    with pytest.raises(InputError, match=re.escape("600 that share a `group` with held-out ones")):
        checked({**dataset, "features": "a", "group": "run"}, "regression")
