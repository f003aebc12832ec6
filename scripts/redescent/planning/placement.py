"""Groups the unfinished runs into jobs, and sends each job to a core or to a GPU."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from redescent import bundle
from redescent.machine import Device, Processor, cost, frameworks, gpus
from redescent.machine.cost import Estimate, Work
from redescent.planning.grid import Grid
from redescent.specs.runs import Run

# A job that is shorter than this on a CPU is over before a card would be free and ready.
SHORT_SECONDS = 60


@dataclass(frozen=True)
class Venue:
    """How Snakemake was told to run the jobs."""

    on_slurm: bool = False
    in_conda: bool = False


@dataclass
class Job:
    """Seeds of one point of a sweep. `grid` is the first of the studies that have them."""

    grid: Grid
    runs: Sequence[Run]
    work: Work
    processor: Processor = "cpu"

    def estimate(self, processor: Processor) -> Estimate:
        return cost.estimate(self.work, len(self.runs), processor)


def _jobs(grids: Iterable[Grid]) -> list[Job]:
    jobs, seen = [], set[str]()
    for grid in grids:
        size = grid.study.options.seeds_per_job
        for seeds in grid.pending:
            work, new = grid.work(seeds[0].settings), [run for run in seeds if run.id not in seen]
            jobs += [Job(grid, new[i : i + size], work) for i in range(0, len(new), size)]
            seen.update(run.id for run in new)
    return jobs


def _can_use_a_gpu(package: str, venue: Venue) -> bool:
    """If it cannot, the user is told how to change that."""
    framework = frameworks.FRAMEWORKS[package]
    if venue.in_conda:
        # PyPI's PyTorch comes with CUDA, and its JAX does not.
        listed = (bundle.WORKFLOW / "envs" / f"{package}.yaml").read_text("utf-8")
        can, remedy = "- jax==" not in listed, "write `jax[cuda13]` in envs/jax.yaml"
    else:
        can, remedy = frameworks.is_built_for_cuda(package), framework.remedy
        can = can and (venue.on_slurm or frameworks.runs_on_this_card(package))
    if not can:
        print(
            f"Some jobs would be faster on a GPU, but this {framework.name} cannot use one, so "
            f"they run on the CPU. To change that, {remedy}.",
            file=sys.stderr,
        )
    return can


def _gain(job: Job) -> float:
    """How many times faster it is on a GPU."""
    on_cpu = job.estimate("cpu").seconds
    return on_cpu / job.estimate("cuda").seconds if on_cpu > SHORT_SECONDS else 0


def _share_the_cards(jobs: Sequence[Job], gaining: Sequence[Job]) -> None:
    """Those that gain most go to the cards, until the cores would be done with a job sooner."""
    n_cards = len(gpus.visible())
    n_cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # Each card keeps a core busy.
    n_cores = max(1, (n_cores or 1) - n_cards)
    on_cores, on_cards = sum(job.estimate("cpu").core_seconds for job in jobs), 0.0
    for job in sorted(gaining, key=_gain, reverse=True):
        here, there = job.estimate("cpu"), job.estimate("cuda")
        if (on_cards + there.seconds) / n_cards < max(on_cores / n_cores, here.seconds):
            job.processor = "cuda"
            on_cores, on_cards = on_cores - here.core_seconds, on_cards + there.seconds


def placed_jobs(grids: Mapping[str, Grid], device: Device, venue: Venue) -> list[Job]:
    """Studies that share a run share its job."""
    jobs = _jobs(grids.values())
    if device == "cpu" or (device == "auto" and not (venue.on_slurm or gpus.present())):
        return jobs
    movable = [job for job in jobs if "cuda" in job.work.overhead]
    if device == "auto":
        is_usable = cache(lambda package: _can_use_a_gpu(package, venue))
        movable = [j for j in movable if _gain(j) > 1 and is_usable(j.grid.study.task.environment)]
    if device == "auto" and not venue.on_slurm:
        _share_the_cards(jobs, movable)
    else:
        for job in movable:
            job.processor = "cuda"
    return jobs
