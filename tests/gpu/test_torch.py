"""PyTorch on a GPU against the CPU."""

import pkgutil

import numpy as np
import pytest
import torch
from learning import classification, regression, sample_of

from redescent.tasks.hep.classification.trainer import classifier
from redescent.tasks.hep.together import join
from redescent.tasks.registry import TASKS

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch finds no GPU"),
]
SMALL = {"width": 64, "n_train": 1000, "n_validation": 200, "n_test": 400, "batch_size": 64}
KINDS = [classification, regression]


@pytest.fixture
def make(shards, bundled_config):
    def trainer(task, device, seed=0, **given):
        name = "simulated_jets" if task is regression else "simulated_events4"
        paths = shards(**bundled_config["datasets"][name])
        settings = task(**SMALL, **given)
        return pkgutil.resolve_name(TASKS[settings.task].trainer)(settings, seed, device, *paths)

    return trainer


def distance_of_gradients(on_cpu, on_gpu):
    for trainer in (on_cpu, on_gpu):
        trainer.advance(0, 1)
    expected = on_cpu.network.parameters.gradient
    return float((on_gpu.network.parameters.gradient.cpu() - expected).norm() / expected.norm())


@pytest.mark.parametrize("task", KINDS)
def test_twenty_steps_equal_the_cpus(make, task):
    on_cpu, on_gpu = make(task, "cpu"), make(task, "cuda")
    on_cpu.advance(0, 20)
    on_gpu.advance(0, 20)
    expected, found = on_cpu.evaluate(20), on_gpu.evaluate(20)
    assert on_gpu.network.parameters.values.is_cuda
    for name in ("train_loss", "validation_loss", "test_loss"):
        assert found[name] == pytest.approx(expected[name], rel=1e-3)


@pytest.mark.parametrize("task", KINDS)
def test_the_default_is_full_float32(make, task):
    assert distance_of_gradients(make(task, "cpu"), make(task, "cuda")) < 2e-5


@pytest.mark.parametrize("task", KINDS)
def test_tf32_is_used_when_it_is_chosen(make, task):
    if torch.cuda.get_device_capability() < (8, 0):
        pytest.skip("this GPU has no TF32")
    on_gpu = make(task, "cuda", precision="tf32")
    assert 2e-5 < distance_of_gradients(make(task, "cpu"), on_gpu) < 0.1


@pytest.mark.parametrize("task", KINDS)
def test_graphs_on_streams_give_the_bits_of_eager_steps(make, task):
    """With a warm-up, a short last batch, and an evaluation and a checkpoint between replays."""
    group = [make(task, "cuda", seed, epochs=40, warmup=0.5) for seed in range(3)]
    advance = join(group)
    advance(0, 203)
    group[1].evaluate(203)
    group[1].restore(group[1].state())
    advance(203, 640)
    for seed, replayed in enumerate(group):
        eager = make(task, "cuda", seed, epochs=40, warmup=0.5)
        eager.replayer.is_eager = True
        eager.advance(0, 640)
        assert not replayed.replayer.is_eager
        assert any(graph.is_checked for graph in replayed.replayer.graphs.values())
        np.testing.assert_equal(replayed.state(), eager.state())


def test_a_billion_parameters_train_within_four_copies():
    if torch.cuda.mem_get_info()[0] < 18e9:
        pytest.skip("this GPU has less than 18 GB free")
    rng = np.random.default_rng(0)
    events = sample_of(rng.normal(size=(128, 35)).astype(np.float32), np.arange(128) % 4)
    sizes = {"n_train": 128, "n_validation": 128, "n_test": 128}
    settings = classification(width=8192, depth=16, learning_rate=1e-7, **sizes)
    torch.cuda.reset_peak_memory_stats()
    torch.manual_seed(0)
    trainer = classifier(settings, 0, events, torch.device("cuda"))
    before = trainer.evaluate(0)["train_loss"]
    trainer.advance(0, 10)
    assert trainer.evaluate(10)["train_loss"] < before
    assert torch.cuda.max_memory_allocated() < 4.1 * 4 * trainer.n_params
