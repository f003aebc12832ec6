import numpy as np
import pytest
from scipy.sparse.linalg import eigsh

from redescent.tasks.nqs.systems.z2 import Lattice, flux_basis, ground_state, link_basis
from redescent.tasks.nqs.vmc import netket_engine
from redescent.tasks.nqs.vmc.scoring import exact_amplitudes

COUPLINGS = [0.5, 0.6, 0.75705125711294, 0.9, 1, 1.5]
# Computed apart from this project, by two methods that agree.
ENERGIES = {
    2: [1.93713524783, 2.68875970361, 3.72892645184, 3.83753610322, 3.45688317972, 1.73372185687],
    3: [4.42718252845, 6.25159436661, 9.08171202237, 8.95864572202, 7.86863319093, 3.9012144637],
    4: [7.87437852154, 11.1382517853, 16.4168595062, 15.9419643919, 13.9894024492, 6.93549241671],
}


@pytest.mark.parametrize("size", ENERGIES)
def test_energies(size):
    found = [ground_state(size, coupling).energy for coupling in COUPLINGS]
    assert found == pytest.approx(ENERGIES[size], abs=1e-9, rel=0)


def test_the_state_on_links_is_the_ground_state_of_netkets_hamiltonian():
    operator = netket_engine.hamiltonian(Lattice(2), 0.9)
    energies, vectors = eigsh(operator.to_sparse(), k=1, which="SA")
    states = (operator.hilbert.all_states() < 0) @ (1 << np.arange(8))
    exact = ground_state(2, 0.9)
    assert exact.energy == pytest.approx(energies[0], abs=1e-11)
    found = exact_amplitudes(link_basis(2), exact)[states]
    np.testing.assert_allclose(found, np.abs(vectors[:, 0]), atol=1e-10)


@pytest.mark.parametrize("size", [2, 3, 4, 5])
def test_moves_on_links_and_on_fluxes_agree(size):
    links, fluxes = link_basis(size), flux_basis(size)
    states = links.random_states(np.random.default_rng(0), 50)
    for on_links, on_fluxes in zip(links.link_moves, fluxes.link_moves, strict=True):
        assert on_fluxes.bit_count() == 2
        assert (links.fluxes(states ^ on_links) == links.fluxes(states) ^ on_fluxes).all()
    assert [star.bit_count() for star in links.star_moves] == [4] * size**2
    for move in links.star_moves + links.flux_free_moves:
        assert (links.fluxes(states ^ move) == links.fluxes(states)).all()
