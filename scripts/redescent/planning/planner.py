"""From a config to the jobs that are left to do."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from redescent import bundle, store
from redescent.config.files import check_config_files, with_suite
from redescent.config.models import Site
from redescent.data.demands import Demand
from redescent.errors import InputError, stopping_plainly
from redescent.figures.registry import figure_members
from redescent.machine import cost, slurm
from redescent.planning.grid import Grid, grids_of, unread_sources
from redescent.planning.placement import Venue, placed_jobs
from redescent.planning.plan import Plan
from redescent.planning.scope import scope_of
from redescent.planning.studies import Config, load
from redescent.specs.jobs import CheckSpec, PeekSpec, ShardSpec, TrainSpec, Trial
from redescent.specs.products import (
    FigureSpec,
    ReportSpec,
    Standing,
    SuiteSpec,
    TableSpec,
)
from redescent.store.identity import code_digest
from redescent.store.reference import STUDY_FILE
from redescent.tasks.base import ComputedData, ReadsData


@cache
def _code() -> str:
    return code_digest(bundle.PACKAGE)


def _credit(grid: Grid) -> str:
    if isinstance(use := grid.study.task.data, ComputedData):
        return use.credit
    assert grid.data
    return grid.data.credit


def _tables(config: Config, grids: Mapping[str, Grid]) -> dict[str, TableSpec]:
    missing = {
        name: {run.id for seeds in grid.pending for run in seeds} if config.partial else set()
        for name, grid in grids.items()
    }
    return {
        name: TableSpec(
            suite=config.suite,
            name=name,
            dataset=grid.study.options.dataset,
            classes=grid.data.classes if grid.data else (),
            credit=_credit(grid),
            note=grid.study.options.note,
            swept=grid.swept,
            seeds=grid.study.options.seeds,
            runs=tuple(
                run.id for seeds in grid.runs for run in seeds if run.id not in missing[name]
            ),
            n_missing=len(missing[name]),
            metric=grid.study.options.metric,
            borrowed=grid.borrowed or None,
            signal=grid.data.signal if grid.data else None,
            data=grid.data,
            code=_code(),
        )
        for name, grid in grids.items()
    }


def _tables_without_data(config: Config, grids: Mapping[str, Grid]) -> dict[str, TableSpec]:
    """Tables whose data files are missing. They are kept, because they cannot be rebuilt."""
    copies = {name: store.tables(config.suite, name) / STUDY_FILE for name in config.studies}
    return {n: TableSpec.read(c) for n, c in copies.items() if n not in grids and c.exists()}


def _figures(config: Config, tables: Mapping[str, TableSpec]) -> dict[str, FigureSpec]:
    """Every figure whose studies are all among `tables`."""
    members = figure_members({name: study.options.figure for name, study in config.studies.items()})
    return {
        figure: FigureSpec(
            suite=config.suite,
            name=figure,
            tables={s: tables[s].content for s in studies},
            code=_code(),
        )
        for figure, studies in members.items()
        if all(study in tables for study in studies)
    }


def _standings(config: Config, grids: Mapping[str, Grid]) -> dict[str, Standing]:
    return {
        name: Standing(place=place, figure=study.options.figure, scope=scope_of(grids[name]))
        for place, (name, study) in enumerate(config.studies.items())
        if name in grids
    }


def _report(
    config: Config, grids: Mapping[str, Grid], tables: Mapping[str, TableSpec]
) -> ReportSpec:
    return ReportSpec(
        suite=config.suite,
        studies=_standings(config, {name: grids[name] for name in tables}),
        left_out=tuple(name for name in config.studies if name not in tables),
        tables={name: tables[name].content for name in sorted(tables)},
        figures=tuple(_figures(config, tables)),
        minimum_effect=config.minimum_effect,
        code=_code(),
    )


def _demands(config: Config, grids: Mapping[str, Grid]) -> Iterator[Demand]:
    for name, grid in grids.items():
        if isinstance(use := grid.study.task.data, ReadsData):
            assert grid.data
            samples = tuple(dict.fromkeys(map(use.sample, grid.study.points)))
            yield Demand(setting=f"suites.{config.suite}.{name}", data=grid.data, samples=samples)


def _trials(grids: Mapping[str, Grid]) -> tuple[Trial, ...]:
    """The narrowest unfinished run for each choice of a user's functions and their arguments."""
    trials: dict[tuple[Any, ...], Trial] = {}
    for grid in grids.values():
        for run, *_ in sorted(grid.pending, key=lambda seeds: seeds[0].settings.width):
            keys = [name for key in run.settings.user_code for name in (key, f"{key}_args")]
            if any(choice := [getattr(run.settings, key, None) for key in keys]):
                trial = Trial(settings=run.settings.for_a_trial(), data=run.data)
                trials.setdefault((run.task.name, run.data, *choice), trial)
    return tuple(trials.values())


def _time_limit(site: Site, gpu: bool) -> int:
    return min(site.time_limit, slurm.longest_minutes(site.partition(gpu)) or site.time_limit)


def _training(
    config: Config, grids: Mapping[str, Grid], peek: PeekSpec, check: CheckSpec, venue: Venue
) -> dict[str, list[TrainSpec]]:
    # A download may take days, which a study that reads no data need not wait for.
    downloading = any(source.remote for source in peek.sources)
    without_data = (peek.marker,) if downloading else check.awaited
    job_of: dict[str, TrainSpec] = {}
    for job in placed_jobs(grids, config.device, venue):
        site, runs, gpu = config.site, job.runs, job.processor == "cuda"
        spec = TrainSpec(
            title=job.grid.title(runs),
            settings=runs[0].settings,
            seeds=tuple(run.seed for run in runs),
            data=runs[0].data,
            after=check.awaited if job.grid.data else without_data,
            needs=runs[0].needs,
            saving=config.saving,
            time_limit=_time_limit(site, gpu) if venue.on_slurm else None,
            gres=site.slurm_gres if gpu and venue.on_slurm else None,
            constraint=site.slurm_gpu_constraint if gpu and venue.on_slurm else None,
            resources=cost.resources(job.work, len(runs), job.processor),
        )
        job_of |= {run.id: spec for run in runs}
    return {
        name: [*{job_of[run.id].id: job_of[run.id] for run in chain(*grid.pending)}.values()]
        for name, grid in grids.items()
    }


def _index(
    config: Config,
    tables: Mapping[str, TableSpec],
    studies: dict[str, Standing],
    report: str | None = None,
) -> SuiteSpec:
    return SuiteSpec(
        studies=studies,
        minimum_effect=config.minimum_effect,
        report=report,
        suite=config.suite,
        tables={name: spec.content for name, spec in tables.items()},
        figures={name: spec.content for name, spec in _figures(config, tables).items()},
    )


def _partial_plan(config: Config) -> Plan:
    """A plan that trains nothing and has its own folder, so it can run beside the workflow."""
    grids = grids_of(config)
    renamed = replace(config, suite=config.suite + store.PARTIAL)
    every = _tables(renamed, {name: grids[name] for name in config.chosen})
    if not (tables := {name: table for name, table in every.items() if table.runs}):
        raise InputError("partial: no run of these studies has finished yet. Try again later.")
    begun = replace(renamed, studies={name: config.studies[name] for name in tables})
    index = _index(begun, tables, _standings(config, {name: grids[name] for name in tables}))
    return Plan(tables=tables, figures=_figures(begun, tables), index=index)


def make_plan(given: Mapping[str, Any], on_slurm: bool = False, in_conda: bool = False) -> Plan:
    config = load(given)
    if config.partial:
        return _partial_plan(config)
    if on_slurm and " " in sys.executable:
        raise InputError(
            f"Snakemake cannot start '{sys.executable}' in a Slurm job, as it does not quote that "
            "path. Move the clone or the environment to a path without spaces."
        )
    grids = grids_of(config)
    tables = _tables(config, grids) | _tables_without_data(config, grids)
    chosen = {name: grids[name] for name in config.chosen}
    chosen_tables = {name: tables[name] for name in chosen}
    unfinished = {name: grid for name, grid in chosen.items() if grid.pending}
    # No study starts before all data have passed, so that a mistake shows in the first minute.
    unread = unread_sources(unfinished.values())
    # Under conda, only the training jobs have a framework.
    trials = () if in_conda else _trials(unfinished)
    check = CheckSpec(demands=tuple(_demands(config, unfinished)), trials=trials)
    remote = tuple(demand for demand in check.demands if demand.data.sources[0].remote)
    shards = {s.id: ShardSpec(source=s, access=config.access, demands=remote) for s in unread}
    peek = PeekSpec(sources=tuple(unread), access=config.access, demands=remote)
    report = _report(config, chosen, chosen_tables)
    return Plan(
        grids=chosen,
        peek=peek,
        shards=shards,
        check=check,
        training=_training(config, unfinished, peek, check, Venue(on_slurm, in_conda)),
        tables=chosen_tables,
        figures=_figures(config, chosen_tables),
        report=report,
        index=_index(config, tables, report.studies, report.content),
        site=config.site,
    )


def prepare(
    config: Mapping[str, Any],
    given: Mapping[str, Any],
    files: Sequence[Path],
    on_slurm: bool,
    in_conda: bool,
) -> Plan:
    """The Snakefile's entry: plan and write the specs. `given` is the user's part of the config."""
    with stopping_plainly():
        check_config_files(files)
        plan = make_plan(with_suite(config, given), on_slurm, in_conda)
        plan.write()
    return plan
