"""The transverse-field Ising chain with periodic ends.

    H = -Σ ZZ - h Σ X

A configuration is an integer, in which a set bit is a spin with Z = -1.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from redescent.tasks.nqs.systems.exact import GroundState, lowest_state


def bond_energies(sites: int) -> NDArray[np.float64]:
    states = np.arange(1 << sites)
    shifted = states >> 1 | (states & 1) << sites - 1
    return np.asarray(2.0 * np.bitwise_count(states ^ shifted) - sites)


@cache
def hamiltonian(sites: int, field: float) -> sparse.csr_array:
    rows = np.repeat(np.arange(1 << sites), sites)
    columns = rows ^ np.tile(1 << np.arange(sites), 1 << sites)
    flips = sparse.csr_array((np.ones(len(rows)), (rows, columns)))
    return sparse.diags_array(bond_energies(sites)).tocsr() - field * flips


@cache
def ground_state(sites: int, field: float) -> GroundState:
    lowest = lowest_state(hamiltonian(sites, field))
    # In a weak field rounding mixes in the state that is odd under a flip of all spins.
    even = lowest.amplitudes + lowest.amplitudes[::-1]
    return GroundState(lowest.energy, even / np.linalg.norm(even))
