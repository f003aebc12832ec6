"""How PyTorch is to compute while a network trains or is scored."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np
import torch


@contextmanager
def arithmetic(precision: str, gradients: AbstractContextManager[Any]) -> Iterator[None]:
    """Sets the precision of products and the mode of autograd, and restores both afterwards."""
    # The bundled networks use only matrix products. A user's may also use cuDNN.
    cudnn: Any = torch.backends.cudnn
    before = {b: b.fp32_precision for b in (torch.backends.cuda.matmul, cudnn.conv, cudnn.rnn)}
    for backend in before:
        backend.fp32_precision = "tf32" if precision == "tf32" else "ieee"
    # Adam's moments of a dead unit decay below 1e-38, where some processors are very slow.
    torch.set_flush_denormal(True)
    try:
        # A run that diverges is noticed at its next evaluation.
        with gradients, np.errstate(all="ignore"):
            yield
    finally:
        torch.set_flush_denormal(False)
        for backend, setting in before.items():
            backend.fp32_precision = setting
