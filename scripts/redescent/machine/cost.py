"""Turns the work of a run into the time, threads and memory that its job asks for."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import pairwise

from redescent.machine import Processor


@dataclass(frozen=True, kw_only=True)
class Rates:
    """The speed of a processor, as docs/performance.md has measured it."""

    flops: float
    bytes_per_second: float
    start_up_seconds: float
    framework_mb: int
    # Seeds that train together share a step's overhead, but by no more than this factor.
    most_sharing: float
    # Their data and weights may take this much.
    bytes_of_a_group: float
    # The model is least certain for GPUs, and queueing again for one is slow.
    spare_minutes: int


RATES: dict[Processor, Rates] = {
    # One thread.
    "cpu": Rates(
        flops=9e10,
        bytes_per_second=2.5e10,
        start_up_seconds=2,
        framework_mb=1500,
        most_sharing=4,
        bytes_of_a_group=5e8,
        spare_minutes=5,
    ),
    # An H200.
    "cuda": Rates(
        flops=4.5e13,
        bytes_per_second=4e12,
        start_up_seconds=15,
        framework_mb=4000,
        most_sharing=3.5,
        bytes_of_a_group=6e9,
        spare_minutes=30,
    ),
}
# A job asks for this many times its expected time, so that it also ends on a slower machine.
TIME_MARGIN = 4
MAX_THREADS = 8
MOST_TOGETHER = 20


@dataclass(frozen=True, kw_only=True)
class Work:
    """What one run has to compute, as its task counts it."""

    n_params: int
    steps: int
    flop_per_step: float
    # What a step moves through memory besides the weights.
    bytes_per_step: float = 0
    # The seconds that even the smallest step takes, on each processor that the run can use.
    overhead: Mapping[Processor, float]
    # The processors on which its seeds gain from training together.
    together_on: Collection[Processor] = ()
    flop_of_all_evaluations: float
    n_bytes: float


@dataclass(frozen=True)
class Estimate:
    """The expected cost of one job, of whose seeds so many train `together`."""

    threads: int
    together: int
    seconds: float
    mem_mb: int

    @property
    def core_seconds(self) -> float:
        return self.threads * self.seconds


@dataclass(frozen=True)
class Resources:
    """What a job asks Snakemake for. `runtime` is in minutes, and `seconds` what it expects."""

    threads: int
    mem_mb: int
    runtime: int
    gpu: int
    together: int = 1
    seconds: int = 0


def dense_parameters(*sizes: int) -> int:
    """The number of weights and biases of fully connected layers with these sizes."""
    return sum((n_in + 1) * n_out for n_in, n_out in pairwise(sizes))


def estimate(work: Work, n_seeds: int, processor: Processor) -> Estimate:
    rates, together = RATES[processor], 1
    if processor in work.together_on:
        together = max(1, min(n_seeds, MOST_TOGETHER, int(rates.bytes_of_a_group / work.n_bytes)))
    # Another thread pays only once a step takes a good part of a second.
    threads = 1 if processor == "cuda" else min(MAX_THREADS, math.ceil(work.flop_per_step / 1e10))
    flop = work.steps * work.flop_per_step + work.flop_of_all_evaluations
    # Adam and the gradient go over the weights ten times.
    traffic = work.steps * (10 * 4 * work.n_params + work.bytes_per_step)
    arithmetic = (flop / rates.flops + traffic / rates.bytes_per_second) / threads
    overhead = work.steps * work.overhead[processor] / min(together, rates.most_sharing)
    seconds = rates.start_up_seconds + n_seeds * (arithmetic + overhead)
    mem_mb = rates.framework_mb + math.ceil(together * work.n_bytes / 1e6)
    return Estimate(threads, together, seconds, mem_mb)


def resources(work: Work, n_seeds: int, processor: Processor) -> Resources:
    job = estimate(work, n_seeds, processor)
    runtime = RATES[processor].spare_minutes + math.ceil(TIME_MARGIN * job.seconds / 60)
    is_gpu = int(processor == "cuda")
    return Resources(job.threads, job.mem_mb, runtime, is_gpu, job.together, math.ceil(job.seconds))
