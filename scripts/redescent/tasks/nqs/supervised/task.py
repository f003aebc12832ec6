"""The declaration of the task."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from redescent.data.sources import Data
from redescent.fields import Count, Fraction, Positive, PositiveFraction
from redescent.machine.cost import Work, dense_parameters
from redescent.tasks.base import LOWER_THE_RATE, STEP, WIDTH, Requirement, Row, Settings, Task
from redescent.tasks.nqs import reporting
from redescent.tasks.nqs.settings import training_size, with_one_size
from redescent.tasks.panels import FinalPanel, Landmark, Published, TrainingPanel

WITH_TRAINING_SET = ("top", "fixed_sample")
# By width, from the arrays that go with arXiv:2508.00068.
PUBLISHED = {
    "test_loss": {36: 4.0e-3, 156: 1.8e-2, 432: 2.6e-3},
    "infidelity": {36: 4.8e-5, 156: 8.7e-4, 432: 1.4e-5},
}


class Supervised(Settings):
    """A fit to the exact ground state of the Ising chain. The defaults are those of Moss et al."""

    task: Literal["supervised"] = "supervised"
    depth: Count = 3
    sites: Annotated[Count, Field(ge=3, le=16)] = 12
    field: Positive = 1.0
    training: Literal["top", "fixed_sample", "fresh_samples", "vmc"] = "top"
    train_fraction: PositiveFraction | None = 0.75
    n_train: Count | None = None
    # A fixed sample is replaced by a fresh one after so many steps.
    steps_per_sample: Count | None = None
    steps: Count = 720_000
    batch_size: Count = 64
    learning_rate: Positive = 1e-3
    decay: Annotated[Positive, Field(le=1)] = 0.99
    warmup: Fraction | None = None
    evaluations: Count = 20

    @model_validator(mode="before")
    @classmethod
    def _unset_what_has_no_effect(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Sweeping such a setting then makes no more runs."""
        training = given.get("training", "top")
        unused = [] if training == "fixed_sample" else ["steps_per_sample"]
        unused += [] if training in WITH_TRAINING_SET else ["train_fraction", "n_train"]
        unused += ["warmup"] if given.get("warmup") == 0 else []
        return with_one_size(given | dict.fromkeys(unused))

    @model_validator(mode="after")
    def _leaves_a_test_set(self) -> Self:
        if self.training in WITH_TRAINING_SET:
            self.training_size()
        return self

    def training_size(self) -> int:
        return training_size(self.n_train, self.train_fraction, 2**self.sites)


def _given(run: Row, key: str) -> Any:
    """Tables hold NaN for an unset setting."""
    value = run.get(key)
    return None if isinstance(value, float) and math.isnan(value) else value


_HAS_TRAINING_SET = Requirement(
    lambda run: run["training"] in WITH_TRAINING_SET and not _given(run, "steps_per_sample"),
    "a fixed training set",
)


def _work(settings: Supervised, _: Data | None) -> Work:
    width, depth, dimension = settings.width, settings.depth, 2**settings.sites
    n_params = dense_parameters(settings.sites, *[width] * depth, 1) + 2 * width * depth
    # VMC evaluates the network on all configurations in each step, to draw its samples.
    rows = 3 * settings.batch_size + (dimension if settings.training == "vmc" else 0)
    floats = 8 * n_params + 4 * (rows + dimension) * width + 2048 * settings.batch_size
    return Work(
        n_params=n_params,
        steps=settings.steps,
        # XLA's products are twice as fast as those that the rate of a processor is fitted to.
        flop_per_step=n_params * rows,
        overhead={"cpu": 9e-6 * depth, "cuda": 4e-5 * depth},
        flop_of_all_evaluations=settings.evaluations * 2 * n_params * dimension,
        n_bytes=4 * floats,
    )


def _has_stalled(run: Row, first: Row) -> bool:
    # A fit to fresh samples stores no loss. The infidelity covers the same configurations.
    of_the_fit = "train_loss" if _HAS_TRAINING_SET.is_met(run) else "infidelity"
    objective = "relative_error" if run["training"] == "vmc" else of_the_fit
    return bool(run[objective] > (1 - reporting.LEAST_PROGRESS) * first.get(objective, math.inf))


def _has_published_settings(run: Row) -> bool:
    theirs = Supervised(width=1).model_dump(exclude={"width", "evaluations"})
    return all(_given(run, key) == value for key, value in theirs.items())


def chain_panel(run: Row, metric: str) -> FinalPanel:
    published = None
    if metric in PUBLISHED and _has_published_settings(run):
        published = Published(PUBLISHED[metric], "Moss et al., published")
    dimension = 2 ** run["sites"]
    landmarks = [Landmark(dimension, "as many parameters as states")]
    if _HAS_TRAINING_SET.is_met(run):
        size = training_size(_given(run, "n_train"), _given(run, "train_fraction"), dimension)
        landmarks.append(Landmark(size, "as many as the training set", style="--"))
    return reporting.fit_panel(metric, *landmarks, published=published)


def final_panels(run: Row) -> list[FinalPanel]:
    first = "test_loss" if _HAS_TRAINING_SET.is_met(run) else "relative_error"
    return [chain_panel(run, first), chain_panel(run, "infidelity")]


SUPERVISED = Task(
    settings=Supervised,
    revision=1,
    data=reporting.EXACT_STATE,
    trainer="redescent.tasks.nqs.supervised.trainer:SupervisedTrainer",
    environment="jax",
    work=_work,
    metrics=reporting.fit_metrics(training_set=_HAS_TRAINING_SET),
    judged=("test_loss", "relative_error", "infidelity"),
    axes=(WIDTH,),
    time=STEP,
    is_judged_over_time=False,
    interpolation=None,
    has_stalled=_has_stalled,
    figure_row=lambda runs: [*final_panels(runs[0]), TrainingPanel("infidelity")],
    advice_on_failures=LOWER_THE_RATE,
    neutral_settings=("evaluations",),
    wording=reporting.WORDING,
)
