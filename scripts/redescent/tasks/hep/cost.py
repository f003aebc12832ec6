"""Counts the work of training a network on events or jets."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from redescent.data.sources import TRACKS_PER_JET, Data
from redescent.machine import Processor
from redescent.machine.cost import Work, dense_parameters
from redescent.tasks.hep.settings import Learning

# Training metrics are measured on at most this many rows, and this many at a time.
MAX_SCORED_TRAIN = 250_000
SCORING_ROWS = 2048
# On a CPU, the seeds of an MLP up to this size gain from training as one stack.
MOST_STACKED_PARAMETERS = 20_000
# A larger network keeps a GPU busy anyway, and the check of its graphs would cost much memory.
MOST_REPLAYED_PARAMETERS = 30_000_000
# Planning builds no network, so it takes a user's own for an MLP of this depth.
DEPTH_ASSUMED = 3


@dataclass(frozen=True, kw_only=True)
class NetworkSize:
    n_params: int
    depth: int
    # The network is applied to each track of a jet, or once to an event.
    tokens_per_row: int
    # How many arrays as long as the width each layer holds for one token.
    activations_per_layer: int
    # The seconds that each layer takes in a step, however narrow it is.
    overhead_per_layer: Mapping[Processor, float]
    together_on: Collection[Processor]


def mlp_size(settings: Learning, n_features: int, n_outputs: int) -> NetworkSize:
    depth = settings.depth or DEPTH_ASSUMED
    n_params = dense_parameters(n_features, *[settings.width] * depth, n_outputs)
    overhead: dict[Processor, float] = {"cpu": 11e-6, "cuda": 22e-6}
    together_on: set[Processor] = (
        {"cpu", "cuda"} if n_params <= MOST_STACKED_PARAMETERS else {"cuda"}
    )
    if settings.model:
        # A user's network is trained by autograd, one kernel at a time.
        overhead, together_on = {"cpu": 100e-6, "cuda": 700e-6}, set()
    return NetworkSize(
        n_params=n_params,
        depth=depth,
        tokens_per_row=2 * TRACKS_PER_JET if settings.on_jets else 1,
        activations_per_layer=3,
        overhead_per_layer=overhead,
        together_on=together_on,
    )


def transformer_size(settings: Learning, n_features: int, n_outputs: int) -> NetworkSize:
    assert settings.depth
    assert settings.feedforward_ratio
    width = settings.width
    attention = dense_parameters(width, 3 * width) + dense_parameters(width, width)
    feedforward = dense_parameters(width, settings.feedforward_ratio * width, width)
    encoder = settings.depth * (attention + feedforward + 4 * width)
    head = dense_parameters(width, width, n_outputs)
    return NetworkSize(
        n_params=dense_parameters(n_features, width) + encoder + head,
        depth=settings.depth,
        tokens_per_row=TRACKS_PER_JET,
        activations_per_layer=40,
        overhead_per_layer={"cpu": 150e-6, "cuda": 195e-6},
        together_on={"cuda"},
    )


def learning_work(settings: Learning, data: Data | None, n_outputs: int) -> Work:
    assert data
    size = transformer_size if settings.heads else mlp_size
    network = size(settings, len(data.features), n_outputs)
    n_rows = sum(source.size.n_rows for source in data.sources)
    if settings.n_train_is_ceiling:
        # The number of rows is only an estimate, so there may be several times as many.
        settings = settings.model_copy(update={"n_train": min(settings.n_train, 4 * n_rows + 2)})
    n_params, tokens = network.n_params, network.tokens_per_row
    batch = min(settings.batch_size, settings.n_train)
    held_out = settings.n_validation + settings.n_test
    scored = min(settings.n_train, MAX_SCORED_TRAIN) + held_out
    activations = settings.batch_size * network.depth + SCORING_ROWS
    floats = (
        5 * n_params  # weights, gradients, Adam's two moments, and one read from a checkpoint
        + 2.5 * (settings.n_train + held_out) * tokens * len(data.features)
        + activations * tokens * network.activations_per_layer * settings.width
    )
    return Work(
        n_params=n_params,
        steps=settings.steps,
        flop_per_step=6 * n_params * tokens * batch,
        bytes_per_step=4
        * batch
        * tokens
        * network.depth
        * network.activations_per_layer
        * settings.width,
        overhead={key: (network.depth + 1) * t for key, t in network.overhead_per_layer.items()},
        together_on=network.together_on if n_params <= MOST_REPLAYED_PARAMETERS else (),
        flop_of_all_evaluations=settings.evaluations * 2 * n_params * tokens * scored,
        # Drawing a sample takes six integers for every row of the shards.
        n_bytes=4 * floats + 48 * n_rows,
    )
