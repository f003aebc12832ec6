import compileall
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from hypothesis import settings

from redescent import store
from redescent.analysis.tables import write_tables
from redescent.data import datasets
from redescent.data.checks import check
from redescent.data.portal.access import Access
from redescent.data.preparation import make_shard
from redescent.data.sources import resolve
from redescent.machine import THREAD_VARIABLES
from redescent.planning.planner import make_plan
from redescent.store import atomic
from redescent.store.records import Record
from redescent.training.loop import evaluation_steps

ROOT = Path(__file__).parents[1]

# Two test processes share the cores.
os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"), JAX_ENABLE_X64="1")
# Most of a test's time would go into optimising what runs once. The product sets its own level.
os.environ["XLA_FLAGS"] = "--xla_backend_optimization_level=0"
settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_sessionstart():
    """The tests start thousands of processes, which may be forbidden to keep their bytecode."""
    compileall.compile_dir(ROOT / "scripts", quiet=1)


@pytest.fixture(autouse=True)
def workdir(tmp_path, monkeypatch):
    folder = tmp_path / "my études"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def bundled_config():
    return yaml.safe_load((ROOT / "config.yaml").read_text())


@pytest.fixture
def sample_file():
    """Real files that the project may not carry, from a folder beside the clone."""

    def find(name):
        path = ROOT.parent / "shared" / "data" / name
        if not path.exists():
            pytest.skip(f"the sample file {name} is not on this machine")
        return path

    return find


@pytest.fixture
def shards():
    """Takes a data set as the config gives it, and returns the paths of its shards."""

    def write(**given):
        dataset = datasets.DATASETS[given["kind"]](**given)
        sources = resolve("sample", dataset).sources
        for source in sources:
            make_shard(source, Access())
        return [store.shard(source.id) for source in sources]

    return write


def made_up(run, status, value):
    value = 1000 if status in ("collapsed", "stalled") else value
    measured = run.task.measured(run.settings.model_dump(), (m.name for m in run.task.metrics))
    row = dict.fromkeys(measured, None if status == "diverged" else value)
    row |= {"guessing_error": 0.5} if "guessing_error" in row else {}
    if status == "ok" and "train_loss" in row:
        row["train_loss"] = min(value, 0.5)
    if status == "stalled" and "exact_energy" in row:
        row["exact_energy"] = 1
    steps = evaluation_steps(9, getattr(run.settings, "evaluations", 1))
    curves = [{**row, "step": step, **({"epoch": step} if run.data else {})} for step in steps]
    if status == "ok" and len(steps) > 1:
        curves[0] |= dict.fromkeys(measured, 2 * value)
    return Record(
        identity=run.identity,
        status="ok" if status == "stalled" else status,
        n_params=run.settings.width**2,
        train_counts={"vmc": [], "classification": [16, 16, 16, 9]}.get(run.settings.task, [64]),
        train_seconds=1,
        metrics=row,
        curves=curves,
        provenance={"finished": "2001-02-03T04:05:06", "commit": "abc123", "device": "cpu"},
    )


@pytest.fixture
def tabulate(bundled_config):
    def falling(run):
        return (1 + run.seed) / run.settings.width

    def plan_with_tables(study, status=lambda run: "ok", value=falling, **others):
        plan = make_plan({**bundled_config, "suites": {"demo": {"s": study, **others}}})
        for run in (run for job in plan.jobs for run in job.runs):
            record = made_up(run, status(run), value(run))
            atomic.write(store.record(run.id), record.model_dump_json())
        for table in plan.tables.values():
            write_tables(table)
        atomic.write(plan.index.copy_path, plan.index.text)
        return plan

    return plan_with_tables


@pytest.fixture
def checked(bundled_config):
    """Takes a data set through all that comes before training."""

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


@pytest.fixture
def without_flock(tmp_path):
    """Gives the environment of a process in which every `flock` fails with this errno."""
    if sys.platform != "linux" or not shutil.which("cc"):
        pytest.skip("this needs Linux and a C compiler")

    def environment(errno):
        source = (
            f"#include <errno.h>\nint flock(int file, int how) {{ errno = {errno}; return -1; }}"
        )
        command = ["cc", "-shared", "-fPIC", "-x", "c", "-o", tmp_path / f"{errno}.so", "-"]
        subprocess.run(command, input=source, text=True, check=True)
        return {"LD_PRELOAD": str(tmp_path / f"{errno}.so")}

    return environment
