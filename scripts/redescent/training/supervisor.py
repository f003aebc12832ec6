"""Looks after runs between their steps: reports progress, saves, and stops them in time."""

import math
import signal
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from redescent.machine import slurm
from redescent.specs.jobs import TrainSpec
from redescent.specs.runs import Run
from redescent.store.progress import Progress
from redescent.training import checkpoint
from redescent.training.loop import Seeds

PROGRESS_SECONDS = 2
SAVED_MB_PER_SECOND = 100


class Paused(Exception):
    """The job has to end, and all that it did is saved."""

    def __init__(self, requeue: bool) -> None:
        self.requeue = requeue


def time_to_stop(job: TrainSpec) -> float:
    """When to stop, so that a last evaluation and the save still fit into the job's time."""
    if not job.on_slurm or (left := slurm.seconds_left()) is None:
        return math.inf
    margin = 60 + left / 100 + job.resources.mem_mb / SAVED_MB_PER_SECOND
    return time.monotonic() + left - min(margin, left / 2)


@contextmanager
def deferring_signals() -> Iterator[list[int]]:
    """Collects the signals to stop in a list, so that the run can stop between two steps."""
    received: list[int] = []
    stopping = [signal.SIGTERM, signal.SIGINT]
    # Under nohup a closed terminal is no reason to stop.
    stopping += [signal.SIGHUP] * (signal.getsignal(signal.SIGHUP) != signal.SIG_IGN)
    before = {n: signal.signal(n, lambda number, _: received.append(number)) for n in stopping}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@dataclass
class Supervisor:
    # By seed.
    runs: Mapping[int, Run]
    log: Path
    checkpoint_seconds: float
    deadline: float
    signals: list[int]

    def __post_init__(self) -> None:
        self._saved, self._reported = time.monotonic(), -math.inf
        # A job whose time is over before its first step would be requeued for ever. It fails
        # instead, and its retry asks for more time.
        self._had_time = self._saved < self.deadline

    def between_steps(self, seeds: Seeds) -> None:
        now = time.monotonic()
        stopping = bool(self.signals) or now > self.deadline
        if stopping or now > self._saved + self.checkpoint_seconds:
            for seed, (trainer, history) in seeds.items():
                checkpoint.save(self.runs[seed].id, trainer, history, self.runs[seed].copies.split)
            self._saved = time.monotonic()
        if stopping or now > self._reported + PROGRESS_SECONDS:
            for seed, (trainer, history) in seeds.items():
                progress = Progress(
                    log=self.log, step=history.step, steps=trainer.steps, paused=stopping
                )
                progress.write(self.runs[seed].id)
            self._reported = now
        if stopping:
            print(f"Saved at step {progress.step:,} of {progress.steps:,}")
            raise Paused(requeue=self._had_time and not self.signals)
