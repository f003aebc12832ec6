"""The training loop, which is the same for all tasks."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np

from redescent.store.records import Metrics, Status
from redescent.tasks.base import plain_name
from redescent.tasks.trainer import Advance, Summary, Trainer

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


# The runs that train together, by their seed. One is the usual case.
Seeds = Mapping[int, tuple[Trainer, History]]


def evaluation_steps(steps: int, evaluations: int) -> list[int]:
    """The steps after which to evaluate. They are logarithmic, as wide networks are best early."""
    return sorted({round(step) for step in np.geomspace(steps, 1, evaluations)})


def _evaluate(trainer: Trainer, history: History, name: str) -> Outcome | None:
    """Adds a row to the curves. If the run has diverged or is complete, gives its outcome."""
    started, outcome = perf_counter(), None
    row = {"step": history.step, **trainer.evaluate(history.step)}
    history.curves.append(row)
    shown = (f"{key} {value:.6g}" for key, value in row.items() if key == plain_name(key))
    print(name, *shown, sep="  ", flush=True)
    if not all(map(math.isfinite, row.values())):
        outcome = Outcome("diverged", {}, history)
    elif history.step == trainer.steps:
        outcome = Outcome(*trainer.summarise(history.curves), history)
    history.scoring_seconds += perf_counter() - started
    return outcome


def fit(
    seeds: Seeds,
    advance: Advance,
    between_steps: Callable[[Seeds], None] = lambda _: None,
    evaluated: Callable[[int], None] = lambda seed: None,
) -> Iterator[tuple[int, Outcome]]:
    """Trains seeds whose histories end at the same step, and gives each outcome once it is known.

    `between_steps` is called about once a second, with the seeds that are still training.
    """
    training, stride = dict(seeds), 1
    trainer, first = next(iter(training.values()))
    step = first.step
    for stop in evaluation_steps(trainer.steps, trainer.evaluations)[len(first.curves) :]:
        while step < stop and training:
            n_steps, started = min(stride, stop - step), perf_counter()
            advance(step, step + n_steps)
            step, seconds = step + n_steps, perf_counter() - started
            for _, history in training.values():
                history.step = step
                history.stepping_seconds += seconds / len(training)
            stride = math.ceil(n_steps * STRIDE_SECONDS / max(seconds, 1e-6))
            between_steps(training)
        for seed, (trainer, history) in list(training.items()):
            outcome = _evaluate(trainer, history, f"seed {seed}")
            evaluated(seed)
            if outcome:
                del training[seed]
                yield seed, outcome
