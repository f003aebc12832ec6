"""Working in parts: runs are added to the reference, and taken from it."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from studies import checked_plan, trained

from redescent import store
from redescent.analysis.reference import archive
from redescent.analysis.suite import read_suite
from redescent.analysis.tables import read_tables
from redescent.errors import InputError
from redescent.training.job import train_job

STUDY = {"task": "random_features", "lattice": 2, "coupling": 0.9, "width": [3, 5], "seeds": 2}
KEPT = store.REFERENCE / "demo" / "tables" / "s"


def as_in_a_fresh_clone():
    for folder in (store.STORE, *store.RESULTS.glob("demo*")):
        shutil.rmtree(folder)


def test_only_the_runs_that_the_reference_lacks_are_trained():
    more = STUDY | {"seeds": 3, "training": ["top", "fixed_sample"]}
    whole = trained(more)
    as_in_a_fresh_clone()
    trained(STUDY)
    archive(Path("results/demo"))
    as_in_a_fresh_clone()

    assert len(checked_plan(more).jobs) == 12
    joined = trained(more, use_reference=True)
    assert len([*store.RUNS.glob("*/run.json")]) == 8
    pd.testing.assert_frame_equal(*(t.runs.drop(columns="train_seconds") for t in (joined, whole)))
    pd.testing.assert_frame_equal(joined.curves, whole.curves, rtol=1e-5, check_like=True)
    assert read_suite(checked_plan(more, use_reference=True).report).studies["s"].provenance

    archive(Path("results/demo"))
    as_in_a_fresh_clone()
    assert not checked_plan(more, use_reference=True).jobs
    assert (read_tables(KEPT).study.seeds, read_tables(KEPT).study.swept) == (
        3,
        ("width", "training"),
    )


def test_later_seeds_and_unfinished_suites_add_up():
    train_job(checked_plan(STUDY).jobs[0])
    trained(STUDY, partial=True)
    archive(Path("results/demo.partial"))
    assert (read_tables(KEPT).study.n_missing, set(read_tables(KEPT).runs.partial)) == (3, {True})
    for first_seed in (0, 10):
        as_in_a_fresh_clone()
        trained(STUDY | {"first_seed": first_seed})
        archive(Path("results/demo"))
    kept = read_tables(KEPT)
    assert (list(kept.runs.seed), list(kept.curves.run)) == (
        [0, 1, 10, 11] * 2,
        list(kept.study.runs),
    )
    assert (kept.study.suite, kept.study.seeds, "partial" in kept.runs) == ("demo", 4, False)


def test_runs_on_other_data_do_not_join():
    study = {"task": "regression", "width": 2, "n_train": 20, "n_test": 20, "epochs": 1}
    dataset = {"kind": "events", "files": "bundled:st.root", "tree": "CollectionTree_PFlow_"}
    trained(study, dataset | {"features": "m_T", "target": "m_bb"})
    archive(Path("results/demo"))
    assert "st.root" not in (KEPT / "study.json").read_text()
    trained(study | {"width": 3}, dataset | {"features": "ETMiss", "target": "m_bb"})
    with pytest.raises(InputError, match="Delete that folder to replace them"):
        archive(Path("results/demo"))


def test_verdicts_at_another_minimum_effect_are_not_silently_changed():
    trained(STUDY, minimum_effect=0.5)
    with pytest.raises(InputError, match=r"judged with 0\.1, and this suite with 0\.5"):
        archive(Path("results/demo"))
    assert not KEPT.exists()
