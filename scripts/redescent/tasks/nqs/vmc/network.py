"""The network that gives log ψ. On links it is the dense one, on fluxes the invariant one.

The ground state is positive, so a real log-amplitude is enough.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from redescent.tasks.nqs.runtime import on_cpu
from redescent.tasks.nqs.systems.z2 import Basis

# A small last layer starts from a nearly uniform ψ, which is easy to sample.
OUTPUT_SCALE = 0.1
# Configurations are evaluated in blocks of this size. Their activations stay in a CPU's cache,
# or keep a GPU busy.
CPU_BLOCK, GPU_BLOCK = 512, 32_768


class Layer(NamedTuple):
    """(inputs, outputs) and (outputs,). The names of the fields are keys in checkpoints."""

    weight: Array
    bias: Array


Parameters = list[Layer]


def initial_parameters(
    rng: np.random.Generator, n_inputs: int, width: int, depth: int
) -> Parameters:
    """LeCun's normal initialisation."""
    shapes = list(pairwise([n_inputs, *[width] * depth, 1]))
    weights = [rng.normal(0, shape[0] ** -0.5, shape) for shape in shapes]
    weights[-1] *= OUTPUT_SCALE
    return [Layer(*jax.device_put((weight, np.zeros(weight.shape[1])))) for weight in weights]


def spins(basis: Basis, states: Array) -> Array:
    """The network's inputs, along a new last axis: Q on each link, or QQQQ on each plaquette."""
    return 1.0 - 2.0 * (states[..., None] >> np.arange(basis.n_bits) & 1)


def log_psi(
    parameters: Parameters, inputs: Array, product: Callable[[Array, Array], Array] = jnp.matmul
) -> Array:
    """From `inputs` of the shape (..., bits) to (...)."""
    for weight, bias in parameters[:-1]:
        inputs = jax.nn.gelu(product(inputs, weight) + bias)
    return (product(inputs, parameters[-1].weight) + parameters[-1].bias)[..., 0]


def log_psi_of(basis: Basis, parameters: Parameters, states: Array) -> Array:
    """log ψ of an array of configurations, in the same shape."""

    def of_block(block: Array) -> Array:
        return log_psi(parameters, spins(basis, block))

    n_blocks = -(-states.size // (CPU_BLOCK if on_cpu() else GPU_BLOCK))
    if n_blocks == 1:
        return of_block(states.ravel()).reshape(states.shape)
    blocks = jnp.pad(states.ravel(), (0, -states.size % n_blocks)).reshape(n_blocks, -1)
    values: Array = jax.lax.map(of_block, blocks)
    return values.ravel()[: states.size].reshape(states.shape)


def layer_derivatives(parameters: Parameters, inputs: Array) -> list[tuple[Array, Array]]:
    """For each layer its inputs (rows, n_in), and ∂ log ψ by its outputs (rows, n_out).

    For each row, their outer product is the derivative of log ψ by that layer's weights.
    """
    activations, slopes = [inputs], []
    for weight, bias in parameters[:-1]:
        linear = activations[-1] @ weight + bias
        activation, slope = jax.jvp(jax.nn.gelu, (linear,), (jnp.ones_like(linear),))
        activations.append(activation)
        slopes.append(slope)
    grad_outputs = [jnp.ones((len(inputs), 1))]
    for layer, slope in zip(parameters[:0:-1], slopes[::-1], strict=True):
        grad_outputs.insert(0, grad_outputs[0] @ layer.weight.T * slope)
    return list(zip(activations, grad_outputs, strict=True))
