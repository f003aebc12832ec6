"""Metropolis chains on |ψ|², and the local energy whose mean over them is the energy."""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from redescent.tasks.nqs.systems.z2 import Basis

LogAmplitude = Callable[[Array], Array]


def split_mix(key: Array | int, index: Array | int) -> Array:
    """The number at `index` of the generator SplitMix64 with the seed `key`; also a new key.

    `jax.random` would take a third of a small network's step, and most of its compilation.
    """
    key, index = (jnp.asarray(number, jnp.uint64) for number in (key, index))
    bits = key + (index + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> 27) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> 31


def random_draws(key: Array, n_sweeps: int, n_moves: int, n_chains: int) -> Array:
    """Uniform numbers below `n_moves`, as (sweeps, moves, chains), one for each proposal.

    The integer part picks the move, and the fractional part decides whether it is accepted.
    """
    indices = jnp.arange(n_sweeps * n_moves * n_chains).reshape(n_sweeps, n_moves, n_chains)
    return (split_mix(key, indices) >> 11).astype(int) * 2.0**-53 * n_moves


def sweep(
    log_amplitude: LogAmplitude, moves: Sequence[int], states: Array, key: Array, n_sweeps: int
) -> Array:
    """The configurations after each sweep, as (sweeps, chains), starting from `states` (chains,).

    A sweep proposes `len(moves)` random moves.
    """
    Chains = tuple[Array, Array]

    def propose(chains: Chains, draw: Array) -> tuple[Chains, None]:
        (states, values), pick = chains, draw.astype(int)
        moved = states ^ look_up(jnp.array(moves), pick)
        proposed = log_amplitude(moved)
        accept = draw - pick < jnp.exp(2 * (proposed - values))
        return (jnp.where(accept, moved, states), jnp.where(accept, proposed, values)), None

    def one_sweep(chains: Chains, draws: Array) -> tuple[Chains, Array]:
        chains, _ = jax.lax.scan(propose, chains, draws)
        return chains, chains[0]

    draws = random_draws(key, n_sweeps, len(moves), len(states))
    return jax.lax.scan(one_sweep, (states, log_amplitude(states)), draws)[1]


def sweep_by_table(
    all_ratios: Array, moves: Sequence[int], states: Array, key: Array, n_sweeps: int
) -> Array:
    """The same chains in a third of the time. `all_ratios` is (dimension, moves)."""
    odds = (all_ratios**2).ravel()

    def propose(states: Array, draw: Array) -> tuple[Array, None]:
        pick = draw.astype(int)
        accept = draw - pick < look_up(odds, (states & len(all_ratios) - 1) * len(moves) + pick)
        return jnp.where(accept, states ^ look_up(jnp.array(moves), pick), states), None

    def one_sweep(states: Array, draws: Array) -> tuple[Array, Array]:
        states, _ = jax.lax.scan(propose, states, draws)
        return states, states

    return jax.lax.scan(one_sweep, states, random_draws(key, n_sweeps, len(moves), len(states)))[1]


def look_up(table: Array, index: Array) -> Array:
    """`table[index]`, without the checks of the index that would take longer than the reading."""
    return table.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def tabulated(table: Array, states: Array) -> Array:
    """The entries for these configurations in a `table` of the shape (dimension,)."""
    return look_up(table, states & len(table) - 1)


def amplitude_ratios(log_amplitude: LogAmplitude, moves: Sequence[int], states: Array) -> Array:
    """ψ after each move over ψ before it, along a new last axis."""
    moved = log_amplitude(states[..., None] ^ np.array(moves))
    return jnp.exp(moved - log_amplitude(states)[..., None])


def magnetic_energy(basis: Basis, coupling: Array | float, states: Array) -> Array:
    n_fluxes = sum(jnp.bitwise_count(states & plaquette) & 1 for plaquette in basis.plaquettes)
    return jnp.asarray(2.0 * n_fluxes / coupling**2)


def local_energy(basis: Basis, coupling: Array | float, states: Array, link_ratios: Array) -> Array:
    return coupling**2 * (1 - link_ratios).sum(axis=-1) + magnetic_energy(basis, coupling, states)
