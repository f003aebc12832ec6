"""Trains a user's ansatz or system with NetKet. A small system is scored exactly."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import netket as nk
import numpy as np
from scipy import sparse

from redescent.store.records import Metrics, Status
from redescent.tasks.nqs import snapshots
from redescent.tasks.nqs.systems import z2
from redescent.tasks.nqs.systems.exact import ground_space
from redescent.tasks.nqs.vmc import own_system, scoring
from redescent.tasks.nqs.vmc.netket_engine import NetKetEngine
from redescent.tasks.nqs.vmc.task import MAX_SUMMED_BITS, ROUNDING, Vmc
from redescent.tasks.trainer import Arrays, Summary, final_row

# A sampled score has this many times the samples of a step. That of the last step has more.
SCORING_STEPS, LAST_SCORING_STEPS = 2, 16
# Chains that accept fewer moves than this hardly move, and would show a variance of nearly 0.
LEAST_ACCEPTANCE = 1e-3


@dataclass(frozen=True)
class Exact:
    hamiltonian: sparse.csr_array
    energy: float
    # (dimension, degenerate ground states)
    states: Any

    def score(self, psi: Any) -> Metrics:
        applied = self.hamiltonian @ psi
        energy = float(np.vdot(psi, applied).real)
        # Both are norms of differences, so that rounding does not hide a small value.
        orthogonal = psi - self.states @ (self.states.conj().T @ psi)
        unit = abs(self.energy) if abs(self.energy) > ROUNDING else 1
        return {
            "energy": energy,
            "energy_variance": float(np.linalg.norm(applied - energy * psi) ** 2),
            "relative_error": abs(energy - self.energy) / unit,
            "infidelity": float(np.linalg.norm(orthogonal) ** 2),
        }


# By system, as all seeds of a job share one.
_solved: dict[tuple[Any, ...], Exact] = {}


def _solve(settings: Vmc, operator: Any) -> Exact:
    matrix = sparse.csr_array(operator.to_sparse(), copy=True)
    if settings.hamiltonian:
        return Exact(matrix, *ground_space(matrix))
    # On links, near degeneracies would spoil a weakly coupled state.
    lattice, coupling, *_ = settings.gauge
    lowest, basis = z2.ground_state(lattice, coupling), z2.link_basis(lattice)
    indices = (np.asarray(operator.hilbert.all_states()) < 0) @ (1 << np.arange(basis.n_bits))
    return Exact(matrix, lowest.energy, scoring.exact_amplitudes(basis, lowest)[indices, None])


class OwnTrainer:
    def __init__(self, settings: Vmc, seed: int, device_name: str) -> None:
        self.settings, self.seed, self.device_name = settings, seed, device_name
        self.steps, self.evaluations = settings.steps, settings.evaluations
        self.train_counts: list[int] = []
        operator = own_system.operator_of(settings)
        state = own_system.state_of(
            settings, seed, operator, own_system.sampler_of(settings, operator)
        )
        self.engine, self.n_params = (
            NetKetEngine(settings, operator, state),
            int(state.n_parameters),
        )

    @cached_property
    def exact(self) -> Exact | None:
        settings, operator = self.settings, self.engine.operator
        if not operator.hilbert.is_indexable or operator.hilbert.n_states > 2**MAX_SUMMED_BITS:
            return None
        own = settings.hamiltonian, settings.hamiltonian_digest, settings.hamiltonian_args
        if (system := (*own, settings.lattice, settings.coupling)) not in _solved:
            _solved[system] = _solve(settings, operator)
        return _solved[system]

    def advance(self, start: int, stop: int) -> None:
        self.engine.advance(start, stop)

    def _sampled(self, step: int) -> Metrics:
        """Copies of the chains go on with other random numbers, so that training is undisturbed."""
        state, operator = copy.copy(self.engine.state), self.engine.operator
        key = jax.random.key(np.random.default_rng([self.seed, step]).integers(2**62))
        is_typed = jax.numpy.issubdtype(state.sampler_state.rng.dtype, jax.dtypes.prng_key)
        state.sampler_state = state.sampler_state.replace(
            rng=key if is_typed else jax.random.key_data(key)
        )
        energies, acceptances = [], []
        for _ in range(LAST_SCORING_STEPS if step == self.steps else SCORING_STEPS):
            state.reset()
            energies.append(np.asarray(state.local_estimators(operator).data))
            acceptances.append(float(getattr(state.sampler_state, "acceptance", 1)))
        # (chains, samples of each)
        local = np.hstack(energies)
        stats = nk.stats.statistics(local)
        return {
            "energy": float(local.mean().real),
            "energy_variance": float(local.var()),
            "mc_energy": float(local.mean().real),
            "mc_energy_error": float(stats.error_of_mean),
            "acceptance": float(np.mean(acceptances)),
        }

    def evaluate(self, step: int) -> Metrics:
        if self.exact:
            return self.exact.score(np.asarray(self.engine.state.to_array()))
        return self._sampled(step)

    def summarise(self, curves: list[Metrics]) -> tuple[Status, Summary]:
        final = final_row(curves)
        if self.exact:
            final = self._sampled(self.steps) | final | {"exact_energy": self.exact.energy}
            return "ok", {**final, "scored_by": "summation"}
        is_stuck = final["acceptance"] < LEAST_ACCEPTANCE
        return "collapsed" if is_stuck else "ok", {**final, "scored_by": "sampling"}

    def state(self) -> Arrays:
        return snapshots.as_arrays(self.engine.snapshot)

    def restore(self, state: Arrays) -> None:
        self.engine.snapshot = snapshots.restored(self.engine.snapshot, state)

    def weights(self) -> Arrays:
        return snapshots.as_arrays({"model": self.engine.state.variables})
