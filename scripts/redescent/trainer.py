"""What a field provides to train one run, and the loop that both fields share."""

import math
import time
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from redescent.runs import Metrics, Status

Summary = dict[str, float | str]


class Trainer(Protocol):
    """Its randomness follows from the seed and the step, not from when it is evaluated."""

    n_params: int
    device_name: str
    # Under a ceiling on `n_train` only the data tell these. VMC has no classes.
    steps: int
    train_counts: list[int]

    def advance(self, start: int, stop: int) -> None:
        """Take the steps from `start` up to `stop`."""

    def evaluate(self, step: int) -> Metrics:
        """One row of the curves. A value that is not finite means that the run has diverged."""

    def summarise(self, curves: list[Metrics]) -> tuple[Status, Summary]:
        """The status and the metrics of a run that has reached its last step."""


@dataclass(frozen=True)
class Outcome:
    status: Status
    metrics: Summary
    curves: list[Metrics]
    seconds: float


def evaluation_steps(steps: int, evaluations: int) -> list[int]:
    """A logarithmic grid that ends at the last step: wide networks are best very early."""
    return sorted({round(step) for step in np.geomspace(steps, 1, evaluations)})


def fit(trainer: Trainer, steps: int, evaluations: int) -> Outcome:
    started = time.perf_counter()
    curves: list[Metrics] = []
    step = 0
    for stop in evaluation_steps(steps, evaluations):
        trainer.advance(step, stop)
        step = stop
        row = trainer.evaluate(step)
        curves.append({"step": step, **row})
        print(*(f"{name} {value:.6g}" for name, value in curves[-1].items()), sep="  ", flush=True)
        if not all(map(math.isfinite, row.values())):
            return Outcome("diverged", {}, curves, time.perf_counter() - started)
    status, metrics = trainer.summarise(curves)
    return Outcome(status, metrics, curves, time.perf_counter() - started)
