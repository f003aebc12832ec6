"""What a field provides to train one run, and the loop that both fields share."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, Protocol

import numpy as np

from redescent.runs import Metrics, Status

STRIDE_SECONDS = 1
# A network whose outputs vary less than this over its inputs is dead.
DEAD_SPREAD = 1e-4

Summary = dict[str, float | str]
Arrays = Mapping[str, np.typing.NDArray[Any]]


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

    def state(self) -> Arrays:
        """All that changes in training, as far as the seed and the step do not give it."""

    def restore(self, state: Arrays) -> None: ...

    def weights(self) -> Arrays:
        """A matrix for each layer, from inputs to outputs, whose last row is the bias."""


@dataclass
class History:
    """How far the loop has come. With a trainer's state, it is all that a run needs to go on."""

    step: int = 0
    curves: list[Metrics] = field(default_factory=list)
    stepping_seconds: float = 0
    scoring_seconds: float = 0

    @property
    def seconds(self) -> float:
        return self.stepping_seconds + self.scoring_seconds


@dataclass(frozen=True)
class Outcome:
    status: Status
    metrics: Summary
    history: History


def final_row(curves: list[Metrics]) -> Metrics:
    return {name: value for name, value in curves[-1].items() if name not in ("step", "epoch")}


def evaluation_steps(steps: int, evaluations: int) -> list[int]:
    """A logarithmic grid that ends at the last step: wide networks are best very early."""
    return sorted({round(step) for step in np.geomspace(steps, 1, evaluations)})


def fit(
    trainer: Trainer,
    evaluations: int,
    history: History | None = None,
    between_steps: Callable[[History], None] = lambda _: None,
) -> Outcome:
    """Train from where `history` ends. `between_steps` is called about once a second."""
    history = history or History()
    stride = 1
    for stop in evaluation_steps(trainer.steps, evaluations)[len(history.curves) :]:
        while history.step < stop:
            n_steps, started = min(stride, stop - history.step), perf_counter()
            trainer.advance(history.step, history.step + n_steps)
            seconds = perf_counter() - started
            history.step += n_steps
            history.stepping_seconds += seconds
            stride = math.ceil(n_steps * STRIDE_SECONDS / max(seconds, 1e-6))
            between_steps(history)

        started = perf_counter()
        row = {"step": stop, **trainer.evaluate(stop)}
        history.curves.append(row)
        history.scoring_seconds += perf_counter() - started
        print(*(f"{name} {value:.6g}" for name, value in row.items()), sep="  ", flush=True)
        if not all(map(math.isfinite, row.values())):
            return Outcome("diverged", {}, history)

    started = perf_counter()
    status, metrics = trainer.summarise(history.curves)
    history.scoring_seconds += perf_counter() - started
    return Outcome(status, metrics, history)
