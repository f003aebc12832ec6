"""Scores a network: by summing over all of its inputs, or by sampling."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from redescent.cost import SCORING_ROWS
from redescent.nqs.exact import GroundState
from redescent.nqs.fast_engine import amplitudes
from redescent.nqs.lattice import Basis
from redescent.nqs.network import Parameters, log_psi, spins
from redescent.nqs.sampling import LogAmplitude, local_energy, ratios, sweep
from redescent.runs import Metrics

CHAINS = 128
ANNEALING_SWEEPS = 256
SWEEPS = 128


def _observables(
    basis: Basis, log_amplitude: LogAmplitude, coupling: float, states: Array
) -> dict[str, Array]:
    """Local values, whose means over |ψ|² are the metrics."""
    link_ratios = ratios(log_amplitude, basis.link_moves, states)
    star_ratios = ratios(log_amplitude, basis.star_moves, states)
    return {
        "energy": local_energy(basis, coupling, states, link_ratios),
        # The mean of 2r / (1 + r²) is that of the ratio r, but no rare sample can dominate it.
        "gauss_violation": (1 - 2 / (star_ratios + 1 / star_ratios)).mean(axis=-1),
        "acceptance": jnp.minimum(link_ratios**2, 1).mean(axis=-1),
    }


@partial(jax.jit, static_argnums=0)
def _sum(
    basis: Basis, parameters: Parameters, coupling: float, states: Array
) -> tuple[dict[str, Array], Array]:
    blocks = states.reshape(-1, min(len(states), SCORING_ROWS))
    table = jax.lax.map(lambda block: log_psi(parameters, spins(basis, block)), blocks).ravel()
    probability = jax.nn.softmax(2 * table)
    local = _observables(basis, lambda s: table[s & basis.dimension - 1], coupling, states)
    # Next to a configuration of no weight at all, a ratio of amplitudes may have overflowed.
    means = {k: probability @ jnp.where(probability < 1e-280, 0, v) for k, v in local.items()}
    return means, jnp.sqrt(probability)


def exact_amplitudes(basis: Basis, exact: GroundState) -> NDArray[np.float64]:
    """The ground state in a network's basis. On links it is the same for equal fluxes."""
    values = exact.amplitudes[basis.fluxes(basis.all_states()) % len(exact.amplitudes)]
    return np.asarray(values / np.linalg.norm(values))


def summed(
    basis: Basis, parameters: Parameters, coupling: float, exact: NDArray[np.float64]
) -> Metrics:
    means, psi = jax.device_get(_sum(basis, parameters, coupling, basis.all_states()))
    # 1 - overlap² would lose a small infidelity to rounding.
    infidelity = np.sum((psi - (psi @ exact) * exact) ** 2)
    return {name: float(value) for name, value in {**means, "infidelity": infidelity}.items()}


@partial(jax.jit, static_argnums=0)
def _sample(
    basis: Basis, parameters: Parameters, coupling: float, chains: Array, seed: int
) -> tuple[dict[str, Array], Array]:
    """For each chain, the weighted sums of the observables and the sum of the weights."""
    log_amplitude = amplitudes(basis, parameters, CHAINS * SWEEPS)
    # At weak coupling single links take a thousand sweeps to relax; the other moves are free.
    moves = basis.link_moves + basis.flux_free_moves
    annealing_key, key = jax.random.split(jax.random.key(seed))

    def anneal(chains: Array, stage: tuple[Array, Array]) -> tuple[Array, Array]:
        power, key = stage
        moved = sweep(lambda s: power * log_amplitude(s) / 2, moves, chains, key, 1)[0]
        return moved, log_amplitude(chains)

    # From uniform chains to |ψ|. Each gathers a weight, which is small if it ends in a side peak.
    powers = jnp.linspace(0, 1, ANNEALING_SWEEPS + 1) ** 2
    stages = (powers[1:], jax.random.split(annealing_key, ANNEALING_SWEEPS))
    chains, passed = jax.lax.scan(anneal, chains, stages)
    samples = sweep(lambda s: log_amplitude(s) / 2, moves, chains, key, SWEEPS)
    local, log_weights = jax.lax.map(
        lambda s: (_observables(basis, log_amplitude, coupling, s), log_amplitude(s)), samples
    )
    log_weights += jnp.diff(powers) @ passed
    weights = jnp.exp(log_weights - log_weights.max())
    return {k: (weights * v).sum(axis=0) for k, v in local.items()}, weights.sum(axis=0)


def sampled(
    basis: Basis, parameters: Parameters, coupling: float, rng: np.random.Generator
) -> Metrics:
    """Means over fresh chains that are annealed to |ψ|, and reweighted to |ψ|².

    Chains on |ψ|² itself stick in side peaks and miss the rare fluxes that carry the variance, so
    their errors are too small. The jackknife over chains needs no model of autocorrelation.
    """
    chains, seed = basis.random_states(rng, CHAINS), rng.integers(2**62)
    sums, weights = jax.device_get(_sample(basis, parameters, coupling, chains, seed))
    others = 1 - np.eye(CHAINS)
    with np.errstate(all="ignore"):
        means = {name: float(total.sum() / weights.sum()) for name, total in sums.items()}
        error = np.std(others @ sums["energy"] / (others @ weights)) * np.sqrt(CHAINS - 1)
    return {**means, "mc_energy": means["energy"], "mc_energy_error": float(error)}
