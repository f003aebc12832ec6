"""Sampling that remembers the amplitudes that a step has met.

At weak coupling a chain rejects most moves, and proposes the same neighbours again and again. The
local energy then asks for them once more. `known` is log ψ of all configurations, NaN until met.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from redescent.nqs.lattice import Basis
from redescent.nqs.sampling import LogAmplitude, draws_of, look_up, tabulated

# How many proposals a chain looks ahead, and how many configurations the network is given at once.
HORIZON, BLOCK = 16, 256


class Walk(NamedTuple):
    known: Array
    # Of each chain: its configuration, log ψ there, its next proposal, and what each one flipped.
    states: Array
    values: Array
    places: Array
    flips: Array


def _learn(known: Array, states: Array, values: Array) -> Array:
    return known.at[states & len(known) - 1].set(values)


def _sweep(
    basis: Basis, log_amplitude: LogAmplitude, start: Array, key: Array, n_sweeps: int
) -> tuple[Array, Array]:
    """Each chain goes at its own pace, passing over the proposals that it is known to reject."""
    moves, chains = jnp.array(basis.link_moves), jnp.arange(len(start))
    draws = draws_of(key, n_sweeps, len(moves), len(start)).reshape(-1, len(start))

    def propose(walk: Walk) -> Walk:
        known, states, values, places, flips = walk
        ahead = draws.at[places + jnp.arange(HORIZON)[:, None], chains].get(mode="clip")
        picks = ahead.astype(int)
        candidates, chances = states ^ look_up(moves, picks), ahead - picks
        rejected = chances >= jnp.exp(2 * (tabulated(known, candidates) - values))
        passed = jnp.where(rejected, HORIZON - 1, jnp.arange(HORIZON)[:, None]).min(axis=0)
        moved, places = candidates[passed, chains], places + passed
        proposed = log_amplitude(moved)
        accept = chances[passed, chains] < jnp.exp(2 * (proposed - values))
        # A chain that has ended walks on until all have, and its flips are dropped.
        flips = flips.at[places, chains].set(jnp.where(accept, moved ^ states, 0), mode="drop")
        states, values = jnp.where(accept, moved, states), jnp.where(accept, proposed, values)
        return Walk(_learn(known, moved, proposed), states, values, places + 1, flips)

    values = log_amplitude(start)
    known = _learn(jnp.full(basis.dimension, jnp.nan), start, values)
    walk = Walk(known, start, values, jnp.zeros_like(start), jnp.zeros(draws.shape, int))
    walk = jax.lax.while_loop(lambda walk: walk.places.min() < len(draws), propose, walk)
    by_sweep = jnp.bitwise_xor.reduce(walk.flips.reshape(n_sweeps, len(moves), -1), axis=1)
    return start ^ jnp.bitwise_xor.accumulate(by_sweep), walk.known


def _complete(log_amplitude: LogAmplitude, known: Array, states: Array) -> Array:
    """Adds those of the `states` that are not yet known, each of them once."""
    places = jnp.arange(len(states), dtype=jnp.int32)
    last_place = jnp.zeros(len(known), jnp.int32).at[states & len(known) - 1].max(places)
    is_new = jnp.isnan(tabulated(known, states)) & (tabulated(last_place, states) == places)
    new = states[jnp.flatnonzero(is_new, size=len(states) + BLOCK)]

    def add_block(index: Array, known: Array) -> Array:
        block = jax.lax.dynamic_slice_in_dim(new, index * BLOCK, BLOCK)
        return _learn(known, block, log_amplitude(block))

    completed: Array = jax.lax.fori_loop(0, -(-is_new.sum() // BLOCK), add_block, known)
    return completed


def sample(
    basis: Basis, log_amplitude: LogAmplitude, chains: Array, key: Array, n_sweeps: int
) -> tuple[Array, LogAmplitude]:
    """The samples of `sampling.sweep`, and a table of log ψ for them and their neighbours."""
    samples, known = _sweep(basis, log_amplitude, chains, key, n_sweeps)
    neighbours = samples[..., None] ^ np.array(basis.link_moves)
    return samples, partial(tabulated, _complete(log_amplitude, known, neighbours.ravel()))
