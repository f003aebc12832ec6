"""Exact diagonalisation, for Hamiltonians whose ground state is positive."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import eigsh


@dataclass(frozen=True)
class GroundState:
    energy: float
    # (dimension,), with the norm 1.
    amplitudes: NDArray[np.float64]


def lowest_state(matrix: sparse.csr_array) -> GroundState:
    # The ground state is positive, so it overlaps a uniform start, which is also reproducible.
    energies, vectors = eigsh(matrix, k=1, which="SA", v0=np.ones(matrix.shape[0]), tol=0)
    return GroundState(float(energies[0]), np.abs(vectors[:, 0]))
