"""Scores a network: by summing over all of its inputs, or by sampling.

Where log ψ fits in a table, only that table's making depends on the network's size. So all widths
share the other compilations.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from redescent.store.records import Metrics
from redescent.tasks.nqs.runtime import compiled
from redescent.tasks.nqs.systems.exact import GroundState
from redescent.tasks.nqs.systems.z2 import Basis
from redescent.tasks.nqs.vmc.network import Parameters, log_psi_of
from redescent.tasks.nqs.vmc.sampling import (
    LogAmplitude,
    amplitude_ratios,
    local_energy,
    magnetic_energy,
    split_mix,
    sweep,
    tabulated,
)
from redescent.tasks.nqs.vmc.task import MAX_SUMMED_BITS

CHAINS = 128
ANNEALING_SWEEPS = 256
SWEEPS = 128


_table = compiled(0)(log_psi_of)


@compiled(0)
def _sum(
    basis: Basis, table: Array, coupling: float, states: Array, exact: Array
) -> dict[str, Array]:
    probability = jax.nn.softmax(2 * table)
    psi = jnp.sqrt(probability)

    def by_move(total: Array, move: Array) -> tuple[Array, tuple[Array, Array]]:
        """Adds (1 - O) ψ, where O makes this move. Gives <1 - O> and the move's acceptance."""
        moved = tabulated(psi, jnp.arange(len(psi), dtype=jnp.int32) ^ move)
        change, smaller = psi - moved, jnp.minimum(psi, moved)
        return total + change, (change @ change / 2, smaller @ smaller)

    (electric, (deficits, acceptances)), (_, (violations, _)) = (
        jax.lax.scan(by_move, jnp.zeros_like(psi), jnp.array(moves, jnp.int32))
        for moves in (basis.link_moves, basis.star_moves)
    )
    magnetic = magnetic_energy(basis, coupling, states)
    energy = coupling**2 * deficits.sum() + probability @ magnetic
    residual = coupling**2 * electric + (magnetic - energy) * psi
    # 1 - overlap² would lose a small infidelity to rounding.
    orthogonal = psi - (psi @ exact) * exact
    return {
        "energy": energy,
        "energy_variance": residual @ residual,
        "gauss_violation": violations.mean(),
        "acceptance": acceptances.mean(),
        "infidelity": orthogonal @ orthogonal,
    }


def exact_amplitudes(basis: Basis, exact: GroundState) -> NDArray[np.float64]:
    """The ground state in a network's basis. On links it depends only on their fluxes."""
    values = exact.amplitudes[basis.fluxes(basis.all_states()) % len(exact.amplitudes)]
    return np.asarray(values / np.linalg.norm(values))


def summed(
    basis: Basis, parameters: Parameters, coupling: float, exact: NDArray[np.float64]
) -> Metrics:
    states = basis.all_states()
    means = _sum(basis, _table(basis, parameters, states), coupling, states, exact)
    return {name: float(value) for name, value in jax.device_get(means).items()}


def _observables(
    basis: Basis, log_amplitude: LogAmplitude, coupling: float, states: Array
) -> dict[str, Array]:
    """The local value of each metric in each state. Its mean over |ψ|² is the metric."""
    link_ratios = amplitude_ratios(log_amplitude, basis.link_moves, states)
    star_ratios = amplitude_ratios(log_amplitude, basis.star_moves, states)
    return {
        "energy": local_energy(basis, coupling, states, link_ratios),
        # The mean of 2r / (1 + r²) is that of the ratio r, but no rare sample can dominate it.
        "gauss_violation": (1 - 2 / (star_ratios + 1 / star_ratios)).mean(axis=0),
        "acceptance": jnp.minimum(link_ratios**2, 1).mean(axis=0),
    }


@compiled(0)
def _sample(
    basis: Basis, source: Array | Parameters, coupling: float, chains: Array, seed: int
) -> tuple[dict[str, Array], Array]:
    """The weighted sums of the observables and the sum of the weights, each as (chains,).

    `source` is a table of log ψ over all configurations, or else the network's parameters.
    """

    def log_amplitude(states: Array) -> Array:
        if isinstance(source, list):
            return log_psi_of(basis, source, states)
        return tabulated(source, states)

    # At weak coupling single links take a thousand sweeps to relax; flux-free moves do not.
    moves = basis.link_moves + basis.flux_free_moves
    keys = split_mix(seed, jnp.arange(1 + ANNEALING_SWEEPS))

    def anneal(chains: Array, stage: tuple[Array, Array]) -> tuple[Array, Array]:
        power, key = stage
        moved = sweep(lambda s: power * log_amplitude(s) / 2, moves, chains, key, 1)[0]
        return moved, log_amplitude(chains)

    # From uniform chains to |ψ|. Each gathers a weight, which is small if it ends in a side peak.
    powers = np.linspace(0, 1, ANNEALING_SWEEPS + 1) ** 2
    chains, passed = jax.lax.scan(anneal, chains, (jnp.array(powers[1:]), keys[1:]))
    samples = sweep(lambda s: log_amplitude(s) / 2, moves, chains, keys[0], SWEEPS)
    local, log_weights = jax.lax.map(
        lambda s: (_observables(basis, log_amplitude, coupling, s), log_amplitude(s)), samples
    )
    log_weights += np.diff(powers) @ passed
    weights = jnp.exp(log_weights - log_weights.max())
    mean = (weights * local["energy"]).sum() / weights.sum()
    local["energy_variance"] = (local["energy"] - mean) ** 2
    return {k: (weights * v).sum(axis=0) for k, v in local.items()}, weights.sum(axis=0)


def sampled(
    basis: Basis, parameters: Parameters, coupling: float, rng: np.random.Generator
) -> Metrics:
    """Means over fresh chains that are annealed to |ψ|, and reweighted to |ψ|².

    Chains on |ψ|² itself stick in side peaks and miss the rare fluxes that carry the variance, so
    their errors are too small. The jackknife over chains needs no model of autocorrelation.
    """
    chains, seed = basis.random_states(rng, CHAINS), rng.integers(2**62)
    fits = basis.n_free_bits <= MAX_SUMMED_BITS
    source = _table(basis, parameters, basis.all_states()) if fits else parameters
    sums, weights = jax.device_get(_sample(basis, source, coupling, chains, seed))
    others = 1 - np.eye(CHAINS)
    with np.errstate(all="ignore"):
        means = {name: float(total.sum() / weights.sum()) for name, total in sums.items()}
        error = np.std(others @ sums["energy"] / (others @ weights)) * np.sqrt(CHAINS - 1)
    return {**means, "mc_energy": means["energy"], "mc_energy_error": float(error)}
