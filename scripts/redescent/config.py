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
from redescent.settings import TASKS, Count, Positive, Settings, Strict

MAX_RUNS = 200_000
DATA_KINDS = {"classification": "events", "regression": "jets"}

Device = Literal["auto", "cpu", "cuda"]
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


class _TopLevel(Access, Site, Saving):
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


def _study(
    given: dict[str, Any], where: str, datasets: Mapping[str, Events | Jets], max_seeds: int | None
) -> Study:
    task = _choose(given.get("task"), TASKS, f"{where}.task", "task")
    layout = _validate(Layout, {k: v for k, v in given.items() if k in Layout.model_fields}, where)
    if max_seeds and max_seeds < layout.seeds:
        layout = layout.model_copy(update={"seeds": max_seeds})
    sweep = {k: as_list(v) for k, v in given.items() if k not in Layout.model_fields}
    for key, values in sweep.items():
        if not values:
            raise InputError(f"{where}.{key}: the list is empty. Add a value.")
    if (n_runs := layout.seeds * math.prod(map(len, sweep.values()))) > MAX_RUNS:
        raise InputError(
            f"{where}: {n_runs:,} runs are more than the limit of {MAX_RUNS:,}. "
            "Sweep fewer values, or lower `seeds`."
        )
    points = [
        _validate(TASKS[task], dict(zip(sweep, values, strict=True)), where, Layout.model_fields)
        for values in itertools.product(*sweep.values())
    ]
    if kind := DATA_KINDS.get(task):
        name = _choose(layout.dataset, datasets, f"{where}.dataset", "data set")
        if datasets[name].kind != kind:
            raise InputError(
                f"{where}.dataset: {task} needs a data set of the kind `{kind}`, and {name!r} is "
                f"of the kind `{datasets[name].kind}`. Change `task` or `dataset`."
            )
    elif layout.dataset is not None:
        raise InputError(f"{where}.dataset: {task} reads no data. Remove the setting.")
    if layout.figure is not None:
        figures = [figure for figure, drawn in FIGURE_TASKS.items() if drawn == task]
        _choose(layout.figure, figures, f"{where}.figure", f"{task} figure")
    # A value given twice, or a sweep that an optimiser ignores, must not count a run twice.
    return Study(layout, tuple(dict.fromkeys(points)))


def load(config: Mapping[str, Any]) -> Config:
    """The chosen suite of a Snakemake config, or an InputError that names the wrong setting."""
    top = _validate(_TopLevel, config, "")
    datasets = {}
    for name, given in top.datasets.items():
        _check_name(name, "datasets")
        kind = _choose(given.get("kind"), DATASETS, f"datasets.{name}.kind", "kind")
        datasets[name] = _validate(DATASETS[kind], given, f"datasets.{name}")

    _check_name(top.suite, "suite", store.RESERVED_SUITES)
    suite = top.suites[_choose(top.suite, top.suites, "suite", "suite")]
    if not suite:
        raise InputError(f"suites.{top.suite}: the suite is empty. Add a study.")
    studies = {}
    for name, given in suite.items():
        _check_name(name, f"suites.{top.suite}", [*FIGURE_TASKS, *SCHEMATICS])
        studies[name] = _study(given, f"suites.{top.suite}.{name}", datasets, top.max_seeds)
    chosen = tuple(_choose(name, studies, "studies", "study") for name in top.studies or studies)
    parts = top.part(Access), top.part(Site), top.part(Saving)
    return Config(
        top.suite, top.device, top.partial, *parts, datasets, studies, chosen, top.minimum_effect
    )
