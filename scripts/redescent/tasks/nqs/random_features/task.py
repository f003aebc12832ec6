"""The declaration of the task."""

from collections.abc import Sequence
from statistics import median
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from redescent.data.sources import Data
from redescent.fields import Count, PositiveFraction
from redescent.machine.cost import Work
from redescent.tasks.base import STEP, WIDTH, Row, Settings, Task
from redescent.tasks.nqs import reporting
from redescent.tasks.nqs.settings import (
    CRITICAL_COUPLING,
    MAX_EXACT_LATTICE,
    NAMED_COUPLINGS,
    Coupling,
    training_size,
    with_one_size,
)
from redescent.tasks.panels import Landmark, Panel


class RandomFeatures(Settings):
    """A least-norm fit of random features to the exact ground state of the gauge theory."""

    task: Literal["random_features"] = "random_features"
    lattice: Annotated[Count, Field(ge=2, le=MAX_EXACT_LATTICE)] = 3
    coupling: Coupling = CRITICAL_COUPLING
    training: Literal["top", "fixed_sample"] = "top"
    train_fraction: PositiveFraction | None = 0.75
    n_train: Count | None = None

    @model_validator(mode="before")
    @classmethod
    def _has_one_size(cls, given: dict[str, Any]) -> dict[str, Any]:
        return with_one_size(given)

    @model_validator(mode="after")
    def _leaves_a_test_set(self) -> Self:
        self.training_size()
        return self

    def training_size(self) -> int:
        return training_size(self.n_train, self.train_fraction, n_fluxes(self.lattice))


def n_fluxes(lattice: int) -> int:
    """The dimension of the gauge-invariant Hilbert space."""
    return 1 << lattice**2 - 1


def _work(settings: RandomFeatures, _: Data | None) -> Work:
    width, dimension = settings.width, n_fluxes(settings.lattice)
    return Work(
        n_params=width,
        steps=1,
        flop_per_step=20 * dimension * width * min(dimension, width),
        overhead={"cpu": 0},
        flop_of_all_evaluations=0,
        n_bytes=32 * dimension * width,
    )


def _figure_row(runs: Sequence[Row]) -> list[Panel]:
    n_train = median(run["n_train_used"] for run in runs)
    landmark = Landmark(n_train, "as many features as configurations")
    return [reporting.fit_panel(y, landmark) for y in ("test_loss", "infidelity", "relative_error")]


RANDOM_FEATURES = Task(
    settings=RandomFeatures,
    revision=1,
    data=reporting.EXACT_STATE,
    trainer="redescent.tasks.nqs.random_features.trainer:RandomFeatureTrainer",
    environment="jax",
    work=_work,
    metrics=reporting.fit_metrics(),
    judged=("test_loss", "relative_error", "infidelity"),
    axes=(WIDTH,),
    time=STEP,
    is_judged_over_time=False,
    interpolation=None,
    # A least-norm fit is solved in one step.
    has_stalled=lambda run, first: False,
    figure_row=_figure_row,
    named_values={"coupling": NAMED_COUPLINGS},
    wording=reporting.WORDING,
)
