"""Identical rows never fall on both sides of a split."""

import json
import math

import h5py
import numpy as np
import pandas as pd
import pytest

from redescent import store
from redescent.analysis.tables import aggregate
from redescent.data.copies import copies_in, fingerprints
from redescent.data.demands import SampleRequest
from redescent.data.preparation import make_shard
from redescent.data.samples import draw
from redescent.data.sources import BUNDLED_FOLDER
from redescent.errors import InputError
from redescent.planning.planner import make_plan
from redescent.store import atomic
from redescent.store.copies import Copies, path_of
from redescent.training.job import train_job

RNG = np.random.default_rng(0)
SIZES = {"n_train": 120, "n_validation": 40, "n_test": 120}
REQUEST = SampleRequest(**SIZES, n_train_is_ceiling=False, balanced=True, label_noise=None)
POOL = pd.DataFrame(RNG.normal(size=(300, 3)), columns=["a", "b", "m"])
CLASSES = {"kind": "events", "classes": {"s": "s.csv", "b": "b.csv"}, "features": ["a", "b"]}


def drawn_with_repeats(n_rows):
    return POOL.sample(n_rows, replace=True, random_state=n_rows)


def assert_disjoint(*tables):
    rows = [{row.tobytes() for row in table} for table in tables]
    assert len(set.union(*rows)) == sum(map(len, rows))


def test_rows_have_the_same_key_only_if_they_are_equal():
    flags = (np.arange(2**16)[:, None] >> np.arange(16) & 1).astype("f4")
    assert len(np.unique(fingerprints(np.r_[flags, -1 - flags]))) == 2**17
    assert len({*fingerprints(np.array([[0.0, math.nan], [-0.0, -math.nan]], "f4"))}) == 1


@pytest.mark.parametrize("group", [None, "event"])
def test_copies_within_and_across_files_and_groups(shards, group):
    tables = [drawn_with_repeats(n).reset_index(drop=True) for n in (400, 401)]
    for name, table in zip("sb", tables, strict=True):
        # Every tenth row shares its event with the next, which chains copies together.
        events = table.index - (table.index % 10 == 1) + 1000 * (name == "s")
        table.assign(event=events).to_csv(f"{name}.csv")
    paths = shards(**CLASSES, group=group)
    assert copies_in(paths).count == pd.concat(tables).duplicated().sum()
    for seed in range(3):
        splits = draw(REQUEST, seed, paths).splits
        assert [len(split.answers) for split in splits] == [*SIZES.values()]
        assert_disjoint(*(split.table for split in splits))


def test_a_very_common_row_does_not_fill_the_test_set(shards):
    for n_before in range(0, 300, 50):
        empty = pd.DataFrame({"a": 0, "b": 0, "m": RNG.normal(size=300)})
        pd.concat([POOL[:n_before], empty, POOL[n_before:]]).to_csv("d.csv")
        paths = shards(kind="events", files="d.csv", target="m", features=["a", "b"])
        splits = draw(REQUEST, 0, paths).splits
        assert_disjoint(*(split.table for split in splits))
        assert len(np.unique(splits[2].table, axis=0)) == SIZES["n_test"]


def test_jets_that_are_copies_under_other_event_numbers(shards):
    with h5py.File(BUNDLED_FOLDER / "jets.h5") as file:
        jets, tracks = file["jets"][:400], file["tracks"][:400]
    for number in range(2):
        jets["eventNumber"] = 1000 * number + np.arange(400)
        with h5py.File(f"{number}.h5", "w") as file:
            file["jets"], file["tracks"] = jets, tracks[:, :: 1 - 2 * number]
    splits = draw(REQUEST, 0, shards(kind="jets", files="?.h5")).splits
    assert_disjoint(*(split.table for split in splits))


def test_too_few_different_rows_are_refused(checked):
    for name in "sb":
        pd.DataFrame(RNG.integers(3, size=(2000, 2)), columns=["a", "b"]).to_csv(f"{name}.csv")
    with pytest.raises(InputError, match="only 9 different rows"):
        checked(CLASSES)


@pytest.mark.parametrize("has_copies", [False, True])
def test_stored_runs_are_trained_again_only_if_copies_leaked(bundled_config, capsys, has_copies):
    POOL[:150].to_csv("s.csv")
    POOL[150 - 9 * has_copies :].to_csv("b.csv")
    study = {"task": "classification", "dataset": "d", "width": 2, "epochs": 2, "seeds": 1}
    study |= {"n_train": 60, "n_validation": 20, "n_test": 60}
    config = {**bundled_config, "datasets": {"d": CLASSES}, "suites": {"demo": {"s": study}}}
    plan = make_plan(config)
    for spec in plan.shards.values():
        make_shard(spec.source, spec.access)
    # As an earlier release would: it sees no copies, and leaves no word of them.
    paths, (run,) = [*map(store.shard, plan.shards)], plan.jobs[0].runs
    atomic.write(path_of(paths), Copies().model_dump_json())
    train_job(*plan.jobs)
    stored = json.loads(store.record(run.id).read_text())
    del stored["split"], stored["n_copies"]
    store.record(run.id).write_text(json.dumps(stored))
    for path in (path_of(paths), paths[0]):
        path.unlink()

    plan = make_plan(config)
    told = "have 9 repeated rows" in capsys.readouterr().err
    assert (len(plan.jobs), told) == (has_copies, has_copies)
    assert aggregate(plan.tables["s"]).runs.test_loss.item() == stored["metrics"]["test_loss"]
    if has_copies:
        train_job(*plan.jobs)
        assert json.loads(store.record(run.id).with_name("run.split1.json").read_text()) == stored
        runs = aggregate(plan.tables["s"]).runs
        assert runs.test_loss.item() != stored["metrics"]["test_loss"]
        assert (runs.n_copies.item(), make_plan(config).jobs) == (9, [])
