"""A training job: trains those of its runs that are not finished, and records them."""

import gc
import math
import pkgutil
import sys
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress

from redescent import store
from redescent.errors import explain
from redescent.machine import Processor, gpus, slurm
from redescent.specs.jobs import TrainSpec
from redescent.specs.runs import Run
from redescent.store import atomic
from redescent.store.progress import Progress, is_being_trained, run_lock
from redescent.store.records import Record, read_record
from redescent.tasks.base import plain_name
from redescent.tasks.trainer import Advance, Trainer
from redescent.training import checkpoint
from redescent.training.loop import History, Outcome, Seeds, fit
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
    declared, final = {metric.name for metric in task.metrics}, {*map(plain_name, outcome.metrics)}
    given = {*final, *map(plain_name, outcome.history.curves[-1])} - {"step", task.time.name}
    undeclared, expected = given - declared, set()
    if outcome.status != "diverged":
        expected = {*task.measured(run.settings.model_dump() | outcome.metrics, declared)}
    if outcome.history.curves[0].keys() != outcome.history.curves[-1].keys():
        # The run has gone on from the checkpoint of an earlier release.
        expected -= {metric.name for metric in task.metrics if metric.is_recent}
    lacking = expected - final
    if undeclared or lacking:
        raise ValueError(
            f"The trainer of the task {task.name} does not give the metrics that it declares. "
            f"Not declared: {sorted(undeclared)}. Not given: {sorted(lacking)}."
        )


def _record(
    run: Run, trainer: Trainer, outcome: Outcome, job: TrainSpec, resumed_from: int
) -> None:
    _check_metrics(run, outcome)
    history, copies = outcome.history, run.copies
    record = Record(
        identity=run.identity,
        status=outcome.status,
        n_params=trainer.n_params,
        train_counts=trainer.train_counts,
        train_seconds=round(history.seconds, 3),
        resumed_from_step=resumed_from,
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
    took = f"{history.seconds:.2f} s, {share:.0%} of it in evaluation"
    print(f"Seed {run.seed}: {outcome.status} after {took}")
    if outcome.status == "diverged" and run.task.advice_on_failures:
        print(f"If more runs diverge, {run.task.advice_on_failures}.")


@contextmanager
def _noting_failure(runs: Iterable[Run]) -> Iterator[None]:
    """A failure is kept for `status`, and does not stop the job's other runs."""
    try:
        yield
    except Paused:
        raise
    except Exception as error:
        if message := explain(error):
            print(f"Error: {message}", file=sys.stderr)
        else:
            traceback.print_exc()
        for run in (run for run in runs if not run.finished):
            with suppress(OSError):
                path = store.progress_file(run.id)
                progress = Progress.model_validate_json(path.read_bytes())
                progress.error = message or f"{type(error).__name__}: {error}"
                progress.write(run.id)


def _train(seeds: Seeds, job: TrainSpec, supervisor: Supervisor) -> None:
    runs, trainers = supervisor.runs, [trainer for trainer, _ in seeds.values()]
    if resumed_from := next(iter(seeds.values()))[1].step:
        print(f"Going on from step {resumed_from:,}")
    advance: Advance = trainers[0].advance
    if len(trainers) > 1:
        advance = pkgutil.resolve_name(str(job.runs[0].task.together))(trainers)

    def keep_the_best(seed: int) -> None:
        (trainer, history), metric = seeds[seed], runs[seed].task.chosen_by
        if job.saving.keep_weights and metric:
            *earlier, latest = (row[metric] for row in history.curves)
            if latest < min(earlier, default=math.inf):
                checkpoint.save_best_weights(runs[seed].id, trainer, history.step)

    for seed, outcome in fit(seeds, advance, supervisor.between_steps, keep_the_best):
        with _noting_failure([runs[seed]]):
            _record(runs[seed], seeds[seed][0], outcome, job, resumed_from)


def _set_aside(run: Run) -> None:
    """Keeps what an earlier release gave, as run.split1.json and weights.split1.npz."""
    split = read_record(run.id).split
    for path in (store.weights(run.id), store.best_weights(run.id), store.record(run.id)):
        if path.exists():
            path.replace(path.with_suffix(f".split{split}{path.suffix}"))


def _claim(run: Run, locks: ExitStack) -> bool:
    """Takes the run's lock, and tells whether it is still to be trained."""
    # A trainer outlives a killed Snakemake; the next one waits for it and finds the run done.
    if is_being_trained(run.id):
        print(f"Seed {run.seed}, run {run.id}: waiting for another job that trains it")
    locks.enter_context(run_lock(run.id))
    if run.finished:
        print(f"Seed {run.seed}, run {run.id}: already finished")
        return False
    print(f"Seed {run.seed}, run {run.id}: training")
    if store.record(run.id).exists():
        _set_aside(run)
    weights = store.weights, store.best_weights
    for path in (store.checkpoint, *weights, store.progress_file, store.record):
        atomic.clear_scratch(path(run.id))
    return True


def _attempt(group: Sequence[Run], job: TrainSpec, deadline: float) -> None:
    """Trains these runs. Those whose checkpoints are at the same step advance together."""
    log = store.train_log(job.id)
    with ExitStack() as locks:
        runs = {run.seed: run for run in group if _claim(run, locks)}
        with deferring_signals() as signals:
            by_step: dict[tuple[int, int], dict[int, tuple[Trainer, History]]] = defaultdict(dict)
            for run in runs.values():
                with _noting_failure([run]):
                    Progress(log=log).write(run.id)
                    trainer = make_trainer(run, job.device)
                    history = checkpoint.resume(run.id, trainer, run.copies.split)
                    by_step[history.step, len(history.curves)][run.seed] = trainer, history
                    # Until its turn comes it only waits, and must not seem killed if the job ends.
                    waiting = Progress(log=log, step=history.step, steps=trainer.steps, paused=True)
                    if len(by_step) > 1:
                        waiting.write(run.id)
            for seeds in by_step.values():
                with _noting_failure([runs[seed] for seed in seeds]):
                    seconds = job.saving.checkpoint_seconds
                    _train(seeds, job, Supervisor(runs, log, seconds, deadline, signals))
        if signals and not all(run.finished for run in job.runs):
            raise Paused(requeue=False)


def train_job(job: TrainSpec) -> None:
    deadline = time_to_stop(job)
    # Slurm hands out its GPUs itself.
    shares_gpus = job.resources.gpu and not job.on_slurm
    try:
        with gpus.claim_one(store.LOCKS) if shares_gpus else nullcontext():
            runs, size = job.runs, job.resources.together
            for start in range(0, len(runs), size):
                _attempt(runs[start : start + size], job, deadline)
    except Paused as pause:
        if pause.requeue:
            print("The job's time is nearly over, so it goes back in the queue")
            slurm.requeue()
        sys.exit(PAUSED_STATUS)
    if not all(run.finished for run in job.runs):
        sys.exit(1)
