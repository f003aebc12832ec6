"""A training job: trains those of its runs that are not finished, and records them."""

import gc
import importlib.metadata
import platform
import shutil
import subprocess
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from filelock import FileLock

from redescent import store
from redescent.config import Device
from redescent.runs import Record, Run
from redescent.settings import Vmc
from redescent.specs import TrainSpec
from redescent.trainer import Trainer, fit


@cache
def _import_for_good(module: str) -> None:
    """The garbage collector would search a framework's objects in vain, for a fifth of start-up."""
    gc.disable()
    try:
        importlib.import_module(module)
        gc.freeze()
    finally:
        gc.enable()


def make_trainer(run: Run, device: Device) -> Trainer:
    if isinstance(run.settings, Vmc):
        from redescent.nqs.train import VmcTrainer

        return VmcTrainer(run.settings, run.seed, device)
    from redescent.hep.train import learner

    return learner(run.settings, run.seed, [store.shard(shard) for shard in run.data], device)


@cache
def _commit() -> str:
    clone = Path(__file__).parents[2]
    if not (clone / ".git").exists() or not shutil.which("git"):
        return "unknown"
    describe = ["git", "--no-optional-locks", "describe", "--always", "--dirty", "--abbrev=12"]
    answer = subprocess.run(describe, cwd=clone, capture_output=True, text=True, check=False)
    return answer.stdout.strip() or "unknown"


def _provenance(run: Run, trainer: Trainer) -> dict[str, str]:
    frameworks = ["torch"]
    if isinstance(run.settings, Vmc):
        frameworks = ["jax"] if run.settings.engine == "fast" else ["jax", "netket", "optax"]
    return {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "commit": _commit(),
        "device": trainer.device_name,
        "python": platform.python_version(),
        **{name: importlib.metadata.version(name) for name in ("redescent", "numpy", *frameworks)},
    }


def train(run: Run, device: Device) -> Record:
    trainer = make_trainer(run, device)
    outcome = fit(trainer, trainer.steps, run.settings.evaluations)
    share = outcome.scoring_seconds / outcome.seconds
    print(f"{outcome.status} after {outcome.seconds:.2f} s, {share:.0%} of it in evaluation")
    return Record(
        identity=run.identity,
        status=outcome.status,
        n_params=trainer.n_params,
        train_counts=trainer.train_counts,
        train_seconds=round(outcome.seconds, 3),
        metrics=outcome.metrics,
        curves=outcome.curves,
        provenance=_provenance(run, trainer),
    )


def train_job(job: TrainSpec) -> None:
    for run in job.runs:
        path = store.record(run.id)
        path.parent.mkdir(parents=True, exist_ok=True)
        # A trainer outlives a killed Snakemake; the next one waits for it and finds the run done.
        with FileLock(path.with_name("lock")):
            if run.finished:
                print(f"Seed {run.seed}, run {run.id}: already finished")
                continue
            print(f"Seed {run.seed}, run {run.id}: training")
            _import_for_good(f"redescent.{'nqs' if isinstance(run.settings, Vmc) else 'hep'}.train")
            record = train(run, job.device)
            store.write(path, record.model_dump_json() + "\n")
