"""The path of CUDA graphs on a CPU. A recording of the kernels stands in for the capture."""

from contextlib import nullcontext

import numpy as np
import pytest
import torch
from learning import classification, regression, sample_of
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from redescent.data.samples import Jets
from redescent.tasks.hep import adam
from redescent.tasks.hep.classification.trainer import classifier
from redescent.tasks.hep.graphs import Replayer
from redescent.tasks.hep.networks import mlp, products
from redescent.tasks.hep.regression.trainer import regressor
from redescent.tasks.hep.together import join

CPU, RNG = torch.device("cpu"), np.random.default_rng(0)
# An epoch has two whole batches and a short one, and the rate never stays the same.
SMALL = {"width": 4, "n_train": 40, "batch_size": 16, "epochs": 50, "schedule": "cosine"}
EVENTS = sample_of(RNG.normal(size=(40, 5)).astype("f4"), np.arange(40) % 3)
N_TRACKS, TARGET = RNG.integers(1, 18, 40), RNG.normal(size=40).astype("f4")
JETS = sample_of(
    Jets(RNG.normal(size=(N_TRACKS.sum(), 3)).astype("f4"), N_TRACKS, np.exp(TARGET)), TARGET
)


def mlp_trainer(seed):
    return classifier(classification(**SMALL), seed, EVENTS, CPU)


def transformer_trainer(seed):
    return regressor(regression(heads=2, pooling="mean", **SMALL), seed, JETS, CPU)


@pytest.fixture(autouse=True)
def only_kernels_of_torch(monkeypatch):
    monkeypatch.setattr(products, "_numpy_is_faster", lambda: False)
    monkeypatch.setattr(mlp, "MOST_STACKED_PARAMETERS", 0)


class Recording(TorchDispatchMode):
    """Like a graph, it repeats kernels on the same memory, with the numbers that they had."""

    def __init__(self):
        super().__init__()
        self.kernels = []

    def __torch_dispatch__(self, kernel, types, args=(), kwargs=None):
        assert "local_scalar" not in str(kernel), "a capture may not wait for a value"
        result = kernel(*args, **(kwargs or {}))
        self.kernels.append((kernel, args, kwargs or {}, result))
        return result

    def replay(self):
        for kernel, args, kwargs, result in self.kernels:
            new = kernel(*args, **kwargs)
            if not kernel.is_view and not kernel._schema.is_mutable:
                for held, value in zip(tree_leaves(result), tree_leaves(new), strict=True):
                    held.copy_(value)


class RecordingStream:
    current, n_replays = nullcontext, 0

    def __init__(self, learner):
        self.state = [*learner.adam.vectors, learner.adam.counts]

    def wait(self):
        pass

    def capture(self, call):
        before = [tensor.clone() for tensor in self.state]
        with Recording() as recording:
            call()
        for tensor, earlier in zip(self.state, before, strict=True):
            tensor.copy_(earlier)

        def replay():
            self.n_replays += 1
            recording.replay()

        return replay


class FailingStream(RecordingStream):
    def capture(self, call):
        raise RuntimeError("operation not permitted when stream is capturing")


class FaultyStream(RecordingStream):
    def capture(self, call):
        replay = super().capture(call)
        return lambda: (replay(), self.state[0].mul_(1 + 1e-6))


def on_stream(learner, stream=RecordingStream, is_eager=False):
    learner.replayer = Replayer(learner.adam, stream(learner))
    learner.replayer.is_eager = is_eager
    return learner


@pytest.mark.parametrize("make", [mlp_trainer, transformer_trainer])
def test_replayed_seeds_have_the_bits_of_eager_ones(make):
    group = [on_stream(make(seed)) for seed in range(2)]
    for start, stop in ((0, 1), (1, 21), (21, 150)):
        join(group)(start, stop)
        group[0].evaluate(stop)
        group[0].restore(group[0].state())
    for seed, replayed in enumerate(group):
        eager, plain = on_stream(make(seed), is_eager=True), make(seed)
        eager.advance(0, 150)
        plain.advance(0, 150)
        assert not replayed.replayer.is_eager
        assert replayed.replayer.stream.n_replays > len(replayed.replayer.graphs)
        np.testing.assert_equal(replayed.state(), eager.state())
        # Only the rate differs, by being rounded to single precision.
        assert replayed.evaluate(150) == pytest.approx(plain.evaluate(150), rel=1e-3)


@pytest.mark.parametrize(
    ("stream", "message"), [(FailingStream, "not be captured"), (FaultyStream, "other weights")]
)
def test_a_bad_graph_is_reported_and_spoils_nothing(stream, message, capsys):
    found, eager = on_stream(mlp_trainer(0), stream), on_stream(mlp_trainer(0), is_eager=True)
    for learner in (found, eager):
        learner.advance(0, 150)
    assert capsys.readouterr().out.count(message) == 1
    np.testing.assert_equal(found.state(), eager.state())


def test_adam_in_pieces_is_adam(monkeypatch):
    whole = mlp_trainer(0)
    monkeypatch.setitem(adam.PIECES, "cpu", 8)
    cut = mlp_trainer(0)
    whole.advance(0, 10)
    cut.restore(whole.state())
    for learner in (whole, cut):
        learner.advance(10, 20)
    assert len(cut.adam.counts) == 8
    np.testing.assert_equal(cut.state(), whole.state())
