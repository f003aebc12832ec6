import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from fitting import fit

from redescent.tasks.nqs.fitting import score_state, training_set
from redescent.tasks.nqs.supervised import trainer as supervised
from redescent.tasks.nqs.supervised.task import SUPERVISED, Supervised
from redescent.tasks.nqs.supervised.trainer import SupervisedTrainer
from redescent.tasks.nqs.systems import ising

SMALL = {"width": 5, "sites": 6, "field": 2, "learning_rate": 1e-2, "decay": 0.5}


@pytest.mark.parametrize(("sites", "field"), [(12, 1), (10, 5), (7, 0.3), (10, 0.01)])
def test_the_energy_is_that_of_free_fermions(sites, field):
    momenta = np.pi * (2 * np.arange(sites) + 1) / sites
    expected = -np.sqrt(1 + field**2 - 2 * field * np.cos(momenta)).sum()
    exact = ising.ground_state(sites, field)
    assert exact.energy == pytest.approx(expected, rel=1e-12)
    scores = score_state(np.log(exact.amplitudes + 1e-300), ising.hamiltonian(sites, field), exact)
    assert scores["relative_error"] < 1e-12


def test_the_uniform_state_is_scored_as_by_hand():
    exact = ising.ground_state(6, 2)
    scores = score_state(np.full(64, 700.0), ising.hamiltonian(6, 2), exact)
    assert scores["energy"] == pytest.approx(-12)
    assert scores["infidelity"] == pytest.approx(1 - exact.amplitudes.sum() ** 2 / 64)


class Reference(nn.Module):
    @nn.compact
    def __call__(self, x):
        for _ in range(3):
            x = nn.gelu(nn.LayerNorm()(nn.Dense(SMALL["width"])(x)))
        return nn.Dense(1)(x)[:, 0]


def in_flax(parameters):
    dense = {f"Dense_{i}": {"kernel": p[0], "bias": p[1]} for i, p in enumerate(parameters)}
    norms = {f"LayerNorm_{i}": {"scale": p[2], "bias": p[3]} for i, p in enumerate(parameters[:-1])}
    return {"params": dense | norms}


@pytest.mark.parametrize("warmup", [0, 0.5])
def test_training_is_that_of_flax_and_optax(monkeypatch, warmup):
    monkeypatch.setattr(supervised, "DECAY_STEPS", 10)
    trainer = SupervisedTrainer(Supervised(**SMALL, steps=16, warmup=warmup), 0, "cpu")
    spins, target = trainer.chain.spins, trainer.exact.amplitudes
    parameters = in_flax(trainer.snapshot.parameters)
    decay, rise = optax.exponential_decay(1e-2, 10, 0.5), optax.linear_schedule(1 / 8, 1, 7)
    optimizer = optax.adam(lambda step: decay(step) * (rise(step) if warmup else 1))
    moments = optimizer.init(parameters)

    def loss(parameters, rows):
        psi = jnp.exp(Reference().apply(parameters, spins[rows]))
        return jnp.linalg.norm(psi - jnp.asarray(target)[rows]) / np.sqrt(2)

    gradient = jax.jit(jax.grad(loss))
    for rows in trainer.draws(0)[:15]:
        updates, moments = optimizer.update(gradient(parameters, rows), moments)
        parameters = optax.apply_updates(parameters, updates)
    trainer.advance(0, 15)
    others = np.setdiff1d(np.arange(64), trainer.train)
    row = trainer.evaluate(15)
    assert row["test_loss"] == pytest.approx(float(loss(parameters, others)), rel=1e-3)
    assert row["train_loss"] == pytest.approx(float(loss(parameters, trainer.train)), rel=1e-3)
    assert trainer.n_params == SUPERVISED.work(trainer.settings, None).n_params


def test_vmc_follows_the_gradient_of_the_summed_energy():
    trainer = SupervisedTrainer(Supervised(**SMALL, training="vmc"), 0, "cpu")
    parameters, chain = trainer.snapshot.parameters, trainer.chain
    matrix = ising.hamiltonian(6, 2).toarray()

    def energy(parameters):
        psi = jnp.exp(Reference().apply(in_flax(parameters), chain.spins))
        return psi @ matrix @ psi / (psi @ psi)

    # Evenly spaced numbers draw each configuration as often as it is probable.
    uniform = np.linspace(0, 1, 200_000, endpoint=False, dtype=np.float32)
    sampled = jax.jit(jax.grad(supervised.energy_loss))(parameters, chain, uniform)
    summed = jax.jit(jax.grad(energy))(parameters)
    for ours, expected in zip(jax.tree.leaves(sampled), jax.tree.leaves(summed), strict=True):
        np.testing.assert_allclose(ours, expected, rtol=0.01, atol=0.02)


def test_each_way_of_training_draws_what_it_says():
    probability = ising.ground_state(6, 2).amplitudes ** 2

    def frequencies(training):
        trainer = SupervisedTrainer(Supervised(**SMALL, training=training), 1, "cpu")
        draws = trainer.draws(3)
        assert not np.array_equal(draws, trainer.draws(4))
        return trainer, np.bincount(draws.ravel(), minlength=64) / draws.size

    _, top = frequencies("top")
    assert top[top > 0] == pytest.approx([1 / 48] * 48, rel=0.01)
    assert probability[top > 0].min() > probability[top == 0].max() - 1e-12
    trainer, fixed = frequencies("fixed_sample")
    assert fixed == pytest.approx(np.bincount(trainer.train, minlength=64) / 48, rel=0.01)
    assert trainer.train_counts == [np.count_nonzero(fixed)]
    assert frequencies("fresh_samples")[1] == pytest.approx(probability, abs=0.005)

    rng = np.random.default_rng(0)
    samples = [training_set("fixed_sample", 48, trainer.exact, rng) for _ in range(1000)]
    assert np.bincount(np.ravel(samples)) / 48_000 == pytest.approx(probability, abs=0.005)


def test_a_seed_has_one_sample_at_all_widths():
    def sample(width, seed):
        settings = Supervised(**SMALL | {"width": width}, training="fixed_sample")
        return list(SupervisedTrainer(settings, seed, "cpu").train)

    assert sample(5, 0) == sample(9, 0) != sample(5, 1)


@pytest.mark.parametrize(("width", "status"), [(1, "collapsed"), (5, "ok")])
def test_a_constant_state_has_collapsed(width, status):
    settings = Supervised(**SMALL | {"width": width}, steps=5)
    assert fit(SupervisedTrainer(settings, 0, "cpu"), 1).status == status


@pytest.mark.parametrize(
    ("training", "status"), [("top", "collapsed"), ("fresh_samples", "collapsed"), ("vmc", "ok")]
)
def test_a_fit_whose_amplitudes_have_vanished_has_collapsed(training, status):
    trainer = SupervisedTrainer(Supervised(**SMALL, training=training, steps=5), 0, "cpu")
    weight, bias = trainer.snapshot.parameters[-1]
    trainer.snapshot.parameters[-1] = weight, bias - 30
    assert fit(trainer, 1).status == status


def test_strides_across_blocks_change_nothing():
    whole, cut = (SupervisedTrainer(Supervised(**SMALL), 0, "cpu") for _ in range(2))
    whole.advance(0, 2100)
    for start, stop in [(0, 1000), (1000, 1024), (1024, 2049), (2049, 2100)]:
        cut.advance(start, stop)
    assert cut.evaluate(2100) == whole.evaluate(2100)


def test_a_sweep_over_an_unused_fraction_is_one_run():
    assert len({Supervised(width=4, training="vmc", train_fraction=f) for f in (0.25, 0.5)}) == 1


def test_a_sample_is_used_for_so_many_steps_and_then_replaced():
    def trainer(**settings):
        own = Supervised(**SMALL, training="fixed_sample", n_train=8, batch_size=8, **settings)
        return SupervisedTrainer(own, 2, "cpu")

    # A batch is then a whole sample. One of them is used on both sides of a block's end.
    redrawn = trainer(steps_per_sample=100)
    samples = np.sort(np.vstack([redrawn.draws(0), redrawn.draws(1)]), axis=1)
    changes = 1 + np.flatnonzero(np.diff(samples, axis=0).any(axis=1))
    assert list(changes) == list(range(100, 2048, 100))
    assert list(samples[0]) == sorted(trainer().train)
    assert np.array_equal(trainer(steps_per_sample=10**6).draws(3), trainer().draws(3))
    assert "test_loss" not in redrawn.evaluate(0)

    draws = np.ravel([trainer(steps_per_sample=1).draws(block) for block in range(5)])
    probability = redrawn.exact.amplitudes**2
    assert np.bincount(draws) / len(draws) == pytest.approx(probability, abs=0.005)


def test_a_number_of_configurations_trains_as_the_same_fraction_does():
    by_count, by_fraction = (
        SupervisedTrainer(Supervised(**SMALL, **size), 0, "cpu")
        for size in ({"n_train": 16}, {"train_fraction": 0.25})
    )
    assert np.array_equal(by_count.draws(0), by_fraction.draws(0))


@pytest.mark.parametrize(
    ("size", "message"),
    [
        ({"n_train": 64}, "below the 64 configurations"),
        ({"n_train": 8, "train_fraction": 0.5}, "remove one"),
        ({"train_fraction": None}, "needs a `train_fraction` or an `n_train`"),
    ],
)
def test_a_training_set_needs_one_size_that_leaves_a_test_set(size, message):
    with pytest.raises(ValueError, match=message):
        Supervised(**SMALL, **size)


def test_settings_without_an_effect_rename_no_run():
    assert Supervised(width=4, warmup=0, steps_per_sample=5) == Supervised(width=4)
