"""The exact ground state, in the basis of fluxes.

In the basis of links, nearly degenerate states spoil the vector at weak coupling.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import eigsh

from redescent.nqs.lattice import flux_basis

MAX_SIZE = 4


@dataclass(frozen=True)
class GroundState:
    energy: float
    amplitudes: NDArray[np.float64]


def hamiltonian(size: int, coupling: float) -> sparse.csr_array:
    basis = flux_basis(size)
    states, moves = basis.all_states(), np.array(basis.link_moves)
    rows = np.repeat(np.arange(basis.dimension), len(moves))
    columns = (states[:, None] ^ moves).ravel() % basis.dimension
    flips = sparse.csr_array((np.ones(len(rows)), (rows, columns)))
    diagonal = coupling**2 * len(moves) + 2 * np.bitwise_count(states) / coupling**2
    return sparse.diags_array(diagonal).tocsr() - coupling**2 * flips


def lowest_state(matrix: sparse.csr_array) -> GroundState:
    # The ground state is positive, so it overlaps a uniform start, which is also reproducible.
    energies, vectors = eigsh(matrix, k=1, which="SA", v0=np.ones(matrix.shape[0]), tol=0)
    return GroundState(float(energies[0]), np.abs(vectors[:, 0]))


@cache
def ground_state(size: int, coupling: float) -> GroundState:
    return lowest_state(hamiltonian(size, coupling))
