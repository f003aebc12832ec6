"""Matrix products. On one core of a CPU they may go to NumPy's BLAS, on the same memory.

PyTorch's BLAS is Intel's, which takes twice as long on other makers' processors. It also rounds a
stack of products in another way than each one alone, which NumPy does not.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor


@cache
def _numpy_is_faster() -> bool:
    # With several threads, the pools of the two libraries would fight for the cores.
    with suppress(OSError), Path("/proc/cpuinfo").open() as file:
        return torch.get_num_threads() == 1 and "AuthenticAMD" in file.read(1000)
    return False


def bound_product(
    left: Tensor, right: Tensor, out: Tensor, may_stack: bool = False
) -> Callable[[], object]:
    """A call that writes the product of whatever these buffers hold then."""
    if left.is_cpu and (may_stack or _numpy_is_faster()):
        return partial(np.matmul, left.numpy(), right.numpy(), out.numpy())
    if out.is_contiguous():
        return partial(torch.matmul, left, right, out=out)
    # PyTorch would fill a stack that is not contiguous one matrix at a time.
    multiply = torch.bmm if left.ndim == right.ndim == 3 else torch.matmul
    return lambda: out.copy_(multiply(left, right))


def bound_elementwise(name: str, left: Tensor, right: Tensor, out: Tensor) -> Callable[[], object]:
    """The same for `add` or `multiply`, whose calls take half as long in NumPy."""
    if left.is_cpu and _numpy_is_faster():
        return partial(getattr(np, name), left.numpy(), right.numpy(), out.numpy())
    return partial(getattr(torch, name), left, right, out=out)
