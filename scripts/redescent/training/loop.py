"""The training loop, which is the same for all tasks."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np

from redescent.store.records import Metrics, Status
from redescent.tasks.trainer import Summary, Trainer

# The loop asks the trainer for about this much work at a time.
STRIDE_SECONDS = 1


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


def evaluation_steps(steps: int, evaluations: int) -> list[int]:
    """The steps after which to evaluate. They are logarithmic, as wide networks are best early."""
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
