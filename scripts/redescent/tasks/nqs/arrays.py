"""Small helpers for JAX's arrays and trees of arrays."""

import jax
from jax import Array


def count_parameters(parameters: object) -> int:
    """The total size of all arrays in a tree."""
    return sum(leaf.size for leaf in jax.tree.leaves(parameters))


def transposed_copy(matrix: Array) -> Array:
    """A copy, as XLA's fast products on a CPU take no transposed view as their left factor."""
    copy: Array = jax.lax.optimization_barrier(matrix.T)  # type: ignore[no-untyped-call]
    return copy
