"""Times a dry run, and the gathering of tables, for up to 10,000 runs.

./run python tests/benchmarks/planning.py
"""

import os
import tempfile
from pathlib import Path

import yaml
from processes import measure

from redescent import store
from redescent.planning.planner import make_plan
from redescent.store import atomic
from redescent.store.records import Record
from redescent.tasks.registry import TASKS

ROOT = Path(__file__).parents[2]
STUDY = {"task": "classification", "dataset": "simulated_events4", "n_train": 64, "seeds": 10}


def cells(module, *arguments):
    cost = measure(f"from {module} import main; main()", *arguments)
    return f"{cost.cpu_seconds:.1f} | {cost.peak_mb:.0f}"


def finish(run):
    row = dict.fromkeys([m.name for m in TASKS["classification"].metrics], 0.123456789)
    record = Record(
        identity=run.identity,
        status="ok",
        n_params=1,
        train_counts=[16] * 4,
        train_seconds=1,
        metrics=row,
        curves=[{**dict(list(row.items())[:9]), "step": step} for step in range(60)],
        provenance={},
    )
    atomic.write(store.record(run.id), record.model_dump_json())


def row(n_runs):
    study = {**STUDY, "width": list(range(1, 1 + n_runs // 10))}
    config = {"suite": "large", "suites": {"large": {"s": study}}}
    Path("large.yaml").write_text(yaml.safe_dump(config))
    options = ["--profile", ROOT / "envs" / "slurm", "--configfile", "large.yaml", "--dry-run"]
    planning = cells("snakemake.cli", "-s", ROOT / "Snakefile", *options)
    plan = make_plan(yaml.safe_load((ROOT / "config.yaml").read_text()) | config)
    for job in plan.jobs:
        finish(*job.runs)
    tables = cells("redescent.job", "table", plan.tables["s"].path)
    return f"| {n_runs:,} | {planning} | {tables} |"


if __name__ == "__main__":
    print("| Runs | Planning, CPU s | MB | Tables, CPU s | MB |\n|---|---|---|---|---|")
    for n_runs in (1000, 5000, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            print(row(n_runs), flush=True)
