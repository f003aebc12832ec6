"""Seeds that train together get the bits that they get alone, whatever befalls the others."""

import os
import shutil
import signal

import numpy as np
import pandas as pd
import pytest

from redescent import store
from redescent.data.preparation import make_shard
from redescent.errors import InputError
from redescent.planning.planner import make_plan
from redescent.store.progress import observe
from redescent.store.records import read_record
from redescent.tasks.hep.together import Stack
from redescent.training import job as training


@pytest.fixture
def jobs(bundled_config):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 4)), columns=[*"abcm"])
    table.assign(y=np.arange(400) % 3).to_csv("d.csv")

    def plan(seeds_per_job, task="classification", **given):
        answer = {"label": "y"} if task == "classification" else {"target": "m"}
        dataset = {"kind": "events", "files": "d.csv", "features": [*"abc"], **answer}
        study = {"task": task, "dataset": "d", "width": 8, "seeds": 4, "epochs": 20}
        study |= {"n_train": 150, "n_validation": 30, "n_test": 30, "evaluations": 5}
        study |= {"seeds_per_job": seeds_per_job, "learning_rate": 0.01, **given}
        suites = {"demo": {"s": study}}
        planned = make_plan({**bundled_config, "datasets": {"d": dataset}, "suites": suites})
        for spec in planned.shards.values():
            make_shard(spec.source, spec.access)
        return planned.jobs

    return plan


def results(jobs):
    """Trains these jobs, and takes all records out of the store."""
    for job in jobs:
        training.train_job(job)
    records = [read_record(path.parent.name) for path in store.RUNS.glob("*/run.json")]
    shutil.rmtree(store.RUNS)
    return {record.identity["seed"]: (record.status, record.curves) for record in records}


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize(("width", "depth", "batch"), [(1, 1, 149), (7, 3, 33), (64, 4, 128)])
def test_the_size_of_a_group_changes_no_bit(jobs, task, width, depth, batch):
    given = {"task": task, "width": width, "depth": depth, "batch_size": batch}
    assert [job.resources.together for job in jobs(3, **given)] == [3, 1]
    assert results(jobs(1, **given)) == results(jobs(3, **given)) == results(jobs(4, **given))


def test_a_stopped_group_resumes_exactly_beside_finished_and_new_seeds(jobs, monkeypatch):
    expected, advance = results(jobs(1, seeds=5)), Stack.advance

    def interrupted(self, start, stop):
        advance(self, start, stop)
        if stop > 10:
            os.kill(os.getpid(), signal.SIGTERM)

    whole = jobs(5, seeds=5)
    training.train_job(jobs(1)[1])
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="75"):  # noqa: PT012
        patch.setattr(Stack, "advance", interrupted)
        training.train_job(*jobs(4))
    assert len([*store.RUNS.glob("*/checkpoint.npz")]) == 3
    training.train_job(*whole)
    resumed = [read_record(run.id).resumed_from_step > 0 for run in whole[0].runs]
    assert (resumed, results([])) == ([True, False, True, True, False], expected)


def test_a_seed_that_diverges_or_fails_spoils_no_other(jobs, monkeypatch):
    expected, make_trainer = results(jobs(1)), training.make_trainer

    def spoilt(run, device):
        if run.seed == 2:
            raise InputError("this seed cannot start")
        trainer = make_trainer(run, device)
        if run.seed == 0:
            trainer.network.parameters.values.fill_(1e30)
        return trainer

    monkeypatch.setattr(training, "make_trainer", spoilt)
    (job,) = jobs(4)
    with pytest.raises(SystemExit, match="1"):
        training.train_job(job)
    state, progress = observe(job.runs[2])
    assert (state, progress.error) == ("failed", "this seed cannot start")
    found = results([])
    assert (found.pop(0)[0], found) == ("diverged", {seed: expected[seed] for seed in (1, 3)})
