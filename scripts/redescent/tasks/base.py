"""What a task declares. The planner, the tables, the verdicts and the figures know only this."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Generic, Self, TypeVar

from redescent.data.datasets import Dataset
from redescent.data.demands import SampleRequest
from redescent.data.sources import Data
from redescent.errors import suggest
from redescent.fields import Count, Strict
from redescent.machine.cost import Work
from redescent.tasks.panels import FinalPanel, Line, Panel

# Values by name: the settings of a run, or its whole row of runs.csv.
Row = Mapping[str, Any]


class Settings(Strict):
    """All that decides the result of a run, besides its seed and its data."""

    # The settings that name a user's function. Each maps to the field in which the planner notes
    # the hash of its source, so that an edit to that source makes new runs.
    user_code: ClassVar[Mapping[str, str]] = {}
    # How many steps try such a function out, once its trainer is made.
    trial_steps: ClassVar[int] = 1

    task: str
    width: Count

    @property
    def user_functions(self) -> dict[str, str]:
        """The functions of a user's that these settings name, by their setting."""
        return {key: function for key in self.user_code if (function := getattr(self, key))}

    def for_a_trial(self) -> Self:
        """Settings under which a first step is cheap, and yet shows mistakes in a user's code."""
        return self


TaskSettings = TypeVar("TaskSettings", bound=Settings)


@dataclass(frozen=True)
class Requirement:
    """A condition on a run, with a phrase that completes "it needs ...".

    It is given the settings, and also the metrics once there are any.
    """

    is_met: Callable[[Row], bool]
    phrase: str


@dataclass(frozen=True)
class Error:
    """What is tested for a peak in place of a metric of which more is better."""

    label: str
    of: Callable[[Any], Any]


@dataclass(frozen=True)
class Quantity:
    """A column of the tables. `label` is its name in a sentence, and so starts in lower case."""

    name: str
    label: str
    logarithmic: bool = True
    # For a metric that cannot be measured under all settings.
    requires: Requirement | None = None
    error: Error | None = None
    # Whether the runs of earlier releases lack it. They are trained again if a verdict needs it.
    is_recent: bool = False

    @property
    def as_tested(self) -> "Quantity":
        return replace(self, label=self.error.label) if self.error else self

    def is_measured(self, settings: Row) -> bool:
        return self.requires is None or self.requires.is_met(settings)


WIDTH = Quantity("width", "width")
PARAMETERS = Quantity("n_params", "parameters")
STEP = Quantity("step", "step")
LOWER_THE_RATE = "try a lower `learning_rate`"


@dataclass(frozen=True)
class Interpolation:
    """How to tell that a network has fitted its training set."""

    # A training loss or error, which must fall below the limit in analysis/sweeps.py.
    metric: str
    # What to tell a user whose networks never get there, as a clause.
    advice: str
    # A metric with the value that mere guessing gives. A fit must also be far below that.
    guessing: str | None = None


@dataclass(frozen=True)
class ComputedData:
    """The task reads no data set. `credit` is what its figures say that they are based on."""

    credit: str


@dataclass(frozen=True)
class ReadsData(Generic[TaskSettings]):
    """The task trains on a data set of the config."""

    # Why the task cannot use this data set of this name, or None if it can.
    objection: Callable[[Dataset, str], str | None]
    # The settings that a user gave, with the defaults that depend on the data set.
    complete: Callable[[dict[str, Any], Dataset], dict[str, Any]]
    sample: Callable[[TaskSettings], SampleRequest]


@dataclass(frozen=True, kw_only=True)
class Task(Generic[TaskSettings]):
    """A task's declaration. The module that holds it imports no framework, and not even NumPy."""

    settings: type[TaskSettings]
    # Raise it when the mathematics changes: the samples that are drawn, the training or a metric.
    # All runs of the task are then trained again. A mere change in rounding does not count.
    revision: int
    data: ComputedData | ReadsData[TaskSettings]

    # "module:name" of what makes a `Trainer` from (settings, seed, processor, *paths of shards).
    # It is text, so that only a training job imports the framework.
    trainer: str
    # The file in envs/ that training needs under conda, without its ending.
    environment: str
    work: Callable[[TaskSettings, Data | None], Work]

    # The columns of runs.csv that a run fills, in their order.
    metrics: tuple[Quantity, ...]
    # The metrics that are tested for a peak. The first that a run measures gives the answer.
    judged: tuple[str, ...]
    # The settings along which curves are tested and drawn. `WIDTH` comes first.
    axes: tuple[Quantity, ...]
    # What counts the progress of training, and whether curves along it are tested too.
    time: Quantity
    is_judged_over_time: bool
    # None if there is no scale on which a training loss is small.
    interpolation: Interpolation | None
    # Whether a run learned next to nothing, by its training objective and never by a test loss. It
    # takes the run's row of runs.csv, and its evaluation after the first step, which may be empty.
    has_stalled: Callable[[Row, Row], bool]
    # The panels that show a sweep in the figure of a study, given the rows of its runs.
    figure_row: Callable[[Sequence[Row]], Sequence[Panel]]

    # The rest is optional.
    # Further metrics that a study's `metric` may name. The first also gives the answer for runs
    # that measure none of the `judged` ones.
    judged_on_request: tuple[str, ...] = ()
    # The metric by whose lowest value a network is chosen for use, and "module:name" of what
    # scores files with it and exports it. See cli/using/.
    chosen_by: str | None = None
    predictor: str | None = None
    # "module:name" of what makes one `Advance` of several trainers, if `work` lets them join.
    together: str | None = None
    # What to tell a user whose runs diverge or collapse, as a clause.
    advice_on_failures: str = ""
    # Judged metrics that show what the first one becomes under some remedy. Each has the clause
    # that advises this remedy where it lowers a peak. The first that does so is advised.
    remedies: Mapping[str, str] = field(default_factory=dict)
    # Settings that change no final metric. Studies that differ in them still join into one curve.
    neutral_settings: tuple[str, ...] = ()
    # What tables show for the settings that a run's identity leaves unset.
    implied_settings: Callable[[Row], Row] = lambda settings: {}
    # Words that a config may give in place of a number, by setting. Tables use them too.
    named_values: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    # How a figure writes a setting's value, where "name value" will not do.
    wording: Mapping[str, Callable[[Any], str]] = field(default_factory=dict)
    # A sentence that the foot of a figure must say about this run, if there is one.
    footnote: Callable[[Row], str | None] = lambda run: None
    # Sentences for the report, about the runs of one study.
    remarks: Callable[[Sequence[Row]], Iterable[str]] = lambda runs: ()
    # The panel that the figure of a study gains if its `metric` is one of `judged_on_request`.
    panel_of: Callable[[str], FinalPanel] = lambda y: FinalPanel([Line(y, "vermilion", marker="o")])

    def __post_init__(self) -> None:
        fitting = [rule.metric, rule.guessing] if (rule := self.interpolation) else []
        for name in filter(None, [*self.judged, *self.judged_on_request, *self.remedies, *fitting]):
            self.quantity(name)

    @property
    def name(self) -> str:
        return str(self.settings.model_fields["task"].default)

    def quantity(self, name: str) -> Quantity:
        known = {q.name: q for q in (*self.metrics, *self.axes, self.time, PARAMETERS)}
        if name not in known:
            raise KeyError(f"The task {self.name} declares no {name!r}. {suggest(name, known)}")
        return known[name]

    def measured(self, settings: Row, among: Iterable[str]) -> list[str]:
        """Those of these metrics that a run with these settings measures."""
        return [name for name in among if self.quantity(name).is_measured(settings)]

    def judged_for(self, run: Row, chosen: Sequence[str] | None = None) -> list[str]:
        """The metrics to test. The first gives the answer, and a study may have `chosen` some."""
        # A run that measures none still gets a verdict, so that it is not overlooked.
        usual = self.measured(run, self.judged) or [*self.judged_on_request, *self.judged][:1]
        return [*dict.fromkeys([*(chosen or ()), *usual])]


def of_class(metric: str, number: int) -> str:
    """A record holds some metrics for each class. Tables show those of the signal."""
    return f"{metric}[{number}]"


def plain_name(key: str) -> str:
    return key.partition("[")[0]
