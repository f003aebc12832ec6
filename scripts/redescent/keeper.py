"""Looks after a run between its steps: reports progress, saves, and stops it in time."""

import math
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from redescent import checkpoint, slurm
from redescent.progress import Progress
from redescent.specs import TrainSpec
from redescent.trainer import History, Trainer

PROGRESS_SECONDS = 2
SAVED_MB_PER_SECOND = 100


class Paused(Exception):
    """The job has to end, and all that it did is saved."""

    def __init__(self, out_of_time: bool) -> None:
        self.out_of_time = out_of_time


def time_to_stop(job: TrainSpec) -> float:
    """When to stop, so that a last evaluation and the save still fit into the job's time."""
    if not job.on_slurm or (left := slurm.seconds_left()) is None:
        return math.inf
    margin = 60 + left / 100 + job.resources.mem_mb / SAVED_MB_PER_SECOND
    return time.monotonic() + left - min(margin, left / 2)


@dataclass
class Keeper:
    run_id: str
    trainer: Trainer
    progress: Progress
    checkpoint_seconds: float
    deadline: float
    signalled: bool = False

    def __post_init__(self) -> None:
        self._saved, self._reported = time.monotonic(), -math.inf

    @contextmanager
    def catching_signals(self) -> Iterator[None]:
        """A signal only leaves a note, as it may come in mid-step, and Slurm sends two."""

        def note(*_: object) -> None:
            self.signalled = True

        before = {number: signal.signal(number, note) for number in (signal.SIGTERM, signal.SIGINT)}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def between_steps(self, history: History) -> None:
        now = time.monotonic()
        stopping = self.signalled or now > self.deadline
        if stopping or now > self._saved + self.checkpoint_seconds:
            checkpoint.save(self.run_id, self.trainer, history)
            self._saved = time.monotonic()
        if stopping or now > self._reported + PROGRESS_SECONDS:
            self.progress.step, self.progress.steps = history.step, self.trainer.steps
            self.progress.paused = stopping
            self.progress.write(self.run_id)
            self._reported = now
        if stopping:
            print(f"Saved at step {history.step:,} of {self.trainer.steps:,}")
            raise Paused(out_of_time=not self.signalled)
