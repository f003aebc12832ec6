"""Variational Monte Carlo as one compiled loop. It takes the same steps as NetKet."""

import math
from collections.abc import Sequence
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.flatten_util import ravel_pytree

from redescent.tasks.nqs.adam import adam
from redescent.tasks.nqs.arrays import count_parameters, spelled_out_product, transposed_copy
from redescent.tasks.nqs.runtime import compiled, in_one_kernel, on_cpu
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
    look_up,
    split_mix,
    sweep,
    sweep_by_table,
    tabulated,
)
from redescent.tasks.nqs.vmc.task import MAX_KERNEL_PARAMETERS, MAX_SUMMED_BITS, Vmc

# What `layer_derivatives` gives. A row is a sample, or a configuration with its frequency.
Derivatives = list[tuple[Array, Array]]

# A smaller network is faster to evaluate again than to look up.
MIN_CACHED_PARAMETERS = 10_000
# A CPU samples faster in one kernel up to this many parameters times chains.
MAX_KERNEL_PRODUCTS = 12_000
# So many doubles fill a vector register.
VECTOR_LENGTH = 8
# On a CPU, SR is compiled for these fractions of the rows if its matrix has at least this size.
ROW_FRACTIONS, MIN_TRIMMED_SIZE = (1 / 8, 1 / 2, 1), 128
# Up to so many steps × samples × width, a run with a table is short beside its compilation.
MAX_SHORT_RUN = 2**25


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


def _reconfigure(
    derivatives: Derivatives, weights: Array, force: Array, shift: Array | float
) -> Parameters:
    """The SR direction, from the smaller of the two matrices."""
    n_parameters = sum((a.shape[1] + 1) * grad_output.shape[1] for a, grad_output in derivatives)
    in_space = _sr_in_parameter_space if n_parameters < len(weights) else _sr_in_sample_space
    return in_space(derivatives, weights, force, shift)


def _reconfigure_on_drawn_rows(
    derivatives: Derivatives, weights: Array, force: Array, shift: Array | float
) -> Parameters:
    """The same direction without the rows of weight 0, which are most of them if ψ is narrow.

    Shapes are fixed at compilation, so a step takes the least of a few sizes that holds its rows.
    """
    sizes = [math.ceil(fraction * len(weights)) for fraction in ROW_FRACTIONS]

    def on_rows(size: int) -> Parameters:
        kept = derivatives, weights, force
        if size < len(weights):
            rows = jax.lax.top_k(weights, size)[1]
            kept = jax.tree.map(lambda array: look_up(jnp.asarray(array), rows), kept)
        return _reconfigure(*kept, shift)

    choice = (jnp.count_nonzero(weights) > np.array(sizes)).sum()
    direction: Parameters = jax.lax.switch(choice, [partial(on_rows, size) for size in sizes])
    return direction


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
    return fits and count_parameters(parameters) >= MIN_CACHED_PARAMETERS and on_cpu()


def uses_one_kernel(basis: Basis, parameters: Parameters, n_samples: int, n_chains: int) -> bool:
    """Whether the chains have no table, and the network is too small for a library's products."""
    limit = min(MAX_KERNEL_PARAMETERS, MAX_KERNEL_PRODUCTS / n_chains)
    return n_samples < basis.dimension and count_parameters(parameters) <= limit and on_cpu()


def sweep_in_one_kernel(
    basis: Basis, parameters: Parameters, chains: Array, key: Array, n_sweeps: int
) -> Array:
    def log_amplitude(states: Array) -> Array:
        return log_psi(parameters, spins(basis, states), spelled_out_product)

    return in_one_kernel(lambda: sweep(log_amplitude, basis.link_moves, chains, key, n_sweeps))


def _weighted_rows(basis: Basis, samples: Array, merge: bool) -> tuple[Array, Array]:
    """The samples with equal weights; or all configurations with their frequencies, if fewer.

    With `merge`, equal samples share a row, and the rows left over have the weight 0.
    """
    n_samples = len(samples)
    if basis.dimension <= n_samples:
        counts = jnp.bincount(samples & basis.dimension - 1, length=basis.dimension)
        return jnp.array(basis.all_states()), counts / n_samples
    if not merge:
        return samples, jnp.full(n_samples, 1 / n_samples)
    rows = jnp.sort(samples)
    # Each sample counts for the first row that equals it.
    counts = jnp.bincount(jnp.searchsorted(rows, rows), length=n_samples)
    return rows, counts / n_samples


def estimate(
    basis: Basis,
    parameters: Parameters,
    log_amplitude: LogAmplitude,
    samples: Array,
    coupling: Array | float,
    shift: Array | float | None,
) -> tuple[Array, Parameters]:
    """The energy and its gradient on `samples` (samples,). With a `shift`, the SR direction."""
    matrix_size = min(count_parameters(parameters), len(samples), basis.dimension)
    # A GPU would have to wait for the host to choose a size in each step.
    trims = shift is not None and matrix_size >= MIN_TRIMMED_SIZE and on_cpu()
    rows, weights = _weighted_rows(basis, samples, merge=trims)
    link_ratios = amplitude_ratios(log_amplitude, basis.link_moves, rows)
    # The local energy of a configuration that was not drawn may have overflowed.
    energies = jnp.where(weights > 0, local_energy(basis, coupling, rows, link_ratios), 0)
    energy = weights @ energies
    force = 2 * (energies - energy)
    inputs = spins(basis, rows) if basis.dimension > len(samples) else _all_spins(basis)
    derivatives = layer_derivatives(parameters, inputs)
    if shift is None:
        return energy, _weighted_gradient(derivatives, weights * force)
    reconfigure = _reconfigure_on_drawn_rows if trims else _reconfigure
    return energy, reconfigure(derivatives, weights, force, shift)


class State(NamedTuple):
    """What a checkpoint holds. The names of the fields are its keys, and must not change."""

    parameters: Parameters
    # Adam's means of the gradient and of its square. The other optimisers have none.
    moments: tuple[Parameters, Parameters] | None
    chains: Array


def bounded(direction: Parameters, limit: Array | float) -> Parameters:
    """The same direction, with a norm of at most `limit`."""
    norm = jnp.sqrt(sum(jnp.vdot(part, part) for part in jax.tree.leaves(direction)))
    shortened: Parameters = jax.tree.map(lambda d: d * jnp.minimum(1, limit / norm), direction)
    return shortened


def descend(state: State, direction: Parameters, step: Array | int, rate: float) -> State:
    """One step of Adam if the state has its moments, and else a plain step, as SR takes too."""
    parameters, moments, chains = state
    if moments is not None:
        direction, moments = adam(moments, direction, step)
    return State(jax.tree.map(lambda p, d: p - rate * d, parameters, direction), moments, chains)


def _with_width(state: State, width: int) -> State:
    """Adds hidden units, or takes them off. Their weights are 0, and no gradient moves them."""

    def resized(layers: Parameters) -> Parameters:
        sizes = [len(layers[0].weight), *[width] * (len(layers) - 1), 1]
        return [
            Layer(_resized(weight, shape), _resized(bias, shape[1:]))
            for (weight, bias), shape in zip(layers, pairwise(sizes), strict=True)
        ]

    moments = state.moments and (resized(state.moments[0]), resized(state.moments[1]))
    return State(resized(state.parameters), moments, state.chains)


def _resized(array: Array, shape: Sequence[int]) -> Array:
    edges = [(0, new - old, 0) for new, old in zip(shape, array.shape, strict=True)]
    return jax.lax.pad(array, 0.0, edges)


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
    max_step: float | None,
) -> State:
    def take_step(step: Array, state: State) -> State:
        parameters, _, chains = state
        log_amplitude = amplitudes(basis, parameters, n_samples)
        key = split_mix(split_mix(seed, 0), step)
        n_sweeps = n_samples // len(chains)
        if uses_cache(basis, parameters, n_samples):
            samples, log_amplitude = cached_sampling.sample(
                basis, log_amplitude, chains, key, n_sweeps
            )
        elif uses_one_kernel(basis, parameters, n_samples, len(chains)):
            samples = sweep_in_one_kernel(basis, parameters, chains, key, n_sweeps)
        else:
            samples = draw_samples(basis, log_amplitude, chains, key, n_samples)
        _, direction = estimate(basis, parameters, log_amplitude, samples.ravel(), coupling, shift)
        if max_step is not None:
            direction = bounded(direction, max_step / rate)
        return descend(state._replace(chains=samples[-1]), direction, step, rate)

    width = len(state.parameters[0].bias)
    # With a table, most of a step goes into activations, and a ragged end of a row takes long.
    is_padded = on_cpu() and basis.dimension <= n_samples and shift is None
    padded = _with_width(state, width + (-width % VECTOR_LENGTH if is_padded else 0))
    return _with_width(jax.lax.fori_loop(start, stop, take_step, padded), width)


# The coupling, the rate and the seed are traced, so that runs can share a compilation.
_compiled_advance = {
    quickly: compiled(0, 1, quickly=quickly)(_advance) for quickly in (False, True)
}


class FastEngine:
    def __init__(self, settings: Vmc, seed: int, parameters: Parameters, chains: States) -> None:
        self.settings, self.seed = settings, seed
        self.basis = basis_of(settings.gauge.network, settings.gauge.lattice)
        zeros = jax.tree.map(lambda leaf: np.zeros(leaf.shape), parameters)
        moments = (zeros, zeros) if settings.optimizer == "adam" else None
        self.snapshot: State = jax.device_put(State(parameters, moments, chains))  # type: ignore[arg-type]

    @property
    def parameters(self) -> Parameters:
        return self.snapshot.parameters

    def advance(self, start: int, stop: int) -> None:
        settings = self.settings
        traced = (settings.coupling, settings.learning_rate, settings.diag_shift, settings.max_step)
        work = settings.steps * settings.samples * settings.width
        is_short = self.basis.dimension <= settings.samples and work <= MAX_SHORT_RUN
        self.snapshot = _compiled_advance[is_short](
            self.basis, settings.samples, self.snapshot, self.seed, start, stop, *traced
        )
        self.snapshot.chains.block_until_ready()
