"""Small helpers for JAX's arrays and trees of arrays."""

from functools import reduce
from operator import add

import jax
from jax import Array


def count_parameters(parameters: object) -> int:
    """The total size of all arrays in a tree."""
    return sum(leaf.size for leaf in jax.tree.leaves(parameters))


def transposed_copy(matrix: Array) -> Array:
    """A copy, as XLA's fast products on a CPU take no transposed view as their left factor."""
    copy: Array = jax.lax.optimization_barrier(matrix.T)  # type: ignore[no-untyped-call]
    return copy


def spelled_out_product(left: Array, right: Array) -> Array:
    """`left @ right` as a sum of its terms, for small matrices inside `in_one_kernel`.

    The rows of `left` lie along the processor's vectors, which a narrow `right` would not fill.
    """
    columns = transposed_copy(left)
    return reduce(add, (right[i, :, None] * columns[i] for i in range(len(right)))).T
