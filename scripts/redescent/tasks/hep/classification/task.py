"""The declaration of the task."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import AfterValidator

from redescent.data.datasets import Dataset
from redescent.data.sources import Data
from redescent.fields import PositiveFraction
from redescent.machine.cost import Work
from redescent.tasks.base import (
    LOWER_THE_RATE,
    Error,
    Interpolation,
    Quantity,
    ReadsData,
    Row,
    Task,
)
from redescent.tasks.hep import reporting
from redescent.tasks.hep.cost import learning_work
from redescent.tasks.hep.settings import Learning, complete
from redescent.tasks.panels import FinalPanel, Line, TrainingPanel

# The classes of a label column are known only once it is read.
CLASSES_ASSUMED = 2
SIGNAL_EFFICIENCY = 0.5


class Classification(Learning):
    """A network that tells the classes of events or of jets apart."""

    task: Literal["classification"] = "classification"
    balanced: bool = True
    # The default is stored as None, so that runs from before this setting keep their names.
    signal_efficiency: Annotated[
        PositiveFraction | None, AfterValidator(lambda e: None if e == SIGNAL_EFFICIENCY else e)
    ] = None


def _objection(dataset: Dataset, name: str) -> str | None:
    if dataset.target is None:
        return None
    return (
        "classification needs a data set with `classes` or a `label`, "
        f"and {name!r} has a target to regress."
    )


def _work(settings: Classification, data: Data | None) -> Work:
    assert data
    return learning_work(settings, data, max(len(data.sources), CLASSES_ASSUMED))


def network_and_data(run: Row) -> str:
    """A title for the runs of a sweep."""
    layers = f"{run['depth']:g} layer{'' if run['depth'] == 1 else 's'}"
    network = layers if run["model"] == "mlp" else run["model"]
    rows = f"{run['n_train_used']:,} {reporting.name_of_rows(run)}"
    return f"{network}, {rows} in {run['n_classes']} classes"


def _of_the_signal(prefix: str, words: str) -> tuple[Quantity, Quantity]:
    auc = Error(f"{words}area above the ROC curve (1 − AUC)", lambda auc: 1 - auc)
    rejection = Error(f"{words}background efficiency (1 / rejection)", lambda r: 1 / r)
    return (
        Quantity(f"{prefix}test_auc", f"{words}test AUC", False, error=auc, is_recent=True),
        Quantity(f"{prefix}test_rejection", f"{words}rejection", error=rejection, is_recent=True),
    )


def _roc_panel(metric: str) -> FinalPanel:
    last = metric.removeprefix("early_stopped_")
    stopped = replace(reporting.STOPPED_ON_VALIDATION, metric=f"early_stopped_{last}")
    return FinalPanel([replace(reporting.LAST_EPOCH, metric=last), stopped])


def _remarks(runs: Sequence[Row]) -> Iterator[str]:
    yield from reporting.remarks(runs)
    for signal in {run["signal"] for run in runs if isinstance(run["signal"], str)}:
        yield f"The AUC and the rejection take the {signal} as the signal."


_ROC_METRICS = *_of_the_signal("", ""), *_of_the_signal("early_stopped_", "early-stopped ")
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
        complete=complete,
        sample=lambda settings: settings.sample(),
    ),
    trainer="redescent.tasks.hep.classification.trainer:make_trainer",
    environment="torch",
    work=_work,
    chosen_by="validation_loss",
    predictor="redescent.tasks.hep.predictor:Predictor",
    together="redescent.tasks.hep.together:join",
    metrics=(
        *reporting.LOSSES,
        Quantity("train_error", "training error rate", logarithmic=False),
        Quantity("validation_error", "validation error rate", logarithmic=False),
        Quantity("test_error", "test error rate", logarithmic=False),
        Quantity("scaled_test_loss", "temperature-scaled test loss"),
        Quantity("temperature", "temperature"),
        Quantity("guessing_error", "error rate of guessing", logarithmic=False),
        *_ROC_METRICS,
        Quantity("signal", "class of the signal"),
        *reporting.EFFECTIVE_NUMBERS,
    ),
    judged=("test_loss", "early_stopped_test_loss", "scaled_test_loss", "test_error"),
    judged_on_request=tuple(metric.name for metric in _ROC_METRICS),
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
    implied_settings=lambda settings: {
        **reporting.implied_settings(settings),
        "signal_efficiency": SIGNAL_EFFICIENCY,
    },
    wording={
        **reporting.WORDING,
        "balanced": lambda balanced: "balanced" if balanced else "natural prior",
    },
    remarks=_remarks,
    panel_of=_roc_panel,
    footnote=reporting.footnote,
)
