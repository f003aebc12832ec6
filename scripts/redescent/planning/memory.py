"""Refuses a network that is too large for the machine that is about to train it."""

from bisect import bisect_right
from collections.abc import Collection
from functools import cache

from redescent.errors import InputError, stopping_plainly
from redescent.machine import cost, memory
from redescent.planning.grid import Grid
from redescent.planning.plan import Plan
from redescent.specs.jobs import TrainSpec


def _refuse(job: TrainSpec, grid: Grid, where: str, available_mb: int) -> None:
    def needed_mb(width: int) -> int:
        work = grid.work(job.settings.model_copy(update={"width": width}))
        return cost.estimate(work, 1, job.device).mem_mb

    width = job.settings.width
    widest = bisect_right(range(1, width), available_mb, key=needed_mb)
    remedy = f"A width of up to {widest:,} would fit" if widest else "Use fewer events or samples"
    raise InputError(
        f"{where}.width: a run of width {width:,} needs about {job.resources.mem_mb / 1000:,.1f} "
        f"GB of memory, and this {'GPU' if job.resources.gpu else 'machine'} has "
        f"{available_mb / 1000:,.1f} GB. {remedy}. Or train on a cluster, with `--profile slurm`."
    )


def refuse_too_large(plan: Plan, starting: Collection[str]) -> None:
    """`starting` has the ids of the training jobs that will run here."""
    available_mb = cache(lambda gpu: (gpu and memory.gpu_mb()) or memory.host_mb())
    with stopping_plainly():
        for study, jobs in plan.training.items():
            for job in jobs:
                if job.id in starting and job.resources.mem_mb > available_mb(job.resources.gpu):
                    where = f"suites.{plan.index.suite}.{study}"
                    _refuse(job, plan.grids[study], where, available_mb(job.resources.gpu))
