"""The fast engine and the scores against NetKet."""

from functools import partial

import jax
import jax.numpy as jnp
import netket as nk
import numpy as np
import optax
import pytest
from jax.flatten_util import ravel_pytree
from scipy.stats import chisquare

from redescent.tasks.nqs import runtime
from redescent.tasks.nqs.systems.z2 import Lattice, basis_of, ground_state, link_basis
from redescent.tasks.nqs.vmc import cached_sampling, fast_engine, scoring
from redescent.tasks.nqs.vmc.netket_engine import GaugeEngine, hamiltonian
from redescent.tasks.nqs.vmc.network import initial_parameters, log_psi, log_psi_of, spins
from redescent.tasks.nqs.vmc.sampling import amplitude_ratios, split_mix, sweep, sweep_by_table
from redescent.tasks.nqs.vmc.task import Vmc


def rough_state(basis, width, roughness=5):
    *hidden, last = initial_parameters(np.random.default_rng(1), basis.n_bits, width, 2)
    return [*hidden, last._replace(weight=roughness * last.weight)]


def as_integers(links):
    return (np.asarray(links).reshape(-1, links.shape[-1]) < 0) @ (1 << np.arange(links.shape[-1]))


@pytest.mark.parametrize(
    ("network", "lattice", "optimizer", "width"),
    [
        ("invariant", 3, "sr", 4),  # tabulated, solved among the parameters
        ("invariant", 3, "sr", 20),  # tabulated, solved among the rows
        ("invariant", 3, "adam", 5),
        ("dense", 3, "sr", 12),
        ("dense", 3, "sr", 4),
        ("dense", 2, "sgd", 5),
    ],
)
def test_on_netkets_samples_the_step_is_netkets(network, lattice, optimizer, width):
    settings = Vmc(network=network, lattice=lattice, optimizer=optimizer, width=width, samples=256)
    basis = basis_of(network, lattice)
    parameters = rough_state(basis, width)
    netket = GaugeEngine(settings, 0, parameters)
    energy, expected = netket.driver.compute_loss_and_update()
    samples = as_integers(netket.state.samples)
    if network == "invariant":
        samples = link_basis(lattice).fluxes(samples)

    @jax.jit
    def estimate(parameters, samples):
        amplitude = fast_engine.amplitudes(basis, parameters, settings.samples)
        given = (settings.coupling, settings.diag_shift)
        return fast_engine.estimate(basis, parameters, amplitude, samples, *given)

    found_energy, found = estimate(parameters, samples)
    assert float(found_energy) == pytest.approx(float(energy.mean), abs=1e-9)
    np.testing.assert_allclose(ravel_pytree(found)[0], ravel_pytree(expected)[0], rtol=0, atol=1e-9)


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_twenty_steps_of_descent_are_those_of_optax(optimizer):
    rng, settings = np.random.default_rng(0), Vmc(width=3, optimizer=optimizer)
    parameters = rough_state(basis_of("invariant", 3), 3)
    state = fast_engine.FastEngine(settings, 0, parameters, np.zeros(1, int)).snapshot
    rule = getattr(optax, optimizer)(0.01)
    moments, update, descend = (
        rule.init(parameters),
        jax.jit(rule.update),
        jax.jit(fast_engine.descend),
    )
    for step in range(20):
        gradient = jax.tree.map(lambda leaf: rng.normal(0, 1e-3, leaf.shape), parameters)
        state = descend(state, gradient, step, 0.01)
        updates, moments = update(gradient, moments)
        parameters = optax.apply_updates(parameters, updates)
    found, expected = (ravel_pytree(tree)[0] for tree in (state.parameters, parameters))
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12)


def test_the_generator_is_split_mix():
    """Its published first numbers for the seed 1234567."""
    expected = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert split_mix(1234567, jnp.arange(3)).tolist() == expected


def test_a_table_changes_no_move_of_the_chains():
    basis = basis_of("invariant", 3)
    parameters, key = rough_state(basis, 8), split_mix(0, 0)
    chains = jnp.array(basis.random_states(np.random.default_rng(0), 16))
    by_network = sweep(partial(log_psi_of, basis, parameters), basis.link_moves, chains, key, 64)
    table = fast_engine.amplitudes(basis, parameters, 1024)
    assert (fast_engine.draw_samples(basis, table, chains, key, 1024) == by_network).all()
    assert len(np.unique(by_network)) > 100


@pytest.mark.parametrize(
    ("network", "lattice", "roughness"),
    [("dense", 3, 0.1), ("dense", 3, 300), ("invariant", 4, 50)],
)
def test_the_cache_changes_no_move_of_the_chains_and_no_amplitude(network, lattice, roughness):
    basis = basis_of(network, lattice)
    network = partial(log_psi_of, basis, rough_state(basis, 8, roughness))
    start = jnp.array(basis.random_states(np.random.default_rng(0), 6))
    neighbourhood = np.array([0, *basis.link_moves])

    @jax.jit
    def both(key):
        samples, cached = cached_sampling.sample(basis, network, start, key, 40)
        around = samples[..., None] ^ neighbourhood
        plain = sweep(network, basis.link_moves, start, key, 40)
        return samples, plain, cached(around), network(around)

    samples, plain, cached, computed = both(split_mix(0, 0))
    np.testing.assert_array_equal(samples, plain)
    np.testing.assert_allclose(cached, computed, rtol=0, atol=1e-12)
    assert len(np.unique(samples)) > len(start)


def test_the_cache_spares_a_narrow_state_most_evaluations():
    basis, asked = basis_of("dense", 3), []

    def narrow(states):
        jax.debug.callback(lambda: asked.append(states.size))
        return -4.0 * jnp.bitwise_count(states)

    samples, _ = cached_sampling.sample(basis, narrow, jnp.zeros(16, int), split_mix(0, 0), 64)
    jax.effects_barrier()
    assert 0 < sum(asked) < 2 * samples.size * len(basis.link_moves) / 10


def test_the_cache_ends_on_a_network_that_has_diverged():
    start = jnp.arange(4)
    samples, cached = cached_sampling.sample(
        basis_of("dense", 3), lambda s: s * jnp.nan, start, 0, 3
    )
    assert (samples == start).all()
    assert jnp.isnan(cached(samples)).all()


def test_a_wide_network_takes_the_same_steps_with_the_cache_as_without(monkeypatch):
    settings = Vmc(network="dense", width=96, coupling=0.6, samples=128)
    basis = basis_of("dense", 3)
    parameters = rough_state(basis, settings.width, roughness=30)

    def trained():
        jax.clear_caches()
        engine = fast_engine.FastEngine(settings, 0, parameters, np.arange(settings.chains))
        engine.advance(0, 3)
        return ravel_pytree(engine.parameters)[0]

    with monkeypatch.context() as patch:
        patch.setattr(fast_engine, "uses_cache", lambda *_: False)
        plain = trained()
    assert fast_engine.uses_cache(basis, parameters, settings.samples)
    np.testing.assert_allclose(trained(), plain, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("network", "lattice", "n_chains"), [("dense", 3, 16), ("invariant", 5, 3)]
)
def test_one_kernel_changes_no_move_of_the_chains(network, lattice, n_chains):
    basis = basis_of(network, lattice)
    parameters, key = rough_state(basis, 7), split_mix(0, 0)
    chains = jnp.array(basis.random_states(np.random.default_rng(0), n_chains))
    plain = sweep(partial(log_psi_of, basis, parameters), basis.link_moves, chains, key, 20)
    in_kernel = runtime.compiled(0, 4)(fast_engine.sweep_in_one_kernel)
    np.testing.assert_array_equal(in_kernel(basis, parameters, chains, key, 20), plain)
    assert len(np.unique(plain)) > n_chains


@pytest.mark.parametrize(("network", "width"), [("invariant", 8), ("dense", 12)])
def test_leaving_out_the_rows_that_were_not_drawn_changes_no_sr_step(network, width, monkeypatch):
    basis = basis_of(network, 3)
    parameters = rough_state(basis, width)
    amplitude = fast_engine.amplitudes(basis, parameters, 256)

    def direction(samples):
        found = fast_engine.estimate(basis, parameters, amplitude, samples, 0.8, 1e-3)[1]
        return ravel_pytree(found)[0]

    rng = np.random.default_rng(0)
    states = basis.state(rng.choice(basis.dimension, 256, replace=False))
    # These lie on both sides of each size that a step can take.
    draws = [rng.permutation(np.resize(states[:n], 256)) for n in (1, 32, 33, 128, 129, 256)]
    trimmed = list(map(jax.jit(direction), draws))
    monkeypatch.setattr(fast_engine, "MIN_TRIMMED_SIZE", np.inf)
    whole = list(map(jax.jit(partial(direction)), draws))
    np.testing.assert_allclose(trimmed, whole, rtol=0, atol=1e-9)


@pytest.mark.parametrize("network", ["invariant", "dense"])
def test_the_code_for_a_gpu_takes_the_same_steps(network, monkeypatch):
    settings = Vmc(network=network, width=8, samples=256)
    basis = basis_of(network, 3)

    def trained():
        jax.clear_caches()
        chains = basis.random_states(np.random.default_rng(0), settings.chains)
        engine = fast_engine.FastEngine(settings, 0, rough_state(basis, 8), chains)
        engine.advance(0, 3)
        return ravel_pytree(engine.parameters)[0]

    on_cpu = trained()
    with monkeypatch.context() as patch:
        patch.setattr(jax, "default_backend", lambda: "gpu")
        as_on_gpu = trained()
    jax.clear_caches()
    np.testing.assert_allclose(as_on_gpu, on_cpu, rtol=0, atol=1e-9)


@pytest.mark.parametrize("optimizer", ["sr", "adam"])
def test_a_long_run_starts_with_the_steps_of_a_short_one_that_is_compiled_quickly(optimizer):
    basis = basis_of("invariant", 3)
    chains = basis.random_states(np.random.default_rng(0), 16)

    def trained(steps):
        settings = Vmc(width=6, samples=256, optimizer=optimizer, steps=steps)
        engine = fast_engine.FastEngine(settings, 0, rough_state(basis, 6), chains)
        engine.advance(0, 3)
        # The last bias only scales ψ. Its gradient is rounding, which Adam would magnify.
        return ravel_pytree(engine.parameters)[0][:-1]

    np.testing.assert_allclose(trained(fast_engine.MAX_SHORT_RUN), trained(3), rtol=0, atol=1e-9)


def test_blocks_that_do_not_divide_the_configurations_change_no_amplitude():
    basis = basis_of("dense", 3)
    parameters = rough_state(basis, 4)
    states = jnp.array(basis.random_states(np.random.default_rng(0), 7 * 211)).reshape(7, -1)
    expected = log_psi(parameters, spins(basis, states))
    np.testing.assert_allclose(log_psi_of(basis, parameters, states), expected, atol=1e-14)


@pytest.mark.parametrize(("network", "lattice"), [("invariant", 3), ("dense", 2)])
@pytest.mark.parametrize("by_table", [False, True])
def test_chains_are_distributed_as_psi_squared(network, lattice, by_table):
    basis = basis_of(network, lattice)
    parameters = rough_state(basis, 8)
    amplitude, moves = partial(log_psi_of, basis, parameters), basis.link_moves
    if by_table:
        chains = partial(
            sweep_by_table, amplitude_ratios(amplitude, moves, jnp.array(basis.all_states()))
        )
    else:
        chains = partial(sweep, amplitude)
    last = chains(moves, jnp.zeros(20_000, dtype=int), split_mix(0, 0), 12)[-1]
    counts = np.bincount(last % basis.dimension, minlength=basis.dimension)
    weights = jax.nn.softmax(2 * log_psi(parameters, spins(basis, basis.all_states())))
    assert chisquare(counts, 20_000 * np.array(weights)).pvalue > 1e-3
    assert chisquare(counts).pvalue < 1e-9


@pytest.mark.parametrize("network", ["invariant", "dense"])
def test_full_summation_equals_netkets_operators(network):
    basis = basis_of(network, 2)
    parameters = rough_state(basis, 6, roughness=20)
    psi = np.asarray(
        GaugeEngine(Vmc(network=network, lattice=2, width=6), 0, parameters).state.to_array()
    )
    operator = hamiltonian(Lattice(2), 0.9)
    flip = [nk.operator.spin.sigmax(operator.hilbert, link).to_dense() for link in range(8)]
    stars = [flip[a] @ flip[b] @ flip[c] @ flip[d] for a, b, c, d in Lattice(2).stars]
    ground = np.linalg.eigh(operator.to_dense())[1][:, 0]
    expected = {
        "energy": float(psi @ operator.to_dense() @ psi),
        "infidelity": 1 - (psi @ ground) ** 2,
        "gauss_violation": 1 - np.mean([psi @ star @ psi for star in stars]),
    }
    expected["energy_variance"] = (
        float(np.sum((operator.to_dense() @ psi) ** 2)) - expected["energy"] ** 2
    )
    expected["acceptance"] = np.mean([np.minimum(psi**2, (p @ psi) ** 2).sum() for p in flip])
    exact = scoring.exact_amplitudes(basis, ground_state(2, 0.9))
    found = scoring.summed(basis, parameters, 0.9, exact)
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-11)
    sampled = scoring.sampled(basis, parameters, 0.9, np.random.default_rng(0))
    assert sampled["energy_variance"] == pytest.approx(expected["energy_variance"], rel=0.2)
    assert (found["gauss_violation"] == 0) == (network == "invariant")
