"""The fast engine and the scores against NetKet."""

import jax
import jax.numpy as jnp
import netket as nk
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree
from scipy.stats import chisquare

from redescent.nqs import fast_engine, scoring
from redescent.nqs.exact import ground_state
from redescent.nqs.lattice import Lattice, basis_of, link_basis
from redescent.nqs.netket_engine import NetKetEngine, hamiltonian
from redescent.nqs.network import initial_parameters, log_psi, spins
from redescent.nqs.sampling import sweep
from redescent.settings import Vmc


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
        ("dense", 3, "sr", 12),
        ("dense", 2, "sgd", 5),
    ],
)
def test_on_netkets_samples_the_step_is_netkets(network, lattice, optimizer, width):
    settings = Vmc(network=network, lattice=lattice, optimizer=optimizer, width=width, samples=256)
    basis = basis_of(network, lattice)
    parameters = rough_state(basis, width)
    netket = NetKetEngine(settings, 0, parameters)
    energy, expected = netket.driver.compute_loss_and_update()
    samples = as_integers(netket.state.samples)
    if network == "invariant":
        samples = link_basis(lattice).fluxes(samples)

    found_energy, found = fast_engine.estimate(
        basis, parameters, jnp.array(samples), settings.coupling, settings.diag_shift
    )
    assert float(found_energy) == pytest.approx(float(energy.mean), abs=1e-9)
    np.testing.assert_allclose(ravel_pytree(found)[0], ravel_pytree(expected)[0], atol=1e-9)


@pytest.mark.parametrize(("network", "lattice"), [("invariant", 3), ("dense", 2)])
@pytest.mark.parametrize("table_limit", [1, 256])
def test_chains_are_distributed_as_psi_squared(network, lattice, table_limit):
    basis = basis_of(network, lattice)
    parameters = rough_state(basis, 8)
    amplitude = fast_engine.amplitudes(basis, parameters, table_limit)
    start = jnp.zeros(20_000, dtype=int)
    last = sweep(amplitude, basis.link_moves, start, jax.random.key(0), 12)[-1]
    counts = np.bincount(last % basis.dimension, minlength=basis.dimension)
    weights = jax.nn.softmax(2 * log_psi(parameters, spins(basis, basis.all_states())))
    assert chisquare(counts, 20_000 * np.array(weights)).pvalue > 1e-3
    assert chisquare(counts).pvalue < 1e-9


@pytest.mark.parametrize("network", ["invariant", "dense"])
def test_full_summation_equals_netkets_operators(network):
    basis = basis_of(network, 2)
    parameters = rough_state(basis, 6, roughness=20)
    psi = np.asarray(
        NetKetEngine(Vmc(network=network, lattice=2, width=6), 0, parameters).state.to_array()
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
    exact = scoring.exact_amplitudes(basis, ground_state(2, 0.9))
    found = scoring.summed(basis, parameters, 0.9, exact)
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-11)
    assert (found["gauss_violation"] == 0) == (network == "invariant")
