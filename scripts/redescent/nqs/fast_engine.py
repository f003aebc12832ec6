"""Variational Monte Carlo as one compiled loop. It takes the same steps as NetKet."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.flatten_util import ravel_pytree

from redescent.nqs.lattice import Basis, States, basis_of
from redescent.nqs.network import Layer, Parameters, layer_derivatives, log_psi, spins
from redescent.nqs.sampling import LogAmplitude, local_energy, ratios, sweep
from redescent.settings import Vmc

Derivatives = list[tuple[Array, Array]]


def optimizer(name: str, rate: Any) -> Any:
    """Stochastic reconfiguration takes plain steps, along a better direction."""
    return optax.adam(rate) if name == "adam" else optax.sgd(rate)


def _combine(derivatives: Derivatives, coefficients: Array) -> Parameters:
    """Σ_rows coefficient × ∂ log ψ / ∂θ."""
    return [
        Layer(inputs.T @ (errors * coefficients[:, None]), coefficients @ errors)
        for inputs, errors in derivatives
    ]


def _solve(matrix: Array, shift: Array | float, vector: Array) -> Array:
    factor = jax.scipy.linalg.cho_factor(matrix + shift * jnp.eye(len(matrix)), lower=True)
    return jax.scipy.linalg.cho_solve(factor, vector)


def _reconfigure_parameters(
    derivatives: Derivatives, weights: Array, force: Array, shift: Array | float
) -> Parameters:
    """(S + shift)⁻¹ ∇E, with S the covariance of ∂ log ψ / ∂θ."""
    columns = [
        part
        for inputs, errors in derivatives
        for part in ((inputs[:, :, None] * errors[:, None]).reshape(len(weights), -1), errors)
    ]
    jacobian = jnp.concatenate(columns, axis=1)
    centred = jacobian - weights @ jacobian
    solution = _solve(centred.T @ (centred * weights[:, None]), shift, (weights * force) @ centred)
    unflatten = ravel_pytree(_combine(derivatives, weights))[1]
    direction: Parameters = unflatten(solution)
    return direction


def _reconfigure_rows(
    derivatives: Derivatives, weights: Array, force: Array, shift: Array | float
) -> Parameters:
    """The same, solved among the rows. The kernel is built layer by layer, with no Jacobian."""
    kernel = jnp.asarray(sum((a @ a.T + 1) * (errors @ errors.T) for a, errors in derivatives))
    mean, root = kernel @ weights, jnp.sqrt(weights)
    centred = kernel - mean - mean[:, None] + weights @ mean
    coefficients = root * _solve(root[:, None] * centred * root, shift, root * force)
    return _combine(derivatives, coefficients - weights * coefficients.sum())


def amplitudes(basis: Basis, parameters: Parameters, n_samples: int) -> LogAmplitude:
    """log ψ of configurations, from a table if the network has few distinct inputs."""
    if basis.dimension > n_samples:
        return lambda states: log_psi(parameters, spins(basis, states))
    table = log_psi(parameters, spins(basis, jnp.array(basis.all_states())))
    return lambda states: table[states & basis.dimension - 1]


def _weighted_rows(basis: Basis, samples: Array) -> tuple[Array, Array]:
    """The samples; or, if that is shorter, all configurations with their frequencies."""
    if basis.dimension > len(samples):
        return samples, jnp.full(len(samples), 1 / len(samples))
    counts = jnp.bincount(samples & basis.dimension - 1, length=basis.dimension)
    return jnp.array(basis.all_states()), counts / len(samples)


def estimate(
    basis: Basis,
    parameters: Parameters,
    samples: Array,
    coupling: Array | float,
    shift: Array | float | None,
) -> tuple[Array, Parameters]:
    """The energy and its gradient on these samples; reconfigured if there is a `shift`."""
    rows, weights = _weighted_rows(basis, samples)
    link_ratios = ratios(amplitudes(basis, parameters, len(samples)), basis.link_moves, rows)
    # The local energy of a configuration that was not drawn may have overflowed.
    energies = jnp.where(weights > 0, local_energy(basis, coupling, rows, link_ratios), 0)
    energy = weights @ energies
    force = 2 * (energies - energy)
    derivatives = layer_derivatives(parameters, spins(basis, rows))
    if shift is None:
        return energy, _combine(derivatives, weights * force)
    few_parameters = sum(leaf.size for leaf in jax.tree.leaves(parameters)) < len(rows)
    reconfigure = _reconfigure_parameters if few_parameters else _reconfigure_rows
    return energy, reconfigure(derivatives, weights, force, shift)


class State(NamedTuple):
    parameters: Parameters
    moments: Any
    chains: Array


class Shape(NamedTuple):
    """What a compilation depends on. Other settings are traced, so that runs can share it."""

    basis: Basis
    n_samples: int
    optimizer: str


@partial(jax.jit, static_argnums=0)
def _advance(
    shape: Shape,
    state: State,
    seed: int,
    start: int,
    stop: int,
    coupling: float,
    rate: float,
    shift: float | None,
) -> State:
    basis, n_samples = shape.basis, shape.n_samples

    def take_step(step: Array, state: State) -> State:
        parameters, moments, chains = state
        log_amplitude = amplitudes(basis, parameters, n_samples)
        key = jax.random.fold_in(jax.random.key(seed), step)
        samples = sweep(log_amplitude, basis.link_moves, chains, key, n_samples // len(chains))
        _, direction = estimate(basis, parameters, samples.ravel(), coupling, shift)
        updates, moments = optimizer(shape.optimizer, rate).update(direction, moments)
        return State(optax.apply_updates(parameters, updates), moments, samples[-1])

    advanced: State = jax.lax.fori_loop(start, stop, take_step, state)
    return advanced


class FastEngine:
    def __init__(self, settings: Vmc, seed: int, parameters: Parameters, chains: States) -> None:
        self.settings, self.seed = settings, seed
        basis = basis_of(settings.network, settings.lattice)
        self.shape = Shape(basis, settings.samples, settings.optimizer)
        moments = optimizer(settings.optimizer, settings.learning_rate).init(parameters)
        self.state = State(parameters, moments, jax.device_put(chains))

    @property
    def parameters(self) -> Parameters:
        return self.state.parameters

    def advance(self, start: int, stop: int) -> None:
        traced = (self.settings.coupling, self.settings.learning_rate, self.settings.diag_shift)
        self.state = _advance(self.shape, self.state, self.seed, start, stop, *traced)
