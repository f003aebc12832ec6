"""What comes before any training: the checks of the data, and a trial of users' functions."""

from collections.abc import Iterable

from redescent.data.checks import check
from redescent.specs.jobs import CheckSpec, Trial
from redescent.specs.runs import Run
from redescent.training.job import make_trainer


def try_out(trials: Iterable[Trial]) -> None:
    for trial in trials:
        trainer = make_trainer(Run(trial.settings, 0, trial.data), "cpu")
        trainer.advance(0, min(trainer.steps, trial.settings.trial_steps))


def check_and_try_out(spec: CheckSpec) -> None:
    check(spec.demands)
    try_out(spec.trials)
