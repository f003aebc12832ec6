"""A training job: trains those of its runs that are not finished, and records them."""

import gc
import pkgutil
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress

from redescent import store
from redescent.errors import explain
from redescent.machine import Processor, gpus, slurm
from redescent.specs.jobs import TrainSpec
from redescent.specs.runs import Run
from redescent.store import atomic
from redescent.store.progress import Progress, is_being_trained, run_lock
from redescent.store.records import Record, read_record
from redescent.tasks.trainer import Trainer
from redescent.training import checkpoint
from redescent.training.loop import Outcome, fit
from redescent.training.provenance import provenance_of
from redescent.training.supervisor import Paused, Supervisor, deferring_signals, time_to_stop

# EX_TEMPFAIL: not done, but nothing is wrong.
PAUSED_STATUS = 75


@contextmanager
def _importing() -> Iterator[None]:
    """Pauses the garbage collector, which would take a fifth of a framework's import."""
    n_modules = len(sys.modules)
    gc.disable()
    try:
        yield
        # Freeze only after a real import, or an earlier seed's trainer would never be freed.
        if len(sys.modules) > n_modules:
            gc.freeze()
    finally:
        gc.enable()


def make_trainer(run: Run, device: Processor) -> Trainer:
    with _importing():
        make: Callable[..., Trainer] = pkgutil.resolve_name(run.task.trainer)
    return make(run.settings, run.seed, device, *map(store.shard, run.data))


def _check_metrics(run: Run, outcome: Outcome) -> None:
    """A metric with another name than was declared would leave an empty column in the tables."""
    task = run.task
    declared = {*task.measured(run.settings.model_dump(), (metric.name for metric in task.metrics))}
    given = {*outcome.metrics, *outcome.history.curves[-1]} - {"step", task.time.name}
    undeclared = given - declared
    lacking = set() if outcome.status == "diverged" else declared - {*outcome.metrics}
    if undeclared or lacking:
        raise ValueError(
            f"The trainer of the task {task.name} does not give the metrics that it declares. "
            f"Not declared: {sorted(undeclared)}. Not given: {sorted(lacking)}."
        )


def _train(
    run: Run, job: TrainSpec, progress: Progress, deadline: float, signals: list[int]
) -> None:
    trainer = make_trainer(run, job.device)
    copies = run.copies
    history = checkpoint.resume(run.id, trainer, copies.split)
    if resumed_from_step := history.step:
        print(f"Going on from step {resumed_from_step:,}")
    supervisor = Supervisor(
        run.id, trainer, progress, job.saving.checkpoint_seconds, deadline, signals, copies.split
    )
    outcome = fit(trainer, trainer.evaluations, history, supervisor.between_steps)
    _check_metrics(run, outcome)
    record = Record(
        identity=run.identity,
        status=outcome.status,
        n_params=trainer.n_params,
        train_counts=trainer.train_counts,
        train_seconds=round(history.seconds, 3),
        resumed_from_step=resumed_from_step,
        split=copies.split,
        n_copies=copies.count,
        metrics=outcome.metrics,
        curves=history.curves,
        provenance=provenance_of(trainer),
    )
    if job.saving.keep_weights:
        checkpoint.save_weights(run.id, trainer)
    atomic.write(store.record(run.id), record.model_dump_json() + "\n", durable=True)
    for path in (store.checkpoint(run.id), store.progress_file(run.id)):
        path.unlink(missing_ok=True)
    share = history.scoring_seconds / history.seconds
    print(f"{outcome.status} after {history.seconds:.2f} s, {share:.0%} of it in evaluation")


def _set_aside(run: Run) -> None:
    """Keeps what an earlier split gave, as run.split1.json and weights.split1.npz."""
    split = read_record(run.id).split
    for path in (store.weights(run.id), store.record(run.id)):
        if path.exists():
            path.replace(path.with_suffix(f".split{split}{path.suffix}"))


def _attempt(run: Run, job: TrainSpec, deadline: float) -> bool:
    """Trains one run, and tells whether it has finished. A failure does not stop the others."""
    # A trainer outlives a killed Snakemake; the next one waits for it and finds the run done.
    if is_being_trained(run.id):
        print(f"Seed {run.seed}, run {run.id}: waiting for another job that trains it")
    with run_lock(run.id):
        if run.finished:
            print(f"Seed {run.seed}, run {run.id}: already finished")
            return True
        print(f"Seed {run.seed}, run {run.id}: training")
        if store.record(run.id).exists():
            _set_aside(run)
        for path in (store.checkpoint, store.weights, store.progress_file, store.record):
            atomic.clear_scratch(path(run.id))
        progress = Progress(log=store.train_log(job.id))
        try:
            progress.write(run.id)
            with deferring_signals() as signals:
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
        with gpus.claim_one(store.LOCKS) if shares_gpus else nullcontext():
            finished = [_attempt(run, job, deadline) for run in job.runs]
    except Paused as pause:
        if pause.requeue:
            print("The job's time is nearly over, so it goes back in the queue")
            slurm.requeue()
        sys.exit(PAUSED_STATUS)
    if not all(finished):
        sys.exit(1)
