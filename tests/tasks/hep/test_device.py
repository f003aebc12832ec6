"""What a GPU needs, checked on the device `meta`. Its tensors have no values to wait for."""

import weakref

import numpy as np
import pytest
import torch
from learning import classification, regression, sample_of
from torch.overrides import TorchFunctionMode

from redescent.data.samples import Jets
from redescent.tasks.hep.classification.trainer import classifier
from redescent.tasks.hep.learner import TEST
from redescent.tasks.hep.regression.trainer import regressor

META = torch.device("meta")
SMALL = {"width": 4, "n_train": 40, "n_validation": 40, "n_test": 40, "batch_size": 16}


def mlp_trainer(**given):
    events = sample_of(np.ones((40, 5), np.float32), np.arange(40) % 3)
    return classifier(classification(**SMALL | given), 0, events, META)


def transformer_trainer(**given):
    n_tracks, ones = 1 + np.arange(40) % 7, np.ones(40, np.float32)
    jets = sample_of(Jets(np.ones((n_tracks.sum(), 5), np.float32), n_tracks, ones), ones)
    return regressor(regression(heads=2, pooling="mean", **SMALL | given), 0, jets, META)


@pytest.fixture
def matmul():
    backend = torch.backends.cuda.matmul
    before = backend.fp32_precision
    yield backend
    backend.fp32_precision = before


def tensors_in(value):
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if isinstance(value, torch.Tensor) else []


class Watch(TorchFunctionMode):
    """Notes the tensors of every call, and the precision under which it was made."""

    def __init__(self):
        super().__init__()
        self.tensors, self.precisions = [], {}

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        self.tensors += tensors_in([args, list((kwargs or {}).values()), result])
        precision = torch.backends.cuda.matmul.fp32_precision
        self.precisions.setdefault(function.__name__, set()).add(precision)
        return result


@pytest.mark.parametrize("make", [mlp_trainer, transformer_trainer])
def test_only_the_first_of_many_steps_takes_anything_from_the_host(make):
    trainer = make()
    with Watch() as first:
        trainer.advance(0, 1)
    with Watch() as others:
        trainer.advance(1, 9)
    assert {tensor.device.type for tensor in first.tensors} == {"cpu", "meta"}
    assert {tensor.device.type for tensor in others.tensors} == {"meta"}
    assert trainer._outputs(TEST).device == META


@pytest.mark.parametrize("make", [mlp_trainer, transformer_trainer])
@pytest.mark.parametrize(
    ("given", "expected", "before"), [({}, "ieee", "tf32"), ({"precision": "tf32"}, "tf32", "ieee")]
)
def test_the_setting_alone_decides_the_precision(make, given, expected, before, matmul):
    matmul.fp32_precision = before
    trainer = make(**given)
    with Watch() as watch:
        trainer.advance(0, 1)
        trainer._outputs(TEST)
    products = ["matmul"]
    assert [watch.precisions[name] for name in products] == [{expected}] * len(products)
    # The fused kernels of attention choose their own arithmetic.
    assert "scaled_dot_product_attention" not in watch.precisions
    assert matmul.fp32_precision == before


@pytest.mark.parametrize("make", [mlp_trainer, transformer_trainer])
def test_a_finished_run_frees_its_memory_at_once_for_the_next_seed(make):
    trainer = make()
    trainer.advance(0, 1)
    held = [weakref.ref(vector) for vector in trainer.adam.vectors]
    del trainer
    assert [vector() for vector in held] == [None] * 3


def test_a_billion_parameters_are_held_four_times():
    with META:
        trainer = mlp_trainer(width=8192, depth=16)
    with Watch() as watch:
        trainer.advance(0, 1)
        trainer._outputs(TEST)
    # Even what a step or an evaluation frees at once is counted, as the watch keeps it alive.
    storages = {tensor.untyped_storage() for tensor in watch.tensors}
    assert trainer.n_params > 1e9
    assert 4 <= sum(storage.nbytes() for storage in storages) / (4 * trainer.n_params) < 4.05
