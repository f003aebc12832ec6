"""From a config to the jobs that are left to do."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from redescent import cost, store
from redescent.catalogue import FIGURE_TASKS, SCHEMATICS
from redescent.config import Config, Device, load
from redescent.errors import InputError
from redescent.grid import Grid, grids_of, unread_sources
from redescent.identity import code_digest
from redescent.plan import Plan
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
)

NO_DATA_CREDIT = "simulated data (variational Monte Carlo)"


def _tables(config: Config, grids: Mapping[str, Grid]) -> dict[str, TableSpec]:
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


def _unverifiable(config: Config, grids: Mapping[str, Grid]) -> dict[str, TableSpec]:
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


def _check(config: Config, grids: Mapping[str, Grid], shards: Iterable[ShardSpec]) -> CheckSpec:
    return CheckSpec(
        demands=tuple(
            Demand(setting=f"suites.{config.suite}.{name}", data=g.data, points=g.study.points)
            for name, g in grids.items()
            if g.data
        ),
        after=tuple(shard.marker for shard in shards),
    )


def _training(
    config: Config, grids: Mapping[str, Grid], check: CheckSpec
) -> dict[str, list[TrainSpec]]:
    gpu = uses_gpu(config.device)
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


def uses_gpu(device: Device) -> bool:
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    present = not hidden and any(Path("/dev").glob("nvidia[0-9]*"))
    return device == "cuda" or (device == "auto" and present)


def make_plan(given: Mapping[str, Any]) -> Plan:
    config = load(given)
    grids = grids_of(config)
    tables = _tables(config, grids) | _unverifiable(config, grids)
    chosen = {name: grids[name] for name in config.chosen}
    chosen_tables = {name: tables[name] for name in chosen}
    unfinished = {name: grid for name, grid in chosen.items() if grid.pending}
    # No study starts before all data have passed, so that a mistake shows in the first minute.
    unread = unread_sources(unfinished.values())
    shards = {source.id: ShardSpec(source=source, access=config.access) for source in unread}
    check = _check(config, unfinished, shards.values())
    return Plan(
        peek=PeekSpec(sources=tuple(unread), access=config.access),
        shards=shards,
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
