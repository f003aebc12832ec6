"""From a config to the jobs that are left to do."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from redescent import cost, datasets, store
from redescent.catalogue import FIGURE_TASKS, SCHEMATICS
from redescent.config import Config, Study, load
from redescent.errors import InputError
from redescent.identity import code_digest, file_digest
from redescent.plan import Plan
from redescent.runs import Run
from redescent.specs import (
    STUDY_FILE,
    CheckSpec,
    Demand,
    FigureSpec,
    PeekSpec,
    ShardSpec,
    SuiteSpec,
    TableSpec,
    TrainSpec,
    source_ids,
)

NO_DATA_CREDIT = "simulated data (variational Monte Carlo)"


@dataclass(frozen=True)
class _Grid:
    """A study with its data found, which is what names its runs."""

    study: Study
    data: datasets.Data | None

    @cached_property
    def runs(self) -> list[list[Run]]:
        """The seeds of each point of the sweep."""
        shards, seeds = source_ids(self.data), range(self.study.layout.seeds)
        return [[Run(point, seed, shards) for seed in seeds] for point in self.study.points]

    @cached_property
    def pending(self) -> list[list[Run]]:
        unfinished = ([run for run in seeds if not run.finished] for seeds in self.runs)
        return [seeds for seeds in unfinished if seeds]

    @cached_property
    def swept(self) -> tuple[str, ...]:
        points = [point.model_dump() for point in self.study.points]
        return tuple(key for key in points[0] if len({point[key] for point in points}) > 1)


def _grids(config: Config) -> dict[str, _Grid]:
    """The chosen studies, and those others whose tables stand and whose files are in reach."""
    resolve = cache(lambda name: datasets.resolve(name, config.datasets[name], file_digest))
    grids = {}
    for name, study in config.studies.items():
        if name in config.chosen or store.tables(config.suite, name).exists():
            try:
                dataset = study.layout.dataset
                grids[name] = _Grid(study, None if dataset is None else resolve(dataset))
            except InputError:
                if name in config.chosen:
                    raise
    return grids


def _tables(config: Config, grids: Mapping[str, _Grid]) -> dict[str, TableSpec]:
    code = code_digest("analysis")
    return {
        name: TableSpec(
            suite=config.suite,
            name=name,
            dataset=grid.study.layout.dataset,
            classes=grid.data.classes if grid.data else (),
            credit=grid.data.credit if grid.data else NO_DATA_CREDIT,
            note=grid.study.layout.note,
            swept=grid.swept,
            seeds=grid.study.layout.seeds,
            runs=tuple(run.id for seeds in grid.runs for run in seeds),
            code=code,
        )
        for name, grid in grids.items()
    }


def _unverifiable(config: Config, grids: Mapping[str, _Grid]) -> dict[str, TableSpec]:
    """Tables whose data are out of reach. They stay, as they could not be made again."""
    copies = {name: store.tables(config.suite, name) / STUDY_FILE for name in config.studies}
    return {n: TableSpec.read(c) for n, c in copies.items() if n not in grids and c.exists()}


def _figures(config: Config, tables: Mapping[str, TableSpec]) -> dict[str, FigureSpec]:
    """Every figure whose studies are all among `tables`."""
    members = {name: [name] for name in tables}
    for name, study in config.studies.items():
        if figure := study.layout.figure:
            members.setdefault(figure, []).append(name)
            if FIGURE_TASKS[figure] == "vmc":
                members |= {schematic: [] for schematic in SCHEMATICS}
    code = code_digest("analysis", "figures")
    return {
        figure: FigureSpec(
            suite=config.suite,
            name=figure,
            tables={s: tables[s].content for s in studies},
            code=code,
        )
        for figure, studies in members.items()
        if all(study in tables for study in studies)
    }


def _check(config: Config, grids: Mapping[str, _Grid]) -> CheckSpec:
    return CheckSpec(
        demands=tuple(
            Demand(setting=f"suites.{config.suite}.{name}", data=g.data, points=g.study.points)
            for name, g in grids.items()
            if g.data
        )
    )


def _training(
    config: Config, grids: Mapping[str, _Grid], check: CheckSpec
) -> dict[str, list[TrainSpec]]:
    gpu = config.device == "cuda" or (config.device == "auto" and gpu_present())
    # Studies that share a run share its job.
    job_of: dict[str, TrainSpec] = {}
    training = {}
    for name, grid in grids.items():
        per_job = grid.study.layout.seeds_per_job
        for seeds in grid.pending:
            new = [run for run in seeds if run.id not in job_of]
            for runs in (new[i : i + per_job] for i in range(0, len(new), per_job)):
                settings = runs[0].settings
                point = [f"{key} {getattr(settings, key)}" for key in grid.swept]
                job = TrainSpec(
                    title=", ".join([name, *point, "seed " + " ".join(str(r.seed) for r in runs)]),
                    settings=settings,
                    seeds=tuple(run.seed for run in runs),
                    data=runs[0].data,
                    after=check.awaited,
                    device=config.device if gpu else "cpu",
                    resources=cost.resources(settings, grid.data, len(runs), gpu),
                )
                job_of |= {run.id: job for run in runs}
        jobs = {job_of[run.id].id: job_of[run.id] for seeds in grid.pending for run in seeds}
        training[name] = list(jobs.values())
    return training


def gpu_present() -> bool:
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return not hidden and any(Path("/dev").glob("nvidia[0-9]*"))


def make_plan(given: Mapping[str, Any]) -> Plan:
    config = load(given)
    grids = _grids(config)
    tables = _tables(config, grids) | _unverifiable(config, grids)
    chosen = {name: grids[name] for name in config.chosen}
    chosen_tables = {name: tables[name] for name in chosen}
    unfinished = {name: grid for name, grid in chosen.items() if grid.pending}
    # No study starts before all data have passed, so that a mistake shows in the first minute.
    check = _check(config, unfinished)
    sources = [source for grid in chosen.values() if grid.data for source in grid.data.sources]
    unread = {source.id: source for source in sources if not store.shard(source.id).exists()}
    return Plan(
        peek=PeekSpec(sources=tuple(unread.values())),
        shards={name: ShardSpec(source=source) for name, source in unread.items()},
        check=check,
        training=_training(config, unfinished, check),
        tables=chosen_tables,
        figures=_figures(config, chosen_tables),
        index=SuiteSpec(
            suite=config.suite,
            tables={name: spec.content for name, spec in tables.items()},
            figures={name: spec.content for name, spec in _figures(config, tables).items()},
        ),
    )


def prepare(config: Mapping[str, Any]) -> Plan:
    """The Snakefile's entry: plan and write the specs, or stop with one plain message."""
    try:
        plan = make_plan(config)
    except InputError as error:
        raise SystemExit(f"Error: {error}") from None
    plan.write()
    return plan
