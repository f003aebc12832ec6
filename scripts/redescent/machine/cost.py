"""Turns the work of a run into the time, threads and memory that its job asks for."""

import math
from dataclasses import dataclass
from itertools import pairwise


@dataclass(frozen=True)
class Rates:
    """The speed of a processor. A step pays for its arithmetic, memory traffic and calls."""

    flops: float
    bytes_per_second: float
    seconds_per_call: float
    framework_mb: int


CPU_THREAD = Rates(flops=8e10, bytes_per_second=1e10, seconds_per_call=3e-6, framework_mb=1500)
H100 = Rates(flops=4e13, bytes_per_second=2.5e12, seconds_per_call=8e-6, framework_mb=4000)
START_UP_SECONDS = 5
# A job asks for this many times its expected time, so that it also ends on a slower machine.
TIME_MARGIN = 4
# The model is least certain for GPUs, and queueing again for one is slow.
SPARE_MINUTES = {"cpu": 5, "gpu": 30}
# A run that is shorter than this on one core is over before a GPU would be free.
SHORT_SECONDS = 120
MAX_THREADS = 8


@dataclass(frozen=True, kw_only=True)
class Work:
    """What one run has to compute, as its task counts it."""

    n_params: int
    steps: int
    flop_per_step: float
    # Calls into the framework, each of which has a fixed cost.
    calls_per_step: float
    flop_of_all_evaluations: float
    n_bytes: float


@dataclass(frozen=True)
class Estimate:
    """The expected cost of one run."""

    threads: int
    seconds: float
    mem_mb: int


@dataclass(frozen=True)
class Resources:
    """What a job asks Snakemake for. `runtime` is in minutes."""

    threads: int
    mem_mb: int
    runtime: int
    gpu: int


def dense_parameters(*sizes: int) -> int:
    """The number of weights and biases of fully connected layers with these sizes."""
    return sum((n_in + 1) * n_out for n_in, n_out in pairwise(sizes))


def estimate(work: Work, gpu: bool) -> Estimate:
    rates = H100 if gpu else CPU_THREAD
    # Another thread pays only once a step takes a good part of a second.
    threads = 1 if gpu else min(MAX_THREADS, math.ceil(work.flop_per_step / 1e10))
    flop = work.steps * work.flop_per_step + work.flop_of_all_evaluations
    # Adam and the gradient go over the weights ten times.
    traffic = work.steps * 10 * 4 * work.n_params
    arithmetic = (flop / rates.flops + traffic / rates.bytes_per_second) / threads
    calls = work.steps * work.calls_per_step * rates.seconds_per_call
    # A GPU computes while the host prepares the next call.
    seconds = max(arithmetic, calls) if gpu else arithmetic + calls
    return Estimate(threads, seconds, rates.framework_mb + math.ceil(work.n_bytes / 1e6))


def is_short(work: Work) -> bool:
    run = estimate(work, gpu=False)
    return run.threads * run.seconds <= SHORT_SECONDS


def resources(work: Work, n_seeds: int, gpu: bool) -> Resources:
    run = estimate(work, gpu)
    spare = SPARE_MINUTES["gpu" if gpu else "cpu"]
    runtime = spare + math.ceil(TIME_MARGIN * n_seeds * run.seconds / 60)
    return Resources(threads=run.threads, mem_mb=run.mem_mb, runtime=runtime, gpu=int(gpu))
