"""What is left to do, as the rules look it up.

Finished runs and shards are not in a plan. No rule matches them, so nothing that Snakemake
decides can queue them again.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from redescent import store
from redescent.config.models import Site
from redescent.planning.grid import Grid
from redescent.specs.jobs import CheckSpec, PeekSpec, ShardSpec, TrainSpec
from redescent.specs.products import (
    FIGURE_FORMATS,
    REPORT_FILE,
    REPORT_FILES,
    REPORT_SPEC,
    TABLE_FILES,
    FigureSpec,
    Product,
    ReportSpec,
    SuiteSpec,
    TableSpec,
    content_digest,
)
from redescent.store import atomic
from redescent.store.reference import STUDY_FILE

# The training jobs of this plan. Reading ten thousand specs back would double their memory.
_written: dict[str, TrainSpec] = {}


@dataclass(frozen=True)
class Plan:
    """The specs of the chosen studies. It is empty inside a cluster job, which needs none."""

    grids: dict[str, Grid] = field(default_factory=dict)
    peek: PeekSpec = field(default_factory=PeekSpec)
    shards: dict[str, ShardSpec] = field(default_factory=dict)
    check: CheckSpec = field(default_factory=CheckSpec)
    training: dict[str, list[TrainSpec]] = field(default_factory=dict)
    tables: dict[str, TableSpec] = field(default_factory=dict)
    figures: dict[str, FigureSpec] = field(default_factory=dict)
    report: ReportSpec | None = None
    index: SuiteSpec = field(default_factory=lambda: SuiteSpec(suite="none", tables={}, figures={}))
    site: Site = field(default_factory=Site)

    @property
    def jobs(self) -> list[TrainSpec]:
        return list(chain(*self.training.values()))

    @property
    def shard_markers(self) -> list[Path]:
        return [shard.marker for shard in self.shards.values()]

    def _products(self, stage: str) -> list[Product]:
        products: list[Product] = [self.index]
        if stage in ("tables", "figures", "all"):
            products += self.tables.values()
        if stage in ("figures", "all"):
            products += self.figures.values()
        if stage == "all" and self.report:
            products.append(self.report)
        return products

    def targets(self, stage: str) -> list[Path]:
        """The files that the target `data`, `train`, `tables`, `figures` or `all` asks for."""
        if stage == "data":
            return [self.index.copy_path, *self.shard_markers, *self.check.awaited]
        files = [path for p in self._products(stage) for path in (*p.files, p.copy_path)]
        return [*self.shard_markers, *(job.marker for job in self.jobs), *files]

    def tables_of(self, figure: str) -> list[Path]:
        return [path for study in self.figures[figure].tables for path in self.tables[study].files]

    def shown_in_report(self) -> list[Path]:
        return [path for product in self._products("figures") for path in product.files]

    def site_resources(self) -> dict[str, Callable[[Any], str | None]]:
        """The Slurm resources that the config sets. Snakemake's own options can set the others."""
        site = self.site
        resources: dict[str, Callable[[Any], str | None]] = {}
        if site.slurm_account:
            resources["slurm_account"] = lambda _: site.slurm_account
        if site.slurm_partition or site.slurm_gpu_partition:
            resources["slurm_partition"] = lambda w: site.partition(planned(w.job).device == "cuda")
        if site.slurm_gres:
            resources["gres"] = lambda w: planned(w.job).gres
        if site.slurm_gpu_constraint:
            resources["constraint"] = lambda w: planned(w.job).constraint
        return resources

    def write(self) -> None:
        """Write the specs, and set the markers and times by which Snakemake sees what is due."""
        products = self._products("all")
        for spec in (self.peek, *self.shards.values(), self.check, *self.jobs, *products):
            spec.write()
        _written.update((job.id, job) for job in self.jobs)
        # So that a command printed by a dry run can be pasted.
        store.train_log("any").parent.mkdir(parents=True, exist_ok=True)
        for product in products:
            # On going back to earlier settings the spec is old, and Snakemake would see no change.
            if not product.is_current:
                product.path.touch()
        if self.index.is_current and self._outdated():
            # Snakemake calls `onstart`, which removes them, only if it has something to do.
            self.index.copy_path.unlink(missing_ok=True)
        for name, shard in self.shards.items():
            if not store.shard(name).exists():
                shard.marker.unlink(missing_ok=True)
        for job in self.jobs:
            # Someone has deleted a run, unless the job ended while this plan was made.
            if job.marker.exists() and not all(run.finished for run in job.runs):
                job.marker.unlink()
        for study, table in self.tables.items():
            if study in self.training:
                table.marker.unlink(missing_ok=True)
            else:
                atomic.write(table.marker, "")

    def _outdated(self) -> list[Path]:
        """The files that were made with other settings. A user's own files are never among them."""
        folder = self.index.copy_path.parent
        existing = {
            copy: [copy.with_name(name) for name in TABLE_FILES]
            for copy in folder.glob(f"tables/*/{STUDY_FILE}")
        } | {
            copy: [folder / "figures" / f"{copy.stem}.{suffix}" for suffix in FIGURE_FORMATS]
            for copy in folder.glob("figures/.specs/*.json")
        }
        for copy in folder.glob(REPORT_SPEC):
            existing[copy] = [folder / name for name in REPORT_FILES]
        current = {*self.index.tables.values(), *self.index.figures.values(), self.index.report}
        return [
            path
            for copy, files in existing.items()
            if content_digest(copy.read_text("utf-8")) not in current
            for path in (*files, copy)
        ]

    def remove_outdated(self) -> None:
        """Remove the tables, figures and report of other settings. Their runs stay in the store."""
        for path in self._outdated():
            path.unlink(missing_ok=True)
            if path.name == STUDY_FILE and not any(path.parent.iterdir()):
                path.parent.rmdir()

    def point_to_report(self) -> None:
        if self.report and self.report.is_current:
            print(f"The report is {self.report.copy_path.with_name(REPORT_FILE)}")


def planned(job_id: str) -> TrainSpec:
    """A training job as it was planned, whatever has become of the config since."""
    return _written.get(job_id) or TrainSpec.read(store.spec(TrainSpec.kind, job_id))


def one_of(names: Iterable[str]) -> str:
    """A wildcard constraint that matches these names and no other."""
    return "|".join(map(re.escape, names)) or "(?!)"
