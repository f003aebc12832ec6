"""Lists of calls on fixed buffers. A narrow network's time goes into calls, and not arithmetic.

So the layers only say once, for each shape of a batch, what is to be called. A step then allocates
and slices nothing.
"""

import math
from collections.abc import Callable, Hashable
from functools import partial
from itertools import count
from typing import Any

from torch import Tensor

from redescent.tasks.hep.networks.products import bound_elementwise, bound_product

# Memory is taken for this many times the size that is asked for, as the next batch may be larger.
HEADROOM = 1.25
# In floats. A library may round in another way where a buffer has another alignment.
ALIGNMENT = 16


class Calls:
    """Makes each call at once, on new buffers. That is all that scoring needs."""

    def __init__(self, like: Tensor) -> None:
        self.like = like

    def add(self, function: Callable[..., object], *arguments: Any, **options: Any) -> None:
        function(*arguments, **options)

    def product(self, left: Tensor, right: Tensor, out: Tensor) -> Tensor:
        self.add(bound_product(left, right, out))
        return out

    def multiply(self, left: Tensor, right: Tensor, out: Tensor) -> None:
        self.add(bound_elementwise("multiply", left, right, out))

    def increase(self, total: Tensor, term: Tensor) -> None:
        self.add(bound_elementwise("add", total, term, total))

    def buffer(self, *shape: int, shared_as: str = "") -> Tensor:
        """Buffers that are `shared_as` the same name hold values that are soon used up."""
        return self.like.new_empty(shape)

    def with_ones(self, n_rows: int, n_columns: int) -> Tensor:
        """A buffer with one more row, of ones, so that one product applies weights and bias."""
        buffer = self.buffer(n_rows + 1, n_columns)
        buffer[-1] = 1
        return buffer


class KeptCalls(Calls):
    """Keeps the calls, and makes them at each `run`. The lists of all shapes share `memory`."""

    def __init__(self, like: Tensor, memory: dict[Hashable, Tensor]) -> None:
        self.like, self.memory, self._numbers = like, memory, count()
        self._calls: list[Callable[[], object]] = []

    def add(self, function: Callable[..., object], *arguments: Any, **options: Any) -> None:
        self._calls.append(partial(function, *arguments, **options))

    def run(self) -> None:
        for call in self._calls:
            call()

    def _reserve(self, name: str, n_rows: int, n_columns: int) -> Tensor:
        key = name or next(self._numbers), n_rows
        if key not in self.memory or self.memory[key].shape[1] < n_columns:
            room = ALIGNMENT * math.ceil(HEADROOM * n_columns / ALIGNMENT)
            self.memory[key] = self.like.new_ones(n_rows, room)
        return self.memory[key]

    def buffer(self, *shape: int, shared_as: str = "") -> Tensor:
        size = math.prod(shape)
        return self._reserve(shared_as, 1, size)[0, :size].view(shape)

    def with_ones(self, n_rows: int, n_columns: int) -> Tensor:
        # For all shapes the ones start at the same place, where nothing is ever written.
        reserved = self._reserve("", n_rows + 1, n_columns)
        ones = n_rows * reserved.shape[1]
        return reserved.view(-1)[ones - n_rows * n_columns : ones + n_columns].view(-1, n_columns)
