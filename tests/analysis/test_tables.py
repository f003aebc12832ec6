"""Which runs count as stalled. Each task's rule is applied to real runs, and to stored tables."""

import pytest

from redescent import bundle
from redescent.analysis.tables import aggregate, read_tables
from redescent.data.preparation import make_shard
from redescent.planning.planner import make_plan
from redescent.tasks.registry import TASKS
from redescent.training.job import train_job

SIZES = {"n_train": 128, "n_validation": 32, "n_test": 32, "epochs": 60}
STUDIES = {
    "classification": {"dataset": "simulated_events4", **SIZES},
    "regression": {"dataset": "simulated_jets", **SIZES},
    "vmc": {"lattice": 2, "steps": 100, "samples": 128},
    "supervised": {"sites": 6, "steps": 200},
}


@pytest.mark.parametrize("task", STUDIES)
def test_a_run_whose_rate_is_far_too_low_has_stalled(bundled_config, task):
    study = {"task": task, "width": 8, "seeds": 1, "evaluations": 2, **STUDIES[task]}
    suites = {"demo": {"s": study | {"learning_rate": [1e-8, 1e-2]}}}
    plan = make_plan({**bundled_config, "suites": suites, "device": "cpu"})
    for spec in plan.shards.values():
        make_shard(spec.source, spec.access)
    for job in plan.jobs:
        train_job(job)
    tables = aggregate(plan.tables["s"])
    assert list(tables.runs.status) == ["stalled", "ok"]
    assert list(tables.curves.status) == ["stalled"] * 2 + ["ok"] * 2


@pytest.mark.parametrize(
    ("task", "first", "last", "is_stalled"),
    [
        # A hard task: little is gained on the log 2 of guessing.
        ("classification", 0.9, 0.68, False),
        ("classification", 0.9, 0.692, True),
        ("classification", 0.3, 0.4, True),
        ("regression", 1.3, 0.95, False),
        ("regression", 1.3, 1.5, True),
        ("regression", None, 0.5, False),
    ],
)
def test_the_training_loss_alone_decides(task, first, last, is_stalled):
    start = {"train_loss": first} if first else {}
    assert TASKS[task].has_stalled({"train_loss": last, "n_classes": 2}, start) == is_stalled


@pytest.mark.parametrize(("share", "is_stalled"), [(-0.1, True), (0.03, True), (0.07, False)])
@pytest.mark.parametrize("lattice", [4, 5])
def test_a_state_must_close_some_of_the_gap_to_the_exact_energy(lattice, share, is_stalled):
    exact, uniform = {4: 13.9894024492, 5: 21.8584489305}[lattice], lattice**2
    run = {"lattice": lattice, "coupling": 1, "energy": uniform - share * (uniform - exact)}
    known = {"exact_energy": exact} if lattice == 4 else {}
    assert TASKS["vmc"].has_stalled(run | known, {}) == is_stalled


def test_tables_from_before_this_status_gain_it(tmp_path):
    for path in (bundle.REFERENCE / "paper" / "tables" / "gauge_3x3_dense").iterdir():
        (tmp_path / path.name).write_text(path.read_text().replace(",stalled,", ",ok,"))
    plain = read_tables(tmp_path).runs.query("optimizer == 'sgd' and status == 'stalled'")
    assert (len(plain), (plain.coupling == 1).sum()) == (167, 80)
