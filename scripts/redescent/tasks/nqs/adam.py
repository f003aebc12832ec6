"""Adam's direction, for any tree of arrays."""

from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import Array

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8

Tree = TypeVar("Tree")


def adam(
    moments: tuple[Tree, Tree], gradient: Tree, step: Array | int
) -> tuple[Tree, tuple[Tree, Tree]]:
    """The direction of this step, and the new means of the gradient and of its square."""
    mean = jax.tree.map(lambda m, g: BETA_1 * m + (1 - BETA_1) * g, moments[0], gradient)
    square = jax.tree.map(lambda v, g: BETA_2 * v + (1 - BETA_2) * g**2, moments[1], gradient)
    dtype = jax.tree.leaves(gradient)[0].dtype
    first, second = (jnp.asarray(1 / (1 - b ** (step + 1.0)), dtype) for b in (BETA_1, BETA_2))
    direction = jax.tree.map(
        lambda m, v: first * m / (jnp.sqrt(second * v) + EPSILON), mean, square
    )
    return direction, (mean, square)
