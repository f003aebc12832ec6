"""A training job: trains those of its runs that are not finished, and records them."""

import gc
import importlib.metadata
import platform
import shutil
import subprocess
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import UTC, datetime
from functools import cache

from redescent import __version__, bundle, checkpoint, gpus, slurm, store
from redescent.errors import explain
from redescent.keeper import Keeper, Paused, noting_signals, time_to_stop
from redescent.progress import Progress, is_held, run_lock
from redescent.runs import Record, Run
from redescent.settings import Processor, RandomFeatures, Supervised, Vmc
from redescent.specs import TrainSpec
from redescent.trainer import Trainer, fit

# EX_TEMPFAIL: not done, but nothing is wrong.
PAUSED_STATUS = 75


@contextmanager
def _importing() -> Iterator[None]:
    """The garbage collector would search a framework's objects in vain, for a fifth of start-up."""
    n_modules = len(sys.modules)
    gc.disable()
    try:
        yield
        # An earlier seed's trainer must still be collected.
        if len(sys.modules) > n_modules:
            gc.freeze()
    finally:
        gc.enable()


def make_trainer(run: Run, device: Processor) -> Trainer:
    settings, seed = run.settings, run.seed
    match settings:
        case Vmc():
            with _importing():
                from redescent.nqs.train import VmcTrainer
            return VmcTrainer(settings, seed, device)
        case Supervised():
            with _importing():
                from redescent.nqs.supervised import SupervisedTrainer
            return SupervisedTrainer(settings, seed, device)
        case RandomFeatures():
            from redescent.nqs.random_features import RandomFeatureTrainer

            return RandomFeatureTrainer(settings, seed)
    with _importing():
        from redescent.hep.train import learner
    return learner(settings, seed, [store.shard(shard) for shard in run.data], device)


@cache
def _commit() -> str:
    clone = bundle.WORKFLOW
    if not (clone / ".git").exists() or not shutil.which("git"):
        return "unknown"
    describe = ["git", "--no-optional-locks", "describe", "--always", "--dirty", "--abbrev=12"]
    answer = subprocess.run(describe, cwd=clone, capture_output=True, text=True, check=False)
    return answer.stdout.strip() or "unknown"


def _provenance(trainer: Trainer) -> dict[str, str]:
    libraries = [
        name for name in ("numpy", "torch", "jax", "netket", "optax") if name in sys.modules
    ]
    return {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "commit": _commit(),
        "device": trainer.device_name,
        "python": platform.python_version(),
        "redescent": __version__,
        **{name: importlib.metadata.version(name) for name in libraries},
    }


def _train(
    run: Run, job: TrainSpec, progress: Progress, deadline: float, signals: list[int]
) -> None:
    trainer = make_trainer(run, job.device)
    history = checkpoint.resume(run.id, trainer)
    if resumed_from_step := history.step:
        print(f"Going on from step {resumed_from_step:,}")
    keeper = Keeper(run.id, trainer, progress, job.saving.checkpoint_seconds, deadline, signals)
    outcome = fit(trainer, run.settings.evaluations, history, keeper.between_steps)
    record = Record(
        identity=run.identity,
        status=outcome.status,
        n_params=trainer.n_params,
        train_counts=trainer.train_counts,
        train_seconds=round(history.seconds, 3),
        resumed_from_step=resumed_from_step,
        metrics=outcome.metrics,
        curves=history.curves,
        provenance=_provenance(trainer),
    )
    if job.saving.keep_weights:
        checkpoint.save_weights(run.id, trainer)
    store.write(store.record(run.id), record.model_dump_json() + "\n", durable=True)
    for path in (store.checkpoint(run.id), store.progress(run.id)):
        path.unlink(missing_ok=True)
    share = history.scoring_seconds / history.seconds
    print(f"{outcome.status} after {history.seconds:.2f} s, {share:.0%} of it in evaluation")


def _attempt(run: Run, job: TrainSpec, deadline: float) -> bool:
    """Whether the run is finished. A failure is noted, and leaves the job's other runs alone."""
    # A trainer outlives a killed Snakemake; the next one waits for it and finds the run done.
    if is_held(run.id):
        print(f"Seed {run.seed}, run {run.id}: waiting for another job that trains it")
    with run_lock(run.id):
        if run.finished:
            print(f"Seed {run.seed}, run {run.id}: already finished")
            return True
        print(f"Seed {run.seed}, run {run.id}: training")
        for path in (store.checkpoint, store.weights, store.progress, store.record):
            store.clear_scratch(path(run.id))
        progress = Progress(log=store.train_log(job.id))
        try:
            progress.write(run.id)
            with noting_signals() as signals:
                _train(run, job, progress, deadline, signals)
            if signals and not all(run.finished for run in job.runs):
                raise Paused(requeue=False)
        except Paused:
            raise
        except Exception as error:
            if message := explain(error):
                print(f"Error: {message}", file=sys.stderr)
            else:
                traceback.print_exc()
            progress.error = message or f"{type(error).__name__}: {error}"
            with suppress(OSError):
                progress.write(run.id)
    return run.finished


def train_job(job: TrainSpec) -> None:
    deadline = time_to_stop(job)
    # Slurm hands out its GPUs itself.
    shares_gpus = job.resources.gpu and not job.on_slurm
    try:
        with gpus.claim_one() if shares_gpus else nullcontext():
            finished = [_attempt(run, job, deadline) for run in job.runs]
    except Paused as pause:
        if pause.requeue:
            print("The job's time is nearly over, so it goes back in the queue")
            slurm.requeue()
        sys.exit(PAUSED_STATUS)
    if not all(finished):
        sys.exit(1)
