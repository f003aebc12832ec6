import json
import math
import os
import subprocess
import sys
from pathlib import Path

import pytest
from fitting import fit
from hypothesis import given
from hypothesis import strategies as st

from redescent import store
from redescent.machine import THREAD_VARIABLES
from redescent.planning.planner import make_plan
from redescent.training.loop import evaluation_steps

# Runs a job as the workflow does, and reports on its process from the moment of training.
WATCHED_JOB = """
import json, os, pathlib, sys, time
from redescent import job

def fit(*arguments):
    from redescent.training import loop

    cpu, wall = time.process_time(), time.perf_counter()
    outcomes = list(loop.fit(*arguments))
    busy_cores = (time.process_time() - cpu) / (time.perf_counter() - wall)
    cores = [len(os.sched_getaffinity(int(thread))) for thread in os.listdir("/proc/self/task")]
    found = {"busy_cores": busy_cores, "allowed_cores": min(cores), "modules": list(sys.modules)}
    pathlib.Path("found.json").write_text(json.dumps(found))
    return outcomes

def imported(*arguments, imported=job.imported):
    # NumPy reads its number of threads on import, so that must come after the job has set it.
    from redescent.training import job as training

    training.fit = fit
    return imported(*arguments)

job.imported = imported
job.main()
"""


@given(st.integers(1, 10**9), st.integers(1, 200))
def test_evaluations_rise_to_the_last_step(steps, evaluations):
    grid = evaluation_steps(steps, evaluations)
    assert grid == sorted(set(grid))
    assert (grid[0] >= 1, grid[-1], len(grid) <= evaluations) == (True, steps, True)


def test_a_run_stops_where_it_diverges():
    class Exploding:
        step, steps = 0, 1000

        def advance(self, start, stop):
            assert start == self.step
            self.step = stop

        def evaluate(self, step):
            return {"loss": 1.0 if step < 100 else math.inf}

    trainer = Exploding()
    outcome = fit(trainer, evaluations=4)
    assert (outcome.status, outcome.metrics, trainer.step) == ("diverged", {}, 100)
    assert [row["step"] for row in outcome.history.curves] == [1, 10, 100]


def test_the_time_of_evaluations_and_of_the_summary_is_told_apart(monkeypatch):
    class Timed:
        clock, steps = 0, 100

        def advance(self, start, stop):
            self.clock += stop - start

        def evaluate(self, step):
            self.clock += 2
            return {}

        def summarise(self, curves):
            self.clock += 5
            return "ok", {}

    trainer = Timed()
    monkeypatch.setattr("redescent.training.loop.perf_counter", lambda: trainer.clock)
    history = fit(trainer, evaluations=3).history
    assert (history.seconds, history.scoring_seconds) == (111, 11)


def watch_job(config, **study):
    suites = {"demo": {"watched": {"seeds": 1, **study}}}
    (spec,) = make_plan(config | {"device": "cpu", "suites": suites}).jobs
    spec.write()
    command = [sys.executable, "-c", WATCHED_JOB, "train", spec.path, "--threads", "1"]
    subprocess.run(command, env=os.environ | dict.fromkeys(THREAD_VARIABLES, "8"), check=True)
    return json.loads(Path("found.json").read_text())


def assert_one_thread(found):
    """A busy machine can hide a second thread, but never feign one."""
    assert found["busy_cores"] < 1.25
    assert found["allowed_cores"] == len(os.sched_getaffinity(0))


on_linux = pytest.mark.skipif(sys.platform != "linux", reason="threads are read from /proc")


@on_linux
def test_a_pytorch_job_keeps_to_its_thread_and_its_imports(shards, bundled_config):
    shards(**bundled_config["datasets"]["simulated_events4"])
    study = {"task": "classification", "dataset": "simulated_events4", "evaluations": 2}
    found = watch_job(bundled_config, width=512, n_train=512, epochs=20, **study)
    assert_one_thread(found)
    assert {"torch", "jax", "scipy", "pandas", "torch._dynamo"} & {*found["modules"]} == {"torch"}


@on_linux
def test_a_jax_job_keeps_to_its_thread_and_its_imports_and_leaves_its_compilations(bundled_config):
    def compilations():
        return sorted((store.CACHE / "jax").glob("*-cache"))

    found = watch_job(bundled_config, task="vmc", width=128, steps=100)
    assert_one_thread(found)
    assert {"jax", "netket", "optax", "torch", "pandas", "h5py"} & {*found["modules"]} == {"jax"}
    first = compilations()
    watch_job(bundled_config, task="vmc", width=128, steps=3, coupling=1.0, learning_rate=0.01)
    assert compilations() == first != []
