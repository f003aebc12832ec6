"""The size of a run, its expected cost, and what its job asks for. No framework is imported."""

import math
from dataclasses import dataclass
from itertools import pairwise

from redescent.settings import (
    Classification,
    Device,
    Learning,
    RandomFeatures,
    Regression,
    Settings,
    Supervised,
    Vmc,
)
from redescent.sources import Data, Source


@dataclass(frozen=True)
class Machine:
    """A step takes the time of its arithmetic, of its passes over the weights, and of its calls."""

    flops: float
    bytes_per_second: float
    seconds_per_call: float
    framework_mb: int


CPU_THREAD = Machine(flops=8e10, bytes_per_second=1e10, seconds_per_call=3e-6, framework_mb=1500)
H100 = Machine(flops=4e13, bytes_per_second=2.5e12, seconds_per_call=8e-6, framework_mb=4000)
START_UP_SECONDS = 5
# A job asks for this many times its expected time, so that it also ends on a slower machine.
TIME_MARGIN = 4
# The model knows least about GPUs, whose queues are also the longest to go through again.
SPARE_MINUTES = {"cpu": 5, "gpu": 30}
SHORT_SECONDS = 120
MAX_THREADS = 8
TRACKS_PER_JET = 8
# A label column shows its classes only when it is read.
CLASSES_ASSUMED = 2
# Planning builds no network, so a user's own is taken for an MLP with autograd's calls.
DEPTH_ASSUMED = 3

# What the trainers hold to, and the estimates rest on.
MAX_SUMMED_BITS = 18
MAX_SCORED_TRAIN = 250_000
SCORING_ROWS = 2048


@dataclass(frozen=True)
class Resources:
    threads: int
    mem_mb: int
    runtime: int
    gpu: int


@dataclass(frozen=True)
class Estimate:
    """Of one run."""

    n_params: int
    steps: int
    threads: int
    seconds: float
    mem_mb: int


@dataclass(frozen=True)
class _Work:
    n_params: int
    steps: int
    flop_per_step: float
    calls_per_step: float
    flop_to_evaluate: float
    n_bytes: float


def dense_parameters(*sizes: int) -> int:
    return sum((n_in + 1) * n_out for n_in, n_out in pairwise(sizes))


def n_parameters(
    settings: Classification | Regression | Vmc | Supervised, n_inputs: int, n_outputs: int = 1
) -> int:
    width, depth = settings.width, settings.depth or DEPTH_ASSUMED
    if isinstance(settings, Regression) and settings.feedforward_ratio:
        attention = dense_parameters(width, 3 * width) + dense_parameters(width, width)
        feedforward = dense_parameters(width, settings.feedforward_ratio * width, width)
        layers = depth * (attention + feedforward + 4 * width)
        return dense_parameters(n_inputs, width) + layers + dense_parameters(width, width, 1)
    norms = 2 * width * depth if isinstance(settings, Supervised) else 0
    return dense_parameters(n_inputs, *[width] * depth, n_outputs) + norms


def shard_bytes(source: Source) -> int:
    per_row = 4 * len(source.selection.features)
    if source.selection.kind == "jets":
        per_row = TRACKS_PER_JET * per_row + 18
    else:
        per_row += 8 * bool(source.selection.target) + 8 * bool(source.selection.group)
    return source.size.n_rows * per_row


def _learning(settings: Classification | Regression, data: Data) -> _Work:
    n_rows = sum(source.size.n_rows for source in data.sources)
    if settings.n_train_is_ceiling:
        # The number of rows is only an estimate, so leave it room.
        settings = settings.model_copy(update={"n_train": min(settings.n_train, 4 * n_rows + 2)})
    n_features, depth = len(data.features), settings.depth or DEPTH_ASSUMED
    n_outputs = 1 if isinstance(settings, Regression) else max(len(data.sources), CLASSES_ASSUMED)
    n_params = n_parameters(settings, n_features, n_outputs)
    rows, layer_widths, calls_per_layer = 1, 3, 60 if settings.model else 5
    if settings.on_jets:
        rows, layer_widths, calls_per_layer = TRACKS_PER_JET, 40, 130
    held_out = settings.n_validation + settings.n_test
    scored = min(settings.n_train, MAX_SCORED_TRAIN) + held_out
    activations = settings.batch_size * depth + SCORING_ROWS
    floats = (
        5 * n_params  # weights, gradients, Adam's two moments, and one read from a checkpoint
        + 2.5 * (settings.n_train + held_out) * rows * n_features
        + activations * rows * layer_widths * settings.width
    )
    return _Work(
        n_params=n_params,
        steps=settings.steps,
        flop_per_step=6 * n_params * rows * min(settings.batch_size, settings.n_train),
        calls_per_step=calls_per_layer * (depth + 1) + 20,
        flop_to_evaluate=2 * n_params * rows * scored,
        # Drawing a sample takes six integers for every row of the shards.
        n_bytes=4 * floats + 48 * n_rows,
    )


def _vmc(settings: Vmc) -> _Work:
    n_links = 2 * settings.lattice**2
    n_inputs = n_links if settings.network == "dense" else n_links // 2
    bits = n_inputs if settings.network == "dense" else n_inputs - 1
    n_params = n_parameters(settings, n_inputs)
    rows, evaluated = settings.samples, 2 * settings.samples * n_links
    calls = n_links * settings.samples / settings.chains * (settings.depth + 2)
    if settings.engine == "fast" and 2**bits <= settings.samples:
        rows = evaluated = 2**bits
        calls /= 40
    flop = 2 * n_params * (evaluated + 2 * rows)
    floats = 8 * n_params + 4 * (evaluated + 64 * SCORING_ROWS) * settings.width
    if settings.optimizer == "sr":
        solved = min(rows, n_params)
        flop += solved**3 + 4 * solved * rows * settings.depth * settings.width
        floats += 6 * solved * rows
        if settings.engine == "netket":
            flop += 2 * solved * rows * n_params
            floats += 3 * rows * n_params
    summed = 2 * n_params * 2 ** min(bits, MAX_SUMMED_BITS + 4)
    # Double precision runs at half the rate.
    return _Work(n_params, settings.steps, 2 * flop, calls, 2 * summed, 8 * floats)


def _supervised(settings: Supervised) -> _Work:
    n_params, dimension = n_parameters(settings, settings.sites), 2**settings.sites
    rows = 3 * settings.batch_size + (dimension if settings.training == "vmc" else 0)
    floats = 8 * n_params + 4 * (rows + dimension) * settings.width + 2048 * settings.batch_size
    calls = 3 * settings.depth
    return _Work(
        n_params, settings.steps, 2 * n_params * rows, calls, 2 * n_params * dimension, 4 * floats
    )


def _random_features(settings: RandomFeatures) -> _Work:
    dimension = 2 ** (settings.lattice**2 - 1)
    flop = 20 * dimension * settings.width * min(dimension, settings.width)
    return _Work(settings.width, 1, flop, 1, 0, 32 * dimension * settings.width)


def _work(settings: Settings, data: Data | None) -> _Work:
    match settings:
        case Vmc():
            return _vmc(settings)
        case Supervised():
            return _supervised(settings)
        case RandomFeatures():
            return _random_features(settings)
    assert data is not None
    return _learning(settings, data)


def estimate(settings: Settings, data: Data | None, gpu: bool) -> Estimate:
    work = _work(settings, data)
    machine = H100 if gpu else CPU_THREAD
    # A thread more pays only once a step takes a good part of a second.
    threads = 1 if gpu else min(MAX_THREADS, math.ceil(work.flop_per_step / 1e10))
    flop = work.steps * work.flop_per_step + settings.evaluations * work.flop_to_evaluate
    # Adam and the gradient go over the weights ten times.
    traffic = work.steps * 10 * 4 * work.n_params
    arithmetic = (flop / machine.flops + traffic / machine.bytes_per_second) / threads
    calls = work.steps * work.calls_per_step * machine.seconds_per_call
    # A GPU computes while the host prepares the next call.
    seconds = max(arithmetic, calls) if gpu else arithmetic + calls
    mem_mb = machine.framework_mb + math.ceil(work.n_bytes / 1e6)
    return Estimate(work.n_params, work.steps, threads, seconds, mem_mb)


def gains_from_gpu(settings: Settings) -> bool:
    """Most quantum states are done on one core before a GPU would be free."""
    if isinstance(settings, Learning):
        return True
    run = estimate(settings, None, gpu=False)
    return run.threads * run.seconds > SHORT_SECONDS


def uses_gpu(device: Device, has_gpu: bool, settings: Settings) -> bool:
    if isinstance(settings, RandomFeatures):
        return False
    return device == "cuda" or (device == "auto" and has_gpu and gains_from_gpu(settings))


def resources(settings: Settings, data: Data | None, n_seeds: int, gpu: bool) -> Resources:
    run = estimate(settings, data, gpu)
    spare = SPARE_MINUTES["gpu" if gpu else "cpu"]
    runtime = spare + math.ceil(TIME_MARGIN * n_seeds * run.seconds / 60)
    return Resources(threads=run.threads, mem_mb=run.mem_mb, runtime=runtime, gpu=int(gpu))
