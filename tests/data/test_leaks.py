import re

import h5py
import numpy as np
import pandas as pd
import pytest

from redescent import store
from redescent.data.copies import copies_in
from redescent.data.leaks import Sample, joint_leak, lone_leaks
from redescent.data.sources import BUNDLED_FOLDER
from redescent.errors import InputError

RNG = np.random.default_rng(0)
LABELS, NOISE, OTHER = np.repeat([0, 1], 1000), *RNG.normal(size=(2, 2000))
THREE, COUNTS, BYSTANDERS = np.arange(2000) % 3, RNG.poisson(40, 2000), RNG.normal(size=(9, 2000))


def sample(answer, *features, groups=None):
    groups = np.arange(len(answer)) if groups is None else groups
    return Sample(np.stack(features, axis=1).astype(np.float32), answer, groups)


def passes(*arguments, **options):
    tested = sample(*arguments, **options)
    return not lone_leaks(tested) and not joint_leak(tested)


@pytest.mark.parametrize(
    ("feature", "answer"),
    [
        (LABELS[940:1060], LABELS[940:1060]),
        (np.arange(2000), LABELS),
        (2 * RNG.integers(0, 25, 2000) + LABELS, LABELS),
        (np.where(LABELS, np.nan, NOISE), LABELS),
        (np.where(LABELS, 0.01, NOISE), LABELS),
        (np.where(THREE == 1, 9, NOISE), THREE),
        (NOISE[:300], NOISE[:300]),
        (NOISE, np.cos(3 * NOISE)),
        (np.exp(NOISE + 0.005 * OTHER), NOISE),
    ],
    ids=["copy", "serial", "ids", "absent", "weight", "one class", "target", "folded", "blurred"],
)
def test_a_feature_that_leaks_alone_is_found(feature, answer):
    assert lone_leaks(sample(answer, OTHER[: len(answer)], feature)) == [1]


@pytest.mark.parametrize(
    ("features", "answer"),
    [
        ([COUNTS, COUNTS + LABELS], LABELS),
        ([COUNTS, COUNTS + THREE], THREE),
        ([100 * NOISE, OTHER, LABELS - 100 * NOISE - OTHER], LABELS),
        ([NOISE, OTHER], (NOISE > OTHER + 1).astype(int)),
        ([np.exp(NOISE), np.exp(OTHER), COUNTS], (np.exp(NOISE + OTHER) > COUNTS / 40).astype(int)),
        ([COUNTS, THREE], ((COUNTS > 38) & (THREE == 1)).astype(int)),
        ([100 * NOISE, 100 * NOISE + OTHER], OTHER),
        ([np.exp(NOISE), np.exp(NOISE - OTHER)], np.exp(OTHER)),
    ],
    ids=["count", "three classes", "sum", "plane", "product", "box", "difference", "ratio"],
)
def test_features_that_leak_together_are_named(features, answer):
    tested = sample(answer, *features, *BYSTANDERS)
    assert (lone_leaks(tested), joint_leak(tested)) == ([], list(range(len(features))))


@pytest.mark.parametrize("n_useful", [1, 2, 6])
@pytest.mark.parametrize("n_each", [500, 4000])
def test_classes_that_physics_separates_to_99_percent_pass(n_useful, n_each):
    labels, rng = np.repeat([0, 1], n_each), np.random.default_rng(0)
    for _ in range(3):
        useful = rng.normal(4.65 / n_useful**0.5 * labels, size=(n_useful, len(labels)))
        assert passes(labels, *useful, *rng.normal(size=(4, len(labels))))


@pytest.mark.parametrize(
    ("counts", "distance"), [((30, 30), 9), ((100, 100), 3), ((3, 2000), 9), ((60, 2000), 4)]
)
def test_small_samples_and_rare_classes_raise_no_alarm(counts, distance):
    labels, rng = np.repeat([0, 1], counts), np.random.default_rng(0)
    assert all(passes(labels, rng.normal(distance * labels)) for _ in range(5))


def test_other_honest_features_raise_no_alarm():
    assert passes(LABELS, np.ones(2000), np.full(2000, np.nan))
    assert passes(LABELS, np.where(LABELS * (NOISE > -1), np.nan, OTHER))
    assert passes(NOISE, NOISE + 0.05 * OTHER, *BYSTANDERS)
    assert passes(np.where(np.arange(2000) == 7, 1.0, 0), NOISE)
    assert passes(LABELS[700:1300], *RNG.normal(size=(400, 600)))
    events = np.arange(2000) // 25
    assert passes(LABELS, NOISE[events], groups=events)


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
    with pytest.raises(
        InputError, match=re.escape("that are copies of held-out ones or share their")
    ):
        checked({**dataset, "features": "a", "group": "run"}, "regression")


@pytest.mark.parametrize(
    ("field", "message"),
    [("share", "'pt', 'share' together give"), ("parent", "'parent' alone gives")],
)
def test_a_field_of_tracks_that_gives_the_jet_away(checked, field, message):
    with h5py.File(BUNDLED_FOLDER / "jets.h5") as file:
        jets, slots = file["jets"][:1500], file["tracks"][:1500]
    pt, parent = slots["pt"].astype("f4"), jets["pt_btagJes"].astype("f4")[:, None]
    columns = {"valid": slots["valid"], "pt": pt, "d0": slots["d0"]}
    columns |= {"share": pt / parent, "parent": parent + 0 * pt}
    with h5py.File("jets.h5", "w") as file:
        file["jets"], file["tracks"] = jets, np.rec.fromarrays(columns.values(), names=[*columns])
    dataset = {"kind": "jets", "files": "jets.h5", "features": ["d0", "pt", field]}
    with pytest.raises(InputError, match=message):
        checked(dataset, "regression", n_validation=100)
    checked({**dataset, "allow_leaks": field}, "regression", n_validation=100)


def test_the_bundled_jets_pass(checked, bundled_config):
    checked(bundled_config["datasets"]["simulated_jets"], "regression")
    assert copies_in([*store.SHARDS.glob("*.h5")]).count == 0
