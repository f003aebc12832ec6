"""Exact diagonalisation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh

# Up to this dimension a dense solver is as fast, and finds every degenerate state at once.
MOST_DENSE = 512
MOST_DEGENERATE = 32
# Energies that differ by less than this share of the largest element of H are equal.
DEGENERATE = 1e-10


@dataclass(frozen=True)
class GroundState:
    energy: float
    # (dimension,), with the norm 1.
    amplitudes: NDArray[np.float64]


def lowest_state(matrix: sparse.csr_array) -> GroundState:
    # The ground state is positive, so it overlaps a uniform start, which is also reproducible.
    energies, vectors = eigsh(matrix, k=1, which="SA", v0=np.ones(matrix.shape[0]), tol=0)
    return GroundState(float(energies[0]), np.abs(vectors[:, 0]))


def ground_space(matrix: sparse.csr_array) -> tuple[float, NDArray[Any]]:
    """For any Hermitian matrix: the lowest energy, and all its states as (dimension, states)."""
    scale = abs(matrix).max()
    if (dimension := matrix.shape[0]) <= MOST_DENSE:
        energies, vectors = np.linalg.eigh(matrix.toarray())
        return float(energies[0]), vectors[:, energies <= energies[0] + DEGENERATE * scale]
    rng, found, lowest = np.random.default_rng(0), np.zeros((dimension, 0), matrix.dtype), np.inf
    # ARPACK can miss an energy of 0, so all are shifted below it.
    offset = 2 * abs(matrix).sum(axis=1).max()

    def with_found_states_raised(vector: NDArray[Any]) -> Any:
        return matrix @ vector - offset * vector + scale * found @ (found.conj().T @ vector)

    # Lanczos's method sees only one of several states with the same energy.
    while found.shape[1] < MOST_DEGENERATE:
        operator = LinearOperator(matrix.shape, with_found_states_raised, dtype=matrix.dtype)
        (energy,), vector = eigsh(operator, k=1, which="SA", v0=rng.normal(size=dimension), tol=0)
        if energy > lowest + DEGENERATE * scale:
            break
        found, lowest = np.hstack([found, vector]), min(lowest, energy)
    return float(lowest + offset), found
