import os
from pathlib import Path

import pytest

from redescent import store
from redescent.errors import InputError
from redescent.identity import READER_REVISIONS, REVISIONS, file_digest
from redescent.planner import make_plan
from redescent.runs import Run, read_record
from redescent.settings import Classification, RandomFeatures, Regression, Supervised, Vmc
from redescent.trainer import fit
from redescent.training import make_trainer

TINY = {"n_train": 40, "n_validation": 30, "n_test": 50, "batch_size": 16, "evaluations": 3}
LEARNING = {"width": 6, "epochs": 4, "learning_rate": 1e-2, **TINY}
VMC = {"width": 6, "steps": 5, "samples": 64, "evaluations": 2}
CHAIN = {"width": 6, "sites": 6, "steps": 20, "evaluations": 2}

# What each revision computes. If a value here moves, so do users' results: raise the task's
# entry in REVISIONS or the reader's in READER_REVISIONS, and then record the new values.
FINGERPRINTS = [
    (
        Classification(**LEARNING),
        "simulated_events4",
        1,
        {"test_loss": 1.43902, "scaled_test_loss": 1.39193},
    ),
    (
        Regression(**LEARNING),
        "simulated_jets",
        1,
        {"test_loss": 1.31597, "baseline_test_loss": 0.343662},
    ),
    (Vmc(**VMC), None, 1, {"energy": 10.82955, "infidelity": 0.458759, "mc_energy": 10.82624}),
    (Vmc(**VMC, lattice=2, network="dense", optimizer="adam"), None, 1, {"energy": 6.97898}),
    (Vmc(**VMC, lattice=2, optimizer="sgd", engine="netket"), None, 1, {"energy": 6.53286}),
    (Supervised(**CHAIN), None, 1, {"test_loss": 4.56916}),
    (Supervised(**CHAIN, training="vmc"), None, 1, {"energy": -5.54968}),
    (RandomFeatures(width=12, training="fixed_sample"), None, 1, {"test_loss": 0.792100}),
]


@pytest.mark.parametrize(("settings", "dataset", "revision", "expected"), FINGERPRINTS)
def test_the_mathematics_changes_only_with_the_revision(
    settings, dataset, revision, expected, shards, bundled_config
):
    paths = shards(**bundled_config["datasets"][dataset]) if dataset else []
    run = Run(settings, 1, tuple(path.name.split(".")[0] for path in paths))
    metrics = fit(make_trainer(run, "cpu"), settings.evaluations).metrics
    assert REVISIONS[settings.task] == revision
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, rel=1e-4)


def test_finished_runs_keep_their_names(bundled_config):
    """A change here makes every user train everything again."""
    tables = make_plan({**bundled_config, "suite": "smoke"}).tables
    assert [tables[study].runs[0] for study in ("jet_pt", "mlp", "gauge_3x3")] == [
        "0a721c9729a8e47b",
        "b34bd56593f22763",
        "fd85d254d9d850c4",
    ]


def test_a_readers_revision_renames_shards_and_runs(bundled_config, monkeypatch):
    before = make_plan(bundled_config)
    monkeypatch.setitem(READER_REVISIONS, "jets", 0)
    after = make_plan(bundled_config)
    assert len(before.shards.keys() - after.shards.keys()) == 1
    assert [s for s in before.tables if before.tables[s] != after.tables[s]] == ["jet_pt"]


def test_a_digest_follows_content_even_if_size_and_time_are_kept():
    path = Path("a.csv")
    path.write_text("abc")
    assert file_digest(path).startswith("ba7816bf8f01cfea")  # FIPS 180-2, appendix B.1
    stat = path.stat()
    Path("b.csv").write_text("abd")
    os.utime("b.csv", ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert file_digest(Path("b.csv").replace(path)).startswith("a52d159f262b2c6d")


def test_an_unchanged_file_is_read_once(monkeypatch):
    path = Path("a.csv")
    path.write_text("abc")
    first = file_digest(path)
    monkeypatch.delattr("hashlib.file_digest")
    assert file_digest(path) == first


@pytest.mark.parametrize(
    ("text", "message"), [('{"format": 1, "sta', "damaged"), ('{"format": 2}', "later release")]
)
def test_an_unreadable_record_is_explained(text, message):
    store.write(store.record("abc"), text)
    with pytest.raises(InputError, match=message):
        read_record("abc")
