"""Variational Monte Carlo as one compiled loop. It takes the same steps as NetKet."""

from functools import cache, partial
from typing import NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.flatten_util import ravel_pytree

from redescent.tasks.nqs.adam import adam
from redescent.tasks.nqs.arrays import count_parameters, transposed_copy
from redescent.tasks.nqs.runtime import COMPILER_OPTIONS
from redescent.tasks.nqs.systems.z2 import Basis, States, basis_of
from redescent.tasks.nqs.vmc import cached_sampling
from redescent.tasks.nqs.vmc.network import (
    Layer,
    Parameters,
    layer_derivatives,
    log_psi,
    log_psi_of,
    spins,
)
from redescent.tasks.nqs.vmc.sampling import (
    LogAmplitude,
    amplitude_ratios,
    local_energy,
    split_mix,
    sweep,
    sweep_by_table,
    tabulated,
)
from redescent.tasks.nqs.vmc.task import MAX_SUMMED_BITS, Vmc

# What `layer_derivatives` gives. A row is a sample, or a configuration with its frequency.
Derivatives = list[tuple[Array, Array]]

# A smaller network is faster to evaluate again than to look up.
MIN_CACHED_PARAMETERS = 10_000


def _weighted_gradient(derivatives: Derivatives, coefficients: Array) -> Parameters:
    """Σ_rows coefficient × ∂ log ψ / ∂θ, for `coefficients` of the shape (rows,)."""
    return [
        Layer(
            transposed_copy(inputs) @ (grad_output * coefficients[:, None]),
            coefficients @ grad_output,
        )
        for inputs, grad_output in derivatives
    ]


def _solve(matrix: Array, shift: Array | float, vector: Array) -> Array:
    """(matrix + shift)⁻¹ vector. The matrix is symmetric, so LAPACK gets it with no copy."""
    shifted = matrix + shift * jnp.eye(len(matrix))
    factor = jax.lax.linalg.cholesky(shifted.T, symmetrize_input=False)
    return jax.scipy.linalg.cho_solve((factor, True), vector)


def _sr_in_parameter_space(
    derivatives: Derivatives, weights: Array, force: Array, shift: Array | float
) -> Parameters:
    """(S + shift)⁻¹ ∇E, with S the covariance of ∂ log ψ / ∂θ. `weights`, `force`: (rows,)."""
    parts = [
        ((a.T[:, None] * grad_output.T).reshape(-1, len(a)), grad_output.T)
        for a, grad_output in derivatives
    ]
    jacobian = jnp.concatenate([part for pair in parts for part in pair])
    root = jnp.sqrt(weights)
    centred = (jacobian - (jacobian @ weights)[:, None]) * root
    solution = _solve(centred @ centred.T, shift, centred @ (root * force))
    unflatten = ravel_pytree(_weighted_gradient(derivatives, weights))[1]
    direction: Parameters = unflatten(solution)
    return direction


def _sr_in_sample_space(
    derivatives: Derivatives, weights: Array, force: Array, shift: Array | float
) -> Parameters:
    """The same step from a (rows, rows) kernel, which is built by layer with no Jacobian."""
    kernel = jnp.asarray(
        sum((a @ a.T + 1) * (grad_output @ grad_output.T) for a, grad_output in derivatives)
    )
    mean, root = kernel @ weights, jnp.sqrt(weights)
    centred = kernel - mean - mean[:, None] + weights @ mean
    coefficients = root * _solve(root[:, None] * centred * root, shift, root * force)
    return _weighted_gradient(derivatives, coefficients - weights * coefficients.sum())


@cache
def _all_spins(basis: Basis) -> Array:
    """Always the same array, so that XLA runs the network on it once for all of its uses."""
    return spins(basis, cast(Array, basis.all_states()))


def amplitudes(basis: Basis, parameters: Parameters, n_samples: int) -> LogAmplitude:
    """The function log ψ. It reads from a table if there are no more inputs than samples."""
    if basis.dimension > n_samples:
        return partial(log_psi_of, basis, parameters)
    table = log_psi(parameters, _all_spins(basis))
    return partial(tabulated, table)


def draw_samples(
    basis: Basis, log_amplitude: LogAmplitude, chains: Array, key: Array, n_samples: int
) -> Array:
    """Samples of |ψ|², as (sweeps, chains). `chains` holds the current configurations."""
    moves, n_sweeps = basis.link_moves, n_samples // len(chains)
    if basis.dimension > n_samples:
        return sweep(log_amplitude, moves, chains, key, n_sweeps)
    all_ratios = amplitude_ratios(log_amplitude, moves, jnp.array(basis.all_states()))
    return sweep_by_table(all_ratios, moves, chains, key, n_sweeps)


def uses_cache(basis: Basis, parameters: Parameters, n_samples: int) -> bool:
    """Whether to cache amplitudes. A GPU would have to wait for the host after each proposal."""
    fits = n_samples < basis.dimension <= 2**MAX_SUMMED_BITS
    return (
        fits
        and count_parameters(parameters) >= MIN_CACHED_PARAMETERS
        and jax.default_backend() == "cpu"
    )


def _weighted_rows(basis: Basis, samples: Array) -> tuple[Array, Array]:
    """The samples with equal weights; or all configurations with their frequencies, if fewer."""
    if basis.dimension > len(samples):
        return samples, jnp.full(len(samples), 1 / len(samples))
    counts = jnp.bincount(samples & basis.dimension - 1, length=basis.dimension)
    return jnp.array(basis.all_states()), counts / len(samples)


def estimate(
    basis: Basis,
    parameters: Parameters,
    log_amplitude: LogAmplitude,
    samples: Array,
    coupling: Array | float,
    shift: Array | float | None,
) -> tuple[Array, Parameters]:
    """The energy and its gradient on `samples` (samples,). With a `shift`, the SR direction."""
    rows, weights = _weighted_rows(basis, samples)
    link_ratios = amplitude_ratios(log_amplitude, basis.link_moves, rows)
    # The local energy of a configuration that was not drawn may have overflowed.
    energies = jnp.where(weights > 0, local_energy(basis, coupling, rows, link_ratios), 0)
    energy = weights @ energies
    force = 2 * (energies - energy)
    inputs = spins(basis, rows) if rows is samples else _all_spins(basis)
    derivatives = layer_derivatives(parameters, inputs)
    if shift is None:
        return energy, _weighted_gradient(derivatives, weights * force)
    reconfigure = (
        _sr_in_parameter_space if count_parameters(parameters) < len(rows) else _sr_in_sample_space
    )
    return energy, reconfigure(derivatives, weights, force, shift)


class State(NamedTuple):
    """What a checkpoint holds. The names of the fields are its keys, and must not change."""

    parameters: Parameters
    # Adam's means of the gradient and of its square. The other optimisers have none.
    moments: tuple[Parameters, Parameters] | None
    chains: Array


def descend(state: State, direction: Parameters, step: Array | int, rate: float) -> State:
    """One step of Adam if the state has its moments, and else a plain step, as SR takes too."""
    parameters, moments, chains = state
    if moments is not None:
        direction, moments = adam(moments, direction, step)
    return State(jax.tree.map(lambda p, d: p - rate * d, parameters, direction), moments, chains)


# The coupling, the rate and the seed are traced, so that runs can share a compilation.
@partial(jax.jit, static_argnums=(0, 1), compiler_options=COMPILER_OPTIONS)
def _advance(
    basis: Basis,
    n_samples: int,
    state: State,
    seed: int,
    start: int,
    stop: int,
    coupling: float,
    rate: float,
    shift: float | None,
) -> State:
    def take_step(step: Array, state: State) -> State:
        parameters, _, chains = state
        log_amplitude = amplitudes(basis, parameters, n_samples)
        key = split_mix(split_mix(seed, 0), step)
        if uses_cache(basis, parameters, n_samples):
            n_sweeps = n_samples // len(chains)
            samples, log_amplitude = cached_sampling.sample(
                basis, log_amplitude, chains, key, n_sweeps
            )
        else:
            samples = draw_samples(basis, log_amplitude, chains, key, n_samples)
        _, direction = estimate(basis, parameters, log_amplitude, samples.ravel(), coupling, shift)
        return descend(state._replace(chains=samples[-1]), direction, step, rate)

    advanced: State = jax.lax.fori_loop(start, stop, take_step, state)
    return advanced


class FastEngine:
    def __init__(self, settings: Vmc, seed: int, parameters: Parameters, chains: States) -> None:
        self.settings, self.seed = settings, seed
        self.basis = basis_of(settings.network, settings.lattice)
        zeros = jax.tree.map(lambda leaf: np.zeros(leaf.shape), parameters)
        moments = (zeros, zeros) if settings.optimizer == "adam" else None
        self.snapshot: State = jax.device_put(State(parameters, moments, chains))  # type: ignore[arg-type]

    @property
    def parameters(self) -> Parameters:
        return self.snapshot.parameters

    def advance(self, start: int, stop: int) -> None:
        settings = self.settings
        traced = (settings.coupling, settings.learning_rate, settings.diag_shift)
        self.snapshot = _advance(
            self.basis, settings.samples, self.snapshot, self.seed, start, stop, *traced
        )
        self.snapshot.chains.block_until_ready()
