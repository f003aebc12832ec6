"""Tries out users' functions before any training starts, so that a mistake shows at once."""

from collections.abc import Iterable

from redescent.specs.jobs import Trial
from redescent.specs.runs import Run
from redescent.training.job import make_trainer


def try_out(trials: Iterable[Trial]) -> None:
    for trial in trials:
        trainer = make_trainer(Run(trial.settings, 0, trial.data), "cpu")
        trainer.advance(0, min(trainer.steps, trial.settings.trial_steps))
