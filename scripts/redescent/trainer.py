"""What a field provides to train one run, and the loop that both fields share."""

import math
import time
from dataclasses import dataclass
from itertools import pairwise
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
        """Take the steps from `start` up to `stop`, and wait for the device to finish them."""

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
    # The part of `seconds` that went into evaluations and the summary.
    scoring_seconds: float


def evaluation_steps(steps: int, evaluations: int) -> list[int]:
    """A logarithmic grid that ends at the last step: wide networks are best very early."""
    return sorted({round(step) for step in np.geomspace(steps, 1, evaluations)})


def fit(trainer: Trainer, steps: int, evaluations: int) -> Outcome:
    started, advancing = time.perf_counter(), 0.0
    curves: list[Metrics] = []

    def outcome(status: Status, metrics: Summary) -> Outcome:
        seconds = time.perf_counter() - started
        return Outcome(status, metrics, curves, seconds, seconds - advancing)

    for start, stop in pairwise([0, *evaluation_steps(steps, evaluations)]):
        before = time.perf_counter()
        trainer.advance(start, stop)
        advancing += time.perf_counter() - before
        row = trainer.evaluate(stop)
        curves.append({"step": stop, **row})
        print(*(f"{name} {value:.6g}" for name, value in curves[-1].items()), sep="  ", flush=True)
        if not all(map(math.isfinite, row.values())):
            return outcome("diverged", {})
    return outcome(*trainer.summarise(curves))
