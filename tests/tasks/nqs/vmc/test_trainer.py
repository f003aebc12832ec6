import jax
import numpy as np
import pytest
from fitting import fit

from redescent.errors import InputError
from redescent.tasks.nqs.vmc import scoring
from redescent.tasks.nqs.vmc.network import Layer
from redescent.tasks.nqs.vmc.task import Vmc
from redescent.tasks.nqs.vmc.trainer import VmcTrainer


def train(seed=0, evaluations=1, **given):
    trainer = VmcTrainer(Vmc(**given), seed, "cpu")
    return trainer, fit(trainer, evaluations)


@pytest.mark.parametrize("seed", range(3))
def test_the_invariant_network_solves_the_transition(seed):
    _, outcome = train(seed, width=32, lattice=3, coupling="critical")
    found = outcome.metrics
    assert (outcome.status, found["scored_by"]) == ("ok", "summation")
    assert found["energy"] / 9.08171202237 - 1 == pytest.approx(found["relative_error"], abs=1e-9)
    assert found["relative_error"] < 1e-4


@pytest.mark.parametrize(
    ("optimizer", "engine", "limit"),
    [("sgd", "fast", 1e-2), ("adam", "fast", 1e-2), ("sr", "netket", 1e-3)],
)
def test_the_other_ways_to_train_converge(optimizer, engine, limit):
    _, outcome = train(width=8, lattice=2, optimizer=optimizer, engine=engine, samples=256)
    assert outcome.metrics["relative_error"] < limit


def assert_the_sampled_error_covers_the_summed_energy(trainer):
    state = (trainer.basis, trainer.engine.parameters, trainer.settings.coupling)
    summed = trainer.evaluate(0)["energy"]
    draws = [scoring.sampled(*state, np.random.default_rng(seed)) for seed in range(50)]
    pulls = np.abs([(d["energy"] - summed) / d["mc_energy_error"] for d in draws])
    assert np.mean(pulls < 2) >= 0.84
    assert np.mean(pulls < 0.5) < 0.6


@pytest.mark.parametrize(
    "given",
    [
        {"coupling": "critical", "steps": 20},
        {"coupling": 0.5},
        {"coupling": 0.5, "network": "dense", "lattice": 2},
    ],
)
def test_the_sampled_error_holds_for_trained_states(given):
    assert_the_sampled_error_covers_the_summed_energy(train(width=32, **given)[0])


def test_the_sampled_error_holds_for_a_state_with_a_side_peak():
    """Built and not trained, as training that ends in one turns on a processor's rounding."""
    trainer = VmcTrainer(Vmc(width=2, network="dense", coupling=0.5), 0, "cpu")
    # Chains that were not annealed would stick in the second, which has fluxes, as often.
    peaks = np.stack([np.ones(18), np.r_[1, -np.ones(17)]], axis=1)
    parameters = [
        Layer(peaks, np.zeros(2)),
        Layer(np.eye(2), np.zeros(2)),
        Layer(np.array([[1.5], [1.45]]), np.zeros(1)),
    ]
    trainer.engine.snapshot = trainer.engine.snapshot._replace(parameters=parameters)
    assert_the_sampled_error_covers_the_summed_energy(trainer)


def test_a_collapse_is_told_from_a_narrow_ground_state():
    _, healthy = train(width=32, coupling=0.5)
    _, collapsed = train(width=128, coupling=0.5, optimizer="adam", steps=1000)
    assert (healthy.status, collapsed.status) == ("ok", "collapsed")
    # The state with no flux at all has the energy g² on each of 18 links.
    assert collapsed.metrics["energy"] == pytest.approx(4.5, abs=1e-3)


def test_an_exploding_run_is_recorded_as_diverged():
    assert train(width=32, learning_rate=1e6)[1].status == "diverged"


@pytest.mark.parametrize(("lattice", "network"), [(4, "dense"), (5, "invariant")])
def test_large_lattices_are_sampled(lattice, network):
    given = {"width": 4, "coupling": 1.5, "samples": 64, "steps": 60, "learning_rate": 0.01}
    found = train(lattice=lattice, network=network, **given)[1].metrics
    exact = {4: 6.93549241671, 5: 10.8367069011}[lattice]
    assert found["scored_by"] == "sampling"
    assert exact - 3 * found["mc_energy_error"] < found["energy"] < 1.05 * exact
    assert ("exact_energy" in found, "infidelity" in found) == (lattice == 4, False)


def test_evaluating_does_not_disturb_training():
    rarely, often = (train(width=32, steps=20, evaluations=n)[1].metrics for n in (1, 9))
    assert rarely == often


@pytest.mark.skipif(jax.default_backend() == "gpu", reason="there is a GPU")
def test_a_promised_gpu_that_is_absent_is_an_error():
    with pytest.raises(InputError, match="finds no GPU"):
        VmcTrainer(Vmc(width=2), 0, "cuda")


@pytest.mark.parametrize("engine", ["fast", pytest.param("netket", marks=pytest.mark.slow)])
def test_max_step_shortens_a_long_step_of_sr_and_keeps_its_direction(engine):
    def first_step(**given):
        trainer = VmcTrainer(Vmc(width=4, lattice=2, samples=64, engine=engine, **given), 0, "cpu")
        before = np.concatenate([*map(np.ravel, trainer.weights().values())])
        trainer.advance(0, 1)
        return np.concatenate([*map(np.ravel, trainer.weights().values())]) - before

    free = first_step()
    length = np.linalg.norm(free)
    np.testing.assert_allclose(first_step(max_step=length / 4), free / 4, atol=1e-12)
    np.testing.assert_allclose(first_step(max_step=2 * length), free, atol=1e-12)


def test_the_dense_network_has_a_chain_for_each_sample_unless_told_otherwise():
    settings = [{"network": "dense"}, {"network": "dense", "chains": 16}, {}]
    assert [Vmc(width=2, samples=64, **given).chains for given in settings] == [64, 16, 16]
