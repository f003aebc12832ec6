"""What the fits to an exact state share: their training configurations, and their score."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from redescent.store.records import Metrics
from redescent.tasks.nqs.systems.exact import GroundState
from redescent.tasks.nqs.systems.z2 import States


def training_set(training: str, size: int, exact: GroundState, rng: np.random.Generator) -> States:
    """The indices of the training configurations. A sample may hold some several times."""
    if training == "fixed_sample":
        return rng.choice(len(exact.amplitudes), size, p=exact.amplitudes**2)
    # Symmetry makes many amplitudes equal, and rounding must not decide among them.
    return np.argsort(-exact.amplitudes.round(12), kind="stable")[:size]


def unseen(rows: States, dimension: int) -> States:
    return np.setdiff1d(np.arange(dimension), rows)


def score_state(
    log_psi: NDArray[np.float64], hamiltonian: sparse.csr_array, exact: GroundState
) -> Metrics:
    """`log_psi` is (dimension,), and need not be normalised."""
    psi = np.exp(log_psi - log_psi.max())
    psi /= np.linalg.norm(psi)
    energy = float(psi @ (hamiltonian @ psi))
    # 1 - overlap² would lose a small infidelity to rounding.
    orthogonal = psi - (psi @ exact.amplitudes) * exact.amplitudes
    return {
        "energy": energy,
        "relative_error": abs(energy / exact.energy - 1),
        "infidelity": float(orthogonal @ orthogonal),
    }
