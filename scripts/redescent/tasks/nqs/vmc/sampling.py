"""Metropolis chains on |ψ|², and the local energy whose mean over them is the energy."""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from redescent.tasks.nqs.runtime import in_one_kernel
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


def random_draws(key: Array, proposals: Array, n_moves: int, n_chains: int) -> Array:
    """Uniform numbers below `n_moves` for the proposals with these numbers, as (..., chains).

    The integer part picks the move, and the fractional part decides whether it is accepted.
    """
    indices = proposals[..., None] * n_chains + jax.lax.iota(int, n_chains)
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

    proposals = jnp.arange(n_sweeps * len(moves)).reshape(n_sweeps, -1)
    draws = random_draws(key, proposals, len(moves), len(states))
    return jax.lax.scan(one_sweep, (states, log_amplitude(states)), draws)[1]


def sweep_by_table(
    all_ratios: Array, moves: Sequence[int], states: Array, key: Array, n_sweeps: int
) -> Array:
    """The same chains in far less time. `all_ratios` is (moves, dimension)."""

    def propose(proposal: Array, states: Array) -> Array:
        draw = random_draws(key, proposal, len(moves), len(states))
        pick = draw.astype(int)
        ratio = look_up(all_ratios, (pick, states & all_ratios.shape[1] - 1))
        moved = states ^ look_up(jnp.array(moves), pick)
        return jnp.where(draw - pick < ratio**2, moved, states)

    def one_sweep(states: Array, first: Array) -> tuple[Array, Array]:
        states = jax.lax.fori_loop(0, len(moves), lambda i, s: propose(first + i, s), states)
        return states, states

    firsts = jnp.array(np.arange(n_sweeps) * len(moves))
    return in_one_kernel(lambda: jax.lax.scan(one_sweep, states, firsts)[1])


def look_up(table: Array, index: Array | tuple[Array, Array]) -> Array:
    """`table[index]`, without the checks of the index that would take longer than the reading."""
    return table.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def tabulated(table: Array, states: Array) -> Array:
    """The entries for these configurations in a `table` of the shape (dimension,)."""
    return look_up(table, states & len(table) - 1)


def amplitude_ratios(log_amplitude: LogAmplitude, moves: Sequence[int], states: Array) -> Array:
    """ψ after each move over ψ before it, as (moves, states). Long rows fill a CPU's vectors."""
    moved = log_amplitude(states ^ np.array(moves)[:, None])
    return jnp.exp(moved - log_amplitude(states))


def magnetic_energy(basis: Basis, coupling: Array | float, states: Array) -> Array:
    n_fluxes = sum(jnp.bitwise_count(states & plaquette) & 1 for plaquette in basis.plaquettes)
    return jnp.asarray(2.0 * n_fluxes / coupling**2)


def local_energy(basis: Basis, coupling: Array | float, states: Array, link_ratios: Array) -> Array:
    # On a CPU, XLA takes far longer over a sum than over this product.
    electric = jnp.ones(len(link_ratios)) @ (1 - link_ratios)
    return coupling**2 * electric + magnetic_energy(basis, coupling, states)
