"""What every registered task must do. A new task needs at least one entry in EXAMPLES."""

import dataclasses
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fitting import fit
from pypdf import PdfReader

from redescent.analysis.tables import read_tables, rows_of, write_tables
from redescent.data.preparation import make_shard
from redescent.figures.draw import write_figure
from redescent.figures.study import study_figure
from redescent.planning.planner import make_plan
from redescent.specs.jobs import TrainSpec
from redescent.store.records import read_record
from redescent.tasks.registry import TASKS
from redescent.training import checkpoint
from redescent.training.job import make_trainer, train_job

# Three batches to an epoch, so that a run is also cut inside one.
LEARNING = {"n_train": 40, "batch_size": 16, "n_test": 50, "n_validation": 50, "epochs": 4}
LEARNING |= {"learning_rate": 1e-2, "schedule": "cosine", "warmup": 0.3, "evaluations": 3}
VMC = {"task": "vmc", "lattice": 2, "steps": 12, "samples": 64, "evaluations": 3}
CHAIN = {"task": "supervised", "sites": 6, "steps": 12, "evaluations": 3}
EXAMPLES = {
    "mlp": {**LEARNING, "task": "classification", "dataset": "simulated_events4"},
    "transformer": {**LEARNING, "task": "regression", "dataset": "simulated_jets"},
    "flat regression": {**LEARNING, "task": "regression", "dataset": "masses"},
    "sr": VMC,
    "dense, adam": {**VMC, "optimizer": "adam", "network": "dense"},
    "fixed sample": {**CHAIN, "training": "fixed_sample"},
    "random features": {"task": "random_features"},
}
SLOW_EXAMPLES = {
    "netket, adam": {**VMC, "engine": "netket", "optimizer": "adam"},
    "netket, sr": {**VMC, "engine": "netket"},
    "no exact state": {**VMC, "lattice": 5},
    "no sum over states": {**VMC, "lattice": 4, "network": "dense"},
    "no training set": {**CHAIN, "training": "vmc"},
}
CASES = [pytest.param(study, id=name) for name, study in EXAMPLES.items()]
CASES += [pytest.param(s, id=name, marks=pytest.mark.slow) for name, s in SLOW_EXAMPLES.items()]


@pytest.fixture
def plan_of(bundled_config):
    def plan_with_shards(study):
        events = bundled_config["datasets"]["simulated_events4"]
        masses = {"kind": "events", "tree": events["tree"], "files": "bundled:st.root"}
        masses |= {"features": ["m_T", "ETMiss"], "target": "m_bb"}
        bundled_config["datasets"]["masses"] = masses
        suites = {"demo": {"s": {"width": 4, "seeds": 1, **study}}}
        plan = make_plan({**bundled_config, "suites": suites, "device": "cpu"})
        for spec in plan.shards.values():
            make_shard(spec.source, spec.access)
        return plan

    return plan_with_shards


class Stop(Exception):
    pass


def cut_again_and_again(run):
    """Trains with a new trainer after each cut: at the first step, between two, and at the last."""

    def save_and_stop(history):
        if history.step in cuts:
            checkpoint.save("cut", trainer, history)
            raise Stop

    trainer = make_trainer(run, "cpu")
    cuts = sorted({1, trainer.steps // 2 + 1, trainer.steps})
    for cut in cuts:
        with pytest.raises(Stop):
            fit(trainer, trainer.evaluations, checkpoint.resume("cut", trainer), save_and_stop)
        trainer = make_trainer(run, "cpu")
        assert checkpoint.resume("cut", trainer).step == cut
    return trainer, fit(trainer, trainer.evaluations, checkpoint.resume("cut", trainer))


def test_every_task_has_an_example():
    assert {study["task"] for study in EXAMPLES.values()} == {*TASKS}


@pytest.mark.parametrize("study", CASES)
def test_a_task_keeps_the_contract(plan_of, study, monkeypatch):
    plan = plan_of(study)
    (job,) = plan.jobs
    (run,), task = job.runs, TASKS[study["task"]]

    # It trains, from the spec as a job reads it.
    job.write()
    train_job(TrainSpec.read(job.path))
    record = read_record(run.id)
    assert record.status == "ok"
    assert Path(job.conda_file).exists()

    # It resumes exactly.
    monkeypatch.setattr("redescent.training.loop.STRIDE_SECONDS", 1e-9)
    resumed, outcome = cut_again_and_again(run)
    assert (outcome.metrics, outcome.history.curves) == (record.metrics, record.curves)
    whole = make_trainer(run, "cpu")
    whole.advance(0, whole.steps)
    np.testing.assert_equal(dict(resumed.state()), dict(whole.state()))

    # It has the parameters and the steps that its cost counts.
    work = task.work(run.settings, next((demand.data for demand in plan.check.demands), None))
    assert (record.n_params, record.curves[-1]["step"]) == (work.n_params, work.steps)
    # Random features also keep their frozen layer.
    if study["task"] != "random_features":
        assert sum(matrix.size for matrix in resumed.weights().values()) == work.n_params

    # It fills the metrics that it declares for these settings, and no others.
    write_tables(plan.tables["s"])
    (row,) = rows_of(read_tables(plan.tables["s"].folder).runs)
    declared = [metric.name for metric in task.metrics]
    assert [name for name in declared if pd.notna(row[name])] == task.measured(row, declared)

    # It is drawn, and each panel shows a value.
    write_figure(plan.figures["s"])
    assert "Suite demo" in PdfReader(plan.figures["s"].files[0]).pages[0].extract_text()
    panels = study_figure([read_tables(plan.tables["s"].folder)]).axes
    assert len(panels) == len(task.figure_row([row]))
    assert all(np.isfinite(axes.dataLim.intervaly).all() for axes in panels)


def test_a_misspelt_metric_stops_its_run(plan_of, monkeypatch, capsys):
    task = TASKS["random_features"]
    metrics = (dataclasses.replace(task.metrics[0], name="train_los"), *task.metrics[1:])
    monkeypatch.setitem(TASKS, task.name, dataclasses.replace(task, metrics=metrics))
    (job,) = plan_of(EXAMPLES["random features"]).jobs
    with pytest.raises(SystemExit):
        train_job(job)
    assert "Not declared: ['train_loss']. Not given: ['train_los']" in capsys.readouterr().err
    assert not job.runs[0].finished


def test_a_misspelt_metric_in_a_declaration_is_refused():
    with pytest.raises(KeyError, match=r"declares no 'test_los'\. Did you mean 'test_loss'"):
        dataclasses.replace(TASKS["regression"], judged=("test_los",))
