"""Converts between a tree of JAX arrays and the named arrays of a checkpoint.

An array is named by its path in the tree, as in `parameters.0.weight`.
"""

from typing import Any, TypeVar

import jax
import numpy as np

from redescent.tasks.trainer import Arrays

Tree = TypeVar("Tree")


def _name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".")


def as_arrays(tree: object) -> Arrays:
    return {_name(path): np.asarray(leaf) for path, leaf in jax.tree.leaves_with_path(tree)}


def restored(like: Tree, arrays: Arrays) -> Tree:
    tree: Tree = jax.tree.map_with_path(
        lambda path, leaf: arrays[_name(path)].reshape(np.shape(leaf)), like
    )
    return tree
