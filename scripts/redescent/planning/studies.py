"""Checks a config, and expands each study into the settings of its runs."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from redescent import store
from redescent.config.models import Saving, Site, StudyOptions, TopLevel
from redescent.config.validation import check_name, choose, validate
from redescent.data.datasets import DATASETS, Dataset
from redescent.data.portal.access import Access
from redescent.errors import InputError, SettingError
from redescent.fields import as_list
from redescent.figures.registry import FIGURES
from redescent.machine import Device
from redescent.tasks.base import ComputedData, Settings, Task
from redescent.tasks.registry import TASKS

MAX_RUNS = 200_000


@dataclass(frozen=True)
class Study:
    task: Task[Any]
    options: StudyOptions
    # The settings of its runs, each of which is trained with every seed.
    points: tuple[Settings, ...]


@dataclass(frozen=True)
class Config:
    """The chosen suite. `chosen` names those of its `studies` that are to run."""

    suite: str
    device: Device
    partial: bool
    access: Access
    site: Site
    saving: Saving
    datasets: dict[str, Dataset]
    studies: dict[str, Study]
    chosen: tuple[str, ...]
    minimum_effect: float
    use_reference: bool


@dataclass(frozen=True)
class _WrittenStudy:
    """A study as the config gives it. Its runs can be counted before they are listed."""

    where: str
    task: Task[Any]
    options: StudyOptions
    values: dict[str, list[Any]]

    @property
    def n_runs(self) -> int:
        return self.options.seeds * math.prod(map(len, self.values.values()))


def _swept(arguments: Any, where: str, setting: str) -> list[Any]:
    """Each combination of the arguments of a user's function that are given as lists."""
    if not isinstance(arguments, dict):
        return [arguments]
    lists = [*map(as_list, arguments.values())]
    if not 0 < (n_points := math.prod(map(len, lists))) <= MAX_RUNS:
        raise InputError(
            f"{where}.{setting}: its lists make {n_points:,} combinations, and from 1 to "
            f"{MAX_RUNS:,} are allowed. A list is swept; write one that is an argument as [[1, 2]]."
        )
    return [dict(zip(arguments, values, strict=True)) for values in itertools.product(*lists)]


def _read_study(given: dict[str, Any], where: str, max_seeds: int | None) -> _WrittenStudy:
    task = TASKS[choose(given.get("task"), TASKS, f"{where}.task", "task")]
    unswept = StudyOptions.model_fields
    options = validate(StudyOptions, {k: v for k, v in given.items() if k in unswept}, where)
    if max_seeds and max_seeds < options.seeds:
        options = options.model_copy(update={"seeds": max_seeds})
    values = {key: as_list(value) for key, value in given.items() if key not in unswept}
    for key in task.settings.user_code:
        if (name := f"{key}_args") in values and name in task.settings.model_fields:
            if not any(":" in str(function) for function in values.get(key, ())):
                raise InputError(f"{where}.{name}: there is no `{key}` of yours to take them.")
            values[name] = [own for given in values[name] for own in _swept(given, where, name)]
    for key, listed in values.items():
        if not listed:
            raise InputError(f"{where}.{key}: the list is empty. Add a value.")
    for metric in options.metric or ():
        choose(metric, [*task.judged, *task.judged_on_request], f"{where}.metric", "such metric as")
    for key, hash_key in task.settings.user_code.items():
        if hash_key in values:
            raise InputError(f"{where}.{hash_key}: this follows from `{key}`. Remove the setting.")
    return _WrittenStudy(where, task, options, values)


def _with_defaults_of_its_data(
    study: _WrittenStudy, datasets: Mapping[str, Dataset]
) -> list[dict[str, Any]]:
    """Each combination of the swept values, once it is clear that the data set suits the task."""
    combinations = itertools.product(*study.values.values())
    points = [dict(zip(study.values, values, strict=True)) for values in combinations]
    setting, use = f"{study.where}.dataset", study.task.data
    if isinstance(use, ComputedData):
        if study.options.dataset is not None:
            raise InputError(f"{setting}: {study.task.name} reads no data. Remove the setting.")
        return points
    name = choose(study.options.dataset, datasets, setting, "data set")
    if objection := use.objection(datasets[name], name):
        raise InputError(f"{setting}: {objection} Change `task` or `dataset`.")
    try:
        return [use.complete(point, datasets[name]) for point in points]
    except SettingError as error:
        raise InputError(f"{study.where}.{error}") from None


def _expand(study: _WrittenStudy, datasets: Mapping[str, Dataset]) -> Study:
    where, task, options = study.where, study.task, study.options
    points = [
        validate(task.settings, given, where, StudyOptions.model_fields)
        for given in _with_defaults_of_its_data(study, datasets)
    ]
    if options.figure is not None:
        figures = [figure.name for figure in FIGURES.values() if figure.task is task]
        choose(options.figure, figures, f"{where}.figure", f"{task.name} figure")
        own = [key for point in points for key in point.user_functions]
        if own and not FIGURES[options.figure].takes_user_code:
            raise InputError(
                f"{where}.figure: it cannot show a `{own[0]}` of yours. Remove the setting."
            )
    # A value given twice, or a sweep that an optimiser ignores, must not count a run twice.
    return Study(task, options, tuple(dict.fromkeys(points)))


def load(config: Mapping[str, Any]) -> Config:
    """The chosen suite of a Snakemake config, or an InputError that names the wrong setting."""
    top = validate(TopLevel, config, "")
    datasets = {}
    for name, given in top.datasets.items():
        check_name(name, "datasets")
        kind = choose(given.get("kind"), DATASETS, f"datasets.{name}.kind", "kind")
        datasets[name] = validate(DATASETS[kind], given, f"datasets.{name}")

    check_name(top.suite, "suite", store.RESERVED_SUITES)
    suite = top.suites[choose(top.suite, top.suites, "suite", "suite")]
    if not suite:
        raise InputError(f"suites.{top.suite}: the suite is empty. Add a study.")
    written = {}
    for name, given in suite.items():
        check_name(name, f"suites.{top.suite}", FIGURES)
        written[name] = _read_study(given, f"suites.{top.suite}.{name}", top.max_seeds)
    if (n_runs := sum(study.n_runs for study in written.values())) > MAX_RUNS:
        largest = max(written.values(), key=lambda study: study.n_runs)
        raise InputError(
            f"{largest.where}: its {largest.n_runs:,} runs bring the suite to {n_runs:,}, which is "
            f"more than the limit of {MAX_RUNS:,}. Sweep fewer values, or lower `seeds`."
        )
    studies = {name: _expand(study, datasets) for name, study in written.items()}
    chosen = tuple(choose(name, studies, "studies", "study") for name in top.studies or studies)
    return Config(
        suite=top.suite,
        device=top.device,
        partial=top.partial,
        access=top.part(Access),
        site=top.part(Site),
        saving=top.part(Saving),
        datasets=datasets,
        studies=studies,
        chosen=chosen,
        minimum_effect=top.minimum_effect,
        use_reference=top.use_reference,
    )
