"""The declaration of the task."""

from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import model_validator

from redescent.data.datasets import Dataset
from redescent.data.sources import TRACKS_PER_JET, Data
from redescent.errors import SettingError
from redescent.fields import Count, Fraction
from redescent.machine.cost import Work, dense_parameters
from redescent.tasks.base import LOWER_THE_RATE, Interpolation, Quantity, ReadsData, Row, Task
from redescent.tasks.hep import reporting
from redescent.tasks.hep.cost import NetworkSize, learning_work, mlp_size
from redescent.tasks.hep.settings import MLP_DEPTH, MLP_SETTINGS, Learning
from redescent.tasks.panels import FinalPanel, Line, Panel, TrainingPanel

TRANSFORMER_SETTINGS = ("heads", "feedforward_ratio", "pooling")


class Regression(Learning):
    """A transformer that finds a jet's log pT from its tracks, or an MLP on a flat table."""

    task: Literal["regression"] = "regression"
    depth: Count | None = 2
    heads: Count | None = 1
    feedforward_ratio: Count | None = 4
    pooling: Literal["sum", "mean"] | None = "sum"
    warmup: Fraction = 0.05
    init: Literal["he", "torch"] | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not self.on_jets:
            self._require(() if self.model else MLP_SETTINGS)
            return self
        self._require(("depth", *TRANSFORMER_SETTINGS))
        if self.heads and self.width % self.heads:
            raise ValueError(
                f"`heads` ({self.heads}) must divide `width` ({self.width}); change one of them"
            )
        return self

    @property
    def on_jets(self) -> bool:
        return any(getattr(self, key) for key in TRANSFORMER_SETTINGS)


def _objection(dataset: Dataset, name: str) -> str | None:
    if dataset.target is not None:
        return None
    return (
        "regression needs a data set with a `target`, or of the kind `jets`, "
        f"and {name!r} has classes."
    )


def _for_flat_table(given: dict[str, Any]) -> dict[str, Any]:
    """Adds the MLP's defaults, and unsets the transformer's settings, which have no effect."""
    defaults = {"depth": MLP_DEPTH, "init": "he", "warmup": 0.0}
    return {**defaults, **given, **dict.fromkeys(TRANSFORMER_SETTINGS)}


def _complete(given: dict[str, Any], dataset: Dataset) -> dict[str, Any]:
    if dataset.kind == "events":
        return _for_flat_table(given)
    for key in ("model", "init"):
        if given.get(key) is not None:
            raise SettingError(
                key,
                "this is for flat tables, and jets are for the transformer. Remove the setting.",
            )
    # With none of the transformer's settings, `on_jets` would be false.
    return {**given, "heads": 1} if given.get("heads") is None else given


def transformer_size(settings: Regression, n_features: int) -> NetworkSize:
    assert settings.depth
    assert settings.feedforward_ratio
    width = settings.width
    attention = dense_parameters(width, 3 * width) + dense_parameters(width, width)
    feedforward = dense_parameters(width, settings.feedforward_ratio * width, width)
    encoder = settings.depth * (attention + feedforward + 4 * width)
    return NetworkSize(
        n_params=dense_parameters(n_features, width) + encoder + dense_parameters(width, width, 1),
        depth=settings.depth,
        tokens_per_row=TRACKS_PER_JET,
        activations_per_layer=40,
        overhead_per_layer={"cpu": 230e-6, "cuda": 195e-6},
        together_on={"cuda"},
    )


def _work(settings: Regression, data: Data | None) -> Work:
    assert data
    n_features = len(data.features)
    if settings.on_jets:
        return learning_work(settings, data, transformer_size(settings, n_features))
    return learning_work(settings, data, mlp_size(settings, n_features, 1))


def _implied_settings(settings: Row) -> Row:
    return {"label_noise": 0.0, "model": "transformer" if "heads" in settings else "mlp"}


def _is_on_jets(run: Row) -> bool:
    return bool(run["model"] == "transformer")


def training_set(run: Row) -> str:
    """A title for the runs of a sweep."""
    return f"Training on {run['n_train_used']:,} {'jets' if _is_on_jets(run) else 'events'}"


def loss_panel(run: Row) -> FinalPanel:
    on_jets = r"four-parameter fit to the tracks’ $\Sigma\,p_\mathrm{T}$"
    label = on_jets if _is_on_jets(run) else "linear fit"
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
        complete=_complete,
        sample=lambda settings: settings.sample(),
    ),
    trainer="redescent.tasks.hep.regression.trainer:make_trainer",
    environment="torch",
    work=_work,
    together="redescent.tasks.hep.together:join",
    metrics=(*reporting.LOSSES, Quantity("baseline_test_loss", "test loss of a simple fit")),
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
    implied_settings=_implied_settings,
    wording=reporting.WORDING,
    footnote=reporting.shortfall,
)
