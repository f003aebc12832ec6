"""The declaration of the task."""

import math
from typing import Literal, Self

from pydantic import model_validator

from redescent.data.datasets import Dataset
from redescent.data.sources import Data
from redescent.fields import Count
from redescent.machine.cost import Work
from redescent.tasks.base import LOWER_THE_RATE, Interpolation, Quantity, ReadsData, Row, Task
from redescent.tasks.hep import reporting
from redescent.tasks.hep.cost import learning_work, mlp_size
from redescent.tasks.hep.settings import MLP_DEPTH, MLP_SETTINGS, Learning
from redescent.tasks.panels import FinalPanel, Line, TrainingPanel

# The classes of a label column are known only once it is read.
CLASSES_ASSUMED = 2


class Classification(Learning):
    """An MLP, or the user's own network, that tells the classes of events apart."""

    task: Literal["classification"] = "classification"
    depth: Count | None = MLP_DEPTH
    balanced: bool = True
    init: Literal["he", "torch"] | None = "he"

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        self._require(() if self.model else MLP_SETTINGS)
        return self


def _objection(dataset: Dataset, name: str) -> str | None:
    if dataset.target is None:
        return None
    return (
        "classification needs a data set of the kind `events` with `classes` or a `label`, "
        f"and {name!r} has a target to regress."
    )


def _work(settings: Classification, data: Data | None) -> Work:
    assert data
    n_classes = max(len(data.sources), CLASSES_ASSUMED)
    return learning_work(settings, data, mlp_size(settings, len(data.features), n_classes))


def network_and_data(run: Row) -> str:
    """A title for the runs of a sweep."""
    layers = f"{run['depth']:g} layer{'' if run['depth'] == 1 else 's'}"
    network = layers if run["model"] == "mlp" else run["model"]
    return f"{network}, {run['n_train_used']:,} events in {run['n_classes']} classes"


LOSS_PANEL = FinalPanel(
    [
        reporting.LAST_EPOCH,
        reporting.STOPPED_ON_VALIDATION,
        reporting.STOPPED_ON_TEST,
        Line("scaled_test_loss", "orange", "last epoch, temperature-scaled", style="-."),
    ]
)
ERROR_PANEL = FinalPanel([Line("test_error", "vermilion", marker="o")])

CLASSIFICATION = Task(
    settings=Classification,
    revision=1,
    data=ReadsData(
        objection=_objection,
        complete=lambda given, dataset: given,
        sample=lambda settings: settings.sample(),
    ),
    trainer="redescent.tasks.hep.classification.trainer:make_trainer",
    environment="torch",
    work=_work,
    together="redescent.tasks.hep.together:join",
    metrics=(
        *reporting.LOSSES,
        Quantity("train_error", "training error rate", logarithmic=False),
        Quantity("validation_error", "validation error rate", logarithmic=False),
        Quantity("test_error", "test error rate", logarithmic=False),
        Quantity("scaled_test_loss", "temperature-scaled test loss"),
        Quantity("temperature", "temperature"),
        Quantity("guessing_error", "error rate of guessing", logarithmic=False),
    ),
    judged=("test_loss", "early_stopped_test_loss", "scaled_test_loss", "test_error"),
    axes=reporting.AXES,
    time=reporting.EPOCH,
    is_judged_over_time=True,
    interpolation=Interpolation("train_error", reporting.ADVICE_TO_INTERPOLATE, "guessing_error"),
    has_stalled=lambda run, first: reporting.has_stalled(run, first, math.log(run["n_classes"])),
    figure_row=lambda runs: [LOSS_PANEL, ERROR_PANEL, TrainingPanel("test_loss")],
    advice_on_failures=LOWER_THE_RATE,
    remedies={
        **reporting.STOP_EARLY,
        "scaled_test_loss": "divide the logits by a temperature, fitted on validation data",
    },
    implied_settings=lambda settings: {"label_noise": 0.0, "model": "mlp"},
    wording={
        **reporting.WORDING,
        "balanced": lambda balanced: "balanced" if balanced else "natural prior",
    },
    footnote=reporting.shortfall,
)
