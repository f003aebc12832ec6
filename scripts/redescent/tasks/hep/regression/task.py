"""The declaration of the task."""

from collections.abc import Sequence
from typing import Literal

from redescent.data.datasets import Dataset
from redescent.tasks.base import LOWER_THE_RATE, Interpolation, Quantity, ReadsData, Row, Task
from redescent.tasks.hep import reporting
from redescent.tasks.hep.cost import learning_work
from redescent.tasks.hep.settings import Learning, complete
from redescent.tasks.panels import FinalPanel, Line, Panel, TrainingPanel


class Regression(Learning):
    """A network that finds a jet's log pT from its tracks, or a number from a flat table."""

    task: Literal["regression"] = "regression"


def _objection(dataset: Dataset, name: str) -> str | None:
    if dataset.target is not None:
        return None
    return f"regression needs a data set with a `target`, and {name!r} has classes."


def training_set(run: Row) -> str:
    """A title for the runs of a sweep."""
    return f"Training on {run['n_train_used']:,} {reporting.name_of_rows(run)}"


def loss_panel(run: Row) -> FinalPanel:
    on_jets = r"four-parameter fit to the tracks’ $\Sigma\,p_\mathrm{T}$"
    label = on_jets if reporting.name_of_rows(run) == "jets" else "linear fit"
    baseline = Line("baseline_test_loss", "black", label, style="-.", is_baseline=True)
    stopped = reporting.STOPPED_ON_VALIDATION, reporting.STOPPED_ON_TEST
    return FinalPanel([reporting.LAST_EPOCH, *stopped, baseline])


def _figure_row(runs: Sequence[Row]) -> list[Panel]:
    return [loss_panel(runs[0]), TrainingPanel("train_loss"), TrainingPanel("test_loss")]


REGRESSION = Task(
    settings=Regression,
    revision=1,
    data=ReadsData(
        objection=_objection,
        complete=complete,
        sample=lambda settings: settings.sample(),
    ),
    trainer="redescent.tasks.hep.regression.trainer:make_trainer",
    environment="torch",
    work=lambda settings, data: learning_work(settings, data, 1),
    chosen_by="validation_loss",
    predictor="redescent.tasks.hep.predictor:Predictor",
    together="redescent.tasks.hep.together:join",
    metrics=(
        *reporting.LOSSES,
        Quantity("baseline_test_loss", "test loss of a simple fit"),
        *reporting.EFFECTIVE_NUMBERS,
    ),
    judged=("test_loss", "early_stopped_test_loss"),
    axes=reporting.AXES,
    time=reporting.EPOCH,
    is_judged_over_time=True,
    interpolation=Interpolation("train_loss", reporting.ADVICE_TO_INTERPOLATE),
    # The target is standardised, so guessing its mean has a loss of 1.
    has_stalled=lambda run, first: reporting.has_stalled(run, first, 1),
    figure_row=_figure_row,
    advice_on_failures=LOWER_THE_RATE,
    remedies=reporting.STOP_EARLY,
    implied_settings=reporting.implied_settings,
    wording=reporting.WORDING,
    remarks=reporting.remarks,
    footnote=reporting.footnote,
)
