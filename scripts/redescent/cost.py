"""The size of a run, and the resources that its job asks for. No framework is imported.

The rates are deliberately low, so that a job on a slow machine still ends within its time.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

from redescent.datasets import Data
from redescent.settings import Classification, Regression, Settings, Vmc

FLOPS_PER_THREAD = 1e10
FLOPS_PER_GPU = 2e12
SECONDS_PER_STEP = 5e-3
START_UP_MINUTES = 5
FRAMEWORK_MB = {"cpu": 1500, "gpu": 4000}
MAX_THREADS = 8
TRACKS_PER_JET = 10
# A label column shows its classes only when it is read.
CLASSES_ASSUMED = 16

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
class _Work:
    flop_per_step: float
    flop_to_evaluate: float
    n_bytes: float


def dense_parameters(*sizes: int) -> int:
    return sum((n_in + 1) * n_out for n_in, n_out in pairwise(sizes))


def n_parameters(settings: Settings, n_inputs: int, n_outputs: int = 1) -> int:
    width = settings.width
    if isinstance(settings, Regression):
        attention = dense_parameters(width, 3 * width) + dense_parameters(width, width)
        feedforward = dense_parameters(width, settings.feedforward_ratio * width, width)
        layers = settings.depth * (attention + feedforward + 4 * width)
        return dense_parameters(n_inputs, width) + layers + dense_parameters(width, width, 1)
    return dense_parameters(n_inputs, *[width] * settings.depth, n_outputs)


def _learning(settings: Classification | Regression, data: Data) -> _Work:
    n_features = len(data.sources[0].selection.features)
    n_params = n_parameters(settings, n_features, max(len(data.sources), CLASSES_ASSUMED))
    rows, layer_widths = (TRACKS_PER_JET, 30) if isinstance(settings, Regression) else (1, 3)
    held_out = settings.n_validation + settings.n_test
    scored = min(settings.n_train, MAX_SCORED_TRAIN) + held_out
    activations = settings.batch_size * settings.depth + SCORING_ROWS
    # Drawing a sample takes a few integers for every row of the shards.
    drawing = sum(source.n_bytes for source in data.sources) / 8
    floats = (
        5 * n_params  # weights, gradients, Adam's two moments and its scratch
        + 3 * (settings.n_train + held_out) * rows * n_features
        + activations * rows * layer_widths * settings.width
    )
    return _Work(
        6 * n_params * rows * settings.batch_size,
        2 * n_params * rows * scored,
        4 * floats + drawing,
    )


def _vmc(settings: Vmc) -> _Work:
    n_links = 2 * settings.lattice**2
    bits = n_links if settings.network == "dense" else n_links // 2 - 1
    n_params = n_parameters(settings, n_links)
    rows, evaluated = settings.samples, 2 * settings.samples * n_links
    if settings.engine == "fast" and 2**bits <= settings.samples:
        rows = evaluated = 2**bits
    flop = 2 * n_params * (evaluated + 2 * rows)
    floats = 8 * n_params + 4 * (evaluated + 64 * SCORING_ROWS) * settings.width
    if settings.optimizer == "sr":
        solved = min(rows, n_params)
        flop += solved**3 + 4 * solved * rows * settings.depth * settings.width
        floats += 6 * solved * rows
        if settings.engine == "netket":
            flop += 2 * solved * rows * n_params
            floats += 3 * rows * n_params
    return _Work(flop, 2 * n_params * 2 ** min(bits, MAX_SUMMED_BITS + 4), 8 * floats)


def resources(settings: Settings, data: Data | None, n_seeds: int, gpu: bool) -> Resources:
    if isinstance(settings, Vmc):
        work = _vmc(settings)
    else:
        assert data is not None
        work = _learning(settings, data)
    # A thread more pays only once a step takes a good part of a second.
    threads = 1 if gpu else min(MAX_THREADS, math.ceil(work.flop_per_step / 2e9))
    flop = settings.steps * work.flop_per_step + settings.evaluations * work.flop_to_evaluate
    rate = FLOPS_PER_GPU if gpu else FLOPS_PER_THREAD * threads
    seconds = n_seeds * (flop / rate + settings.steps * SECONDS_PER_STEP * settings.depth)
    return Resources(
        threads=threads,
        mem_mb=FRAMEWORK_MB["gpu" if gpu else "cpu"] + math.ceil(work.n_bytes / 1e6),
        runtime=START_UP_MINUTES + math.ceil(seconds / 60),
        gpu=int(gpu),
    )
