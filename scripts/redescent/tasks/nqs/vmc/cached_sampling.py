"""Sampling that caches the amplitudes computed within one training step.

At weak coupling a chain rejects most moves, and proposes the same neighbours again and again. The
local energy then asks for them once more. `known` is log ψ as (dimension,), NaN until computed.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from redescent.tasks.nqs.systems.z2 import Basis
from redescent.tasks.nqs.vmc.sampling import LogAmplitude, look_up, random_draws, tabulated

# How many proposals a chain looks ahead, and how many configurations the network is given at once.
HORIZON, BLOCK = 16, 256


class Walk(NamedTuple):
    known: Array
    # These are (chains,): each chain's configuration, log ψ there, and its next proposal's number.
    states: Array
    values: Array
    positions: Array
    # (proposals, chains): the bits that each proposal has flipped, or 0 if it was rejected.
    flips: Array


def _remember(known: Array, states: Array, values: Array) -> Array:
    return known.at[states & len(known) - 1].set(values)


def _sweep(
    basis: Basis, log_amplitude: LogAmplitude, start: Array, key: Array, n_sweeps: int
) -> tuple[Array, Array]:
    """The samples and `known`. Each chain skips the proposals that the cache shows it rejects."""
    moves, chains = jnp.array(basis.link_moves), jnp.arange(len(start))
    draws = random_draws(key, jnp.arange(n_sweeps * len(moves)), len(moves), len(start))

    def propose(walk: Walk) -> Walk:
        known, states, values, positions, flips = walk
        ahead = draws.at[positions + jnp.arange(HORIZON)[:, None], chains].get(mode="clip")
        picks = ahead.astype(int)
        candidates, chances = states ^ look_up(moves, picks), ahead - picks
        rejected = chances >= jnp.exp(2 * (tabulated(known, candidates) - values))
        passed = jnp.where(rejected, HORIZON - 1, jnp.arange(HORIZON)[:, None]).min(axis=0)
        moved, positions = candidates[passed, chains], positions + passed
        proposed = log_amplitude(moved)
        accept = chances[passed, chains] < jnp.exp(2 * (proposed - values))
        # A chain that has ended walks on until all have, and its flips are dropped.
        flips = flips.at[positions, chains].set(jnp.where(accept, moved ^ states, 0), mode="drop")
        states, values = jnp.where(accept, moved, states), jnp.where(accept, proposed, values)
        return Walk(_remember(known, moved, proposed), states, values, positions + 1, flips)

    values = log_amplitude(start)
    known = _remember(jnp.full(basis.dimension, jnp.nan), start, values)
    walk = Walk(known, start, values, jnp.zeros_like(start), jnp.zeros(draws.shape, int))
    walk = jax.lax.while_loop(lambda walk: walk.positions.min() < len(draws), propose, walk)
    by_sweep = jnp.bitwise_xor.reduce(walk.flips.reshape(n_sweeps, len(moves), -1), axis=1)
    return start ^ jnp.bitwise_xor.accumulate(by_sweep), walk.known


def _complete(log_amplitude: LogAmplitude, known: Array, states: Array) -> Array:
    """Adds those of the `states` that are not yet known, each of them once."""
    positions = jnp.arange(len(states), dtype=jnp.int32)
    last_position = jnp.zeros(len(known), jnp.int32).at[states & len(known) - 1].max(positions)
    is_new = jnp.isnan(tabulated(known, states)) & (tabulated(last_position, states) == positions)
    new = states[jnp.flatnonzero(is_new, size=len(states) + BLOCK)]

    def add_block(index: Array, known: Array) -> Array:
        block = jax.lax.dynamic_slice_in_dim(new, index * BLOCK, BLOCK)
        return _remember(known, block, log_amplitude(block))

    completed: Array = jax.lax.fori_loop(0, -(-is_new.sum() // BLOCK), add_block, known)
    return completed


def sample(
    basis: Basis, log_amplitude: LogAmplitude, chains: Array, key: Array, n_sweeps: int
) -> tuple[Array, LogAmplitude]:
    """The samples of `sampling.sweep`, and a table of log ψ for them and their neighbours."""
    samples, known = _sweep(basis, log_amplitude, chains, key, n_sweeps)
    neighbours = samples[..., None] ^ np.array(basis.link_moves)
    return samples, partial(tabulated, _complete(log_amplitude, known, neighbours.ravel()))
