"""Validates the config and expands each study's sweep."""

import itertools
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import quote

from pydantic import BaseModel, BeforeValidator, Field, HttpUrl, ValidationError

from redescent import store
from redescent.catalogue import FIGURE_TASKS, MINIMUM_EFFECT, SCHEMATICS
from redescent.datasets import DATASETS, Events, Jets, Names, as_list
from redescent.errors import InputError, suggest
from redescent.settings import (
    TASKS,
    Count,
    Device,
    Learning,
    Positive,
    Regression,
    Settings,
    Strict,
)

MAX_RUNS = 200_000

Model = TypeVar("Model", bound=BaseModel)


class Access(Strict):
    """How the portal is reached. None of this changes a result."""

    portal: HttpUrl = HttpUrl("https://opendata.cern.ch")
    transport: Literal["https", "xrootd"] = "xrootd"
    # The portal allows 60 requests a minute, and 1,000 an hour.
    seconds_per_request: Positive = 4

    def url(self, path: str) -> str:
        return str(self.portal).rstrip("/") + quote(path)


def _minutes(duration: Any) -> int:
    # A unit is needed, as YAML reads Slurm's 24:00:00 as the number 86400.
    if not (match := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) *(m|min|h|d)", str(duration))):
        raise ValueError("needs a number and a unit, as in 30m, 12h or 2d")
    return int(float(match[1]) * {"m": 1, "h": 60, "d": 1440}[match[2][0]])


# Snakemake passes these on through a shell.
SlurmName = Annotated[str, Field(pattern=r"^\w[\w.,@+-]*$")]


class Site(Strict):
    """What a Slurm cluster needs to be told. `time_limit` is held in minutes."""

    slurm_account: SlurmName | None = None
    slurm_partition: SlurmName | None = None
    slurm_gpu_partition: SlurmName | None = None
    time_limit: Annotated[int, BeforeValidator(_minutes), Field(ge=1)] = 24 * 60

    def partition(self, gpu: bool) -> str | None:
        return (self.slurm_gpu_partition if gpu else None) or self.slurm_partition


class Saving(Strict):
    checkpoint_seconds: Positive = 600
    keep_weights: bool = False


class TopLevel(Access, Site, Saving):
    suite: str
    studies: Names | None = None
    device: Device = "auto"
    max_seeds: Count | None = None
    partial: bool = False
    minimum_effect: Positive = MINIMUM_EFFECT
    datasets: dict[str, dict[str, Any]]
    suites: dict[str, dict[str, dict[str, Any]]]

    def part(self, model: type[Model]) -> Model:
        return model.model_construct(**{key: getattr(self, key) for key in model.model_fields})


class Layout(Strict):
    """The keys of a study that are not swept, and are no part of a run's identity."""

    dataset: str | None = None
    seeds: Count = 5
    seeds_per_job: Count = 1
    figure: str | None = None
    note: str | None = None


@dataclass(frozen=True)
class Study:
    layout: Layout
    points: tuple[Settings, ...]


@dataclass(frozen=True)
class Config:
    suite: str
    device: Device
    partial: bool
    access: Access
    site: Site
    saving: Saving
    datasets: dict[str, Events | Jets]
    studies: dict[str, Study]
    chosen: tuple[str, ...]
    minimum_effect: float


def _validate(model: type[Model], given: Any, where: str, also_known: Iterable[str] = ()) -> Model:
    try:
        return model.model_validate(given)
    except ValidationError as failure:
        # A misspelt key also makes the right one missing; the spelling is the cause.
        error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
    setting = ".".join(
        filter(None, [where, *(key for key in error["loc"] if isinstance(key, str))])
    )
    match error["type"]:
        case "extra_forbidden":
            known = [*model.model_fields, *also_known]
            problem = f"unknown setting. {suggest(str(error['loc'][-1]), known)}"
        case "missing":
            problem = "this setting has no default. Add it."
        case "value_error":
            problem = f"{error['ctx']['error']}."
        case "too_short":
            problem = "the list is empty. Add an entry."
        case _:
            expected = error["msg"].removeprefix("Input ").split(", unable")[0]
            problem = f"{expected.replace('dictionary', 'mapping')}, not {error['input']!r}."
    raise InputError(f"{setting}: {problem}")


def _choose(name: Any, known: Iterable[str], setting: str, noun: str) -> str:
    if name is None:
        raise InputError(f"{setting}: this setting has no default. {suggest('', known)}")
    if not isinstance(name, str) or name not in known:
        raise InputError(f"{setting}: there is no {noun} {name!r}. {suggest(str(name), known)}")
    return name


def _check_name(name: str, setting: str, reserved: Iterable[str] = ()) -> None:
    # Names end up in paths, shell commands and spreadsheet cells, and must be harmless in each.
    if not re.fullmatch(r"\w([\w .+-]{0,78}[\w+-])?", name):
        raise InputError(
            f"{setting}: {name!r} cannot be a name. "
            "Use up to 80 letters, digits, spaces and _ . + -, with a letter or digit at each end."
        )
    if name.lower() in reserved or name.lower().endswith(store.PARTIAL):
        raise InputError(f"{setting}: the name {name!r} is taken. Choose another.")


@dataclass(frozen=True)
class _Sweep:
    """A study as it is written, which can be counted before it is expanded."""

    where: str
    task: str
    layout: Layout
    values: dict[str, list[Any]]

    @property
    def n_runs(self) -> int:
        return self.layout.seeds * math.prod(map(len, self.values.values()))


def _sweep(given: dict[str, Any], where: str, max_seeds: int | None) -> _Sweep:
    task = _choose(given.get("task"), TASKS, f"{where}.task", "task")
    layout = _validate(Layout, {k: v for k, v in given.items() if k in Layout.model_fields}, where)
    if max_seeds and max_seeds < layout.seeds:
        layout = layout.model_copy(update={"seeds": max_seeds})
    sweep = {k: as_list(v) for k, v in given.items() if k not in Layout.model_fields}
    for key, values in sweep.items():
        if not values:
            raise InputError(f"{where}.{key}: the list is empty. Add a value.")
    if "model_digest" in sweep:
        raise InputError(f"{where}.model_digest: this follows from `model`. Remove the setting.")
    return _Sweep(where, task, layout, sweep)


def _dataset(sweep: _Sweep, datasets: Mapping[str, Events | Jets]) -> Events | Jets | None:
    setting, task = f"{sweep.where}.dataset", sweep.task
    if not issubclass(TASKS[task], Learning):
        if sweep.layout.dataset is not None:
            raise InputError(f"{setting}: {task} reads no data. Remove the setting.")
        return None
    dataset = datasets[name := _choose(sweep.layout.dataset, datasets, setting, "data set")]
    if task == "classification" and dataset.target is not None:
        raise InputError(
            f"{setting}: classification needs a data set of the kind `events` with `classes` or a "
            f"`label`, and {name!r} has a target to regress. Change `task` or `dataset`."
        )
    if task == "regression" and dataset.target is None:
        raise InputError(
            f"{setting}: regression needs a data set with a `target`, or of the kind `jets`, "
            f"and {name!r} has classes. Change `task` or `dataset`."
        )
    return dataset


def _point(given: dict[str, Any], sweep: _Sweep, dataset: Events | Jets | None) -> Settings:
    if isinstance(dataset, Jets):
        for key in ("model", "init"):
            if given.get(key) is not None:
                raise InputError(
                    f"{sweep.where}.{key}: this is for flat tables, and jets are for the "
                    "transformer. Remove the setting."
                )
        # Without any of the transformer's settings, a regression would be that of a flat table.
        given = {**given, "heads": 1} if given.get("heads") is None else given
    elif sweep.task == "regression":
        given = Regression.on_events(given)
    return _validate(TASKS[sweep.task], given, sweep.where, Layout.model_fields)


def _study(sweep: _Sweep, datasets: Mapping[str, Events | Jets]) -> Study:
    where, task, layout = sweep.where, sweep.task, sweep.layout
    dataset = _dataset(sweep, datasets)
    points = [
        _point(dict(zip(sweep.values, values, strict=True)), sweep, dataset)
        for values in itertools.product(*sweep.values.values())
    ]
    if layout.figure is not None:
        figures = [figure for figure, drawn in FIGURE_TASKS.items() if drawn == task]
        _choose(layout.figure, figures, f"{where}.figure", f"{task} figure")
    # A value given twice, or a sweep that an optimiser ignores, must not count a run twice.
    return Study(layout, tuple(dict.fromkeys(points)))


def load(config: Mapping[str, Any]) -> Config:
    """The chosen suite of a Snakemake config, or an InputError that names the wrong setting."""
    top = _validate(TopLevel, config, "")
    datasets = {}
    for name, given in top.datasets.items():
        _check_name(name, "datasets")
        kind = _choose(given.get("kind"), DATASETS, f"datasets.{name}.kind", "kind")
        datasets[name] = _validate(DATASETS[kind], given, f"datasets.{name}")

    _check_name(top.suite, "suite", store.RESERVED_SUITES)
    suite = top.suites[_choose(top.suite, top.suites, "suite", "suite")]
    if not suite:
        raise InputError(f"suites.{top.suite}: the suite is empty. Add a study.")
    sweeps = {}
    for name, given in suite.items():
        _check_name(name, f"suites.{top.suite}", [*FIGURE_TASKS, *SCHEMATICS])
        sweeps[name] = _sweep(given, f"suites.{top.suite}.{name}", top.max_seeds)
    if (n_runs := sum(sweep.n_runs for sweep in sweeps.values())) > MAX_RUNS:
        largest = max(sweeps.values(), key=lambda sweep: sweep.n_runs)
        raise InputError(
            f"{largest.where}: its {largest.n_runs:,} runs bring the suite to {n_runs:,}, which is "
            f"more than the limit of {MAX_RUNS:,}. Sweep fewer values, or lower `seeds`."
        )
    studies = {name: _study(sweep, datasets) for name, sweep in sweeps.items()}
    chosen = tuple(_choose(name, studies, "studies", "study") for name in top.studies or studies)
    parts = top.part(Access), top.part(Site), top.part(Saving)
    return Config(
        top.suite, top.device, top.partial, *parts, datasets, studies, chosen, top.minimum_effect
    )
