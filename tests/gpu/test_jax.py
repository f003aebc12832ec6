"""The fast engine on a GPU against the CPU."""

import jax
import numpy as np
import pytest
from fitting import fit
from jax.flatten_util import ravel_pytree

from redescent.errors import InputError
from redescent.tasks.nqs.runtime import start_jax
from redescent.tasks.nqs.vmc.task import Vmc
from redescent.tasks.nqs.vmc.trainer import VmcTrainer

pytestmark = pytest.mark.gpu


@pytest.fixture(autouse=True)
def gpu():
    """Not asked on import, which would start JAX on the card in every test process."""
    try:
        start_jax("cuda")
    except InputError:
        pytest.skip("JAX finds no GPU")


def trained(settings, platform):
    with jax.default_device(jax.devices(platform)[0]):
        trainer = VmcTrainer(settings, 0, "cuda")
        metrics = fit(trainer, 2).metrics
    assert trainer.engine.snapshot.chains.device.platform == platform
    return trainer.engine.snapshot, metrics


@pytest.mark.parametrize("network", ["invariant", "dense"])
@pytest.mark.parametrize(("optimizer", "width"), [("sgd", 8), ("sr", 4), ("sr", 32)])
def test_ten_steps_and_their_scores_equal_the_cpus(network, optimizer, width):
    settings = Vmc(network=network, optimizer=optimizer, width=width, samples=256, steps=10)
    (on_cpu, expected), (on_gpu, found) = trained(settings, "cpu"), trained(settings, "gpu")
    np.testing.assert_array_equal(on_gpu.chains, on_cpu.chains)
    vectors = (ravel_pytree(state.parameters)[0] for state in (on_gpu, on_cpu))
    np.testing.assert_allclose(*vectors, rtol=0, atol=1e-8)
    assert found == pytest.approx(expected, abs=1e-7)


def test_a_small_run_leaves_the_card_to_others():
    trained(Vmc(width=8, steps=2), "gpu")
    memory = jax.devices()[0].memory_stats()
    assert memory["pool_bytes"] < memory["bytes_limit"] / 2
