"""Metropolis chains on |ψ|², and the local energy whose mean over them is the energy."""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from redescent.nqs.lattice import Basis

LogAmplitude = Callable[[Array], Array]


def sweep(
    log_amplitude: LogAmplitude, moves: Sequence[int], states: Array, key: Array, n_sweeps: int
) -> Array:
    """Every chain's configuration after each sweep. A sweep proposes `len(moves)` random moves."""
    # One random number gives both: its whole part picks the move, its fraction decides on it.
    draws = len(moves) * jax.random.uniform(key, (n_sweeps, len(moves), len(states)))
    picks = jnp.floor(draws)
    flips, thresholds = jnp.array(moves)[picks.astype(int)], jnp.log(draws - picks) / 2

    Chains = tuple[Array, Array]

    def propose(chains: Chains, draw: tuple[Array, Array]) -> tuple[Chains, None]:
        (states, values), (flip, threshold) = chains, draw
        proposed = log_amplitude(states ^ flip)
        accept = threshold < proposed - values
        return (jnp.where(accept, states ^ flip, states), jnp.where(accept, proposed, values)), None

    def one_sweep(chains: Chains, draws: tuple[Array, Array]) -> tuple[Chains, Array]:
        chains, _ = jax.lax.scan(propose, chains, draws)
        return chains, chains[0]

    return jax.lax.scan(one_sweep, (states, log_amplitude(states)), (flips, thresholds))[1]


def ratios(log_amplitude: LogAmplitude, moves: Sequence[int], states: Array) -> Array:
    """ψ after each move over ψ before it, along a new last axis."""
    moved = log_amplitude(states[..., None] ^ np.array(moves))
    return jnp.exp(moved - log_amplitude(states)[..., None])


def local_energy(basis: Basis, coupling: Array | float, states: Array, link_ratios: Array) -> Array:
    n_fluxes = (jnp.bitwise_count(states[..., None] & np.array(basis.plaquettes)) & 1).sum(axis=-1)
    return coupling**2 * (1 - link_ratios).sum(axis=-1) + 2.0 * n_fluxes / coupling**2
