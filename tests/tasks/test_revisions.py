import pytest
from fitting import fit
from learning import classification, regression

from redescent.data.sources import READER_REVISIONS
from redescent.planning.planner import make_plan
from redescent.specs.runs import Run
from redescent.tasks.nqs.random_features.task import RandomFeatures
from redescent.tasks.nqs.supervised.task import Supervised
from redescent.tasks.nqs.vmc.task import Vmc
from redescent.training.job import make_trainer

TINY = {"n_train": 40, "n_validation": 30, "n_test": 50, "batch_size": 16, "evaluations": 3}
LEARNING = {"width": 6, "epochs": 4, "learning_rate": 1e-2, **TINY}
VMC = {"width": 6, "steps": 5, "samples": 64, "evaluations": 2}
CHAIN = {"width": 6, "sites": 6, "steps": 20, "evaluations": 2}

# What each revision computes. If a value here moves, so do users' results: raise the task's
# `revision` or the reader's entry in READER_REVISIONS, and then record the new values.
FINGERPRINTS = [
    (
        classification(**LEARNING),
        "simulated_events4",
        1,
        {"test_loss": 1.43902, "scaled_test_loss": 1.39193},
    ),
    (
        regression(**LEARNING),
        "simulated_jets",
        1,
        {"test_loss": 1.31597, "baseline_test_loss": 0.343662},
    ),
    (Vmc(**VMC), None, 1, {"energy": 10.82955, "infidelity": 0.458759, "mc_energy": 10.82624}),
    (
        Vmc(**VMC, lattice=2, network="dense", optimizer="adam", chains=16),
        None,
        1,
        {"energy": 6.97898},
    ),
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
    trainer = make_trainer(run, "cpu")
    metrics = fit(trainer, trainer.evaluations).metrics
    assert run.task.revision == revision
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
