"""Adam with the weight decay of AdamW, and the schedule of its rate."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from redescent.tasks.hep.networks.parameters import Parameters
from redescent.tasks.hep.settings import Learning

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8
# On a GPU the fused kernel gives each tensor one block of threads for 65,536 numbers. So a vector
# below this length is cut into pieces, which the card updates side by side in one launch.
SHORT_VECTOR, PIECES = 2**21, {"cuda": 32}

# In a CUDA graph the rate must be a tensor, as a number would be fixed at the capture.
Rate = float | Tensor


def _update(rate: Rate, decay: float, *tensors: Sequence[Tensor]) -> None:
    """The kernel of `torch.optim.AdamW(fused=True)`, on weights, gradients, moments and counts.

    The class has as much overhead as a small network's whole step, and imports the compiler, which
    takes longer than a small run.
    """
    weights, gradients, means, squares, counts = map(list, tensors)
    torch._fused_adamw_(
        *(weights, gradients, means, squares, [], counts),
        lr=rate,
        beta1=BETA_1,
        beta2=BETA_2,
        weight_decay=decay,
        eps=EPSILON,
        amsgrad=False,
        maximize=False,
    )


def _moments(weights: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The mean and the mean square of the gradient, and the count of steps."""
    count = torch.zeros((), device=weights.device)
    return torch.zeros_like(weights), torch.zeros_like(weights), count


class Adam:
    """Adam for a bundled network, whose parameters are one vector; or for a stack of them."""

    def __init__(self, parameters: Parameters, decay: float = 0) -> None:
        self.n_params, self.device, self.decay = parameters.count, parameters.values.device, decay
        weights = parameters.values
        n = PIECES.get(self.device.type, 1) if weights.numel() < SHORT_VECTOR else 1
        self.vectors = weights, torch.zeros_like(weights), torch.zeros_like(weights)
        self.counts = torch.zeros(n, device=self.device)
        # A number would be made into a tensor in each step.
        self._one = torch.ones_like(self.counts)
        tables = (v.view(n, -1) for v in (weights, parameters.gradient, *self.vectors[1:]))
        self._pieces = [table.unbind() for table in (*tables, self.counts)]

    @property
    def state(self) -> dict[str, Tensor]:
        own = (vector[..., : self.n_params] for vector in self.vectors)
        return dict(zip(("weights", "mean", "square"), own, strict=True)) | {
            "count": self.counts[0]
        }

    def restore(self, state: Mapping[str, Tensor]) -> None:
        for name, tensor in (self.state | {"count": self.counts}).items():
            tensor.copy_(state[name])

    def update(self, rate: Rate) -> None:
        self.counts.add_(self._one)
        _update(rate, self.decay, *self._pieces)


class ModuleAdam:
    """Adam for a user's network. Its state also holds that network's buffers."""

    def __init__(self, module: nn.Module, decay: float) -> None:
        self.module, self.decay = module, decay
        self.trained = {name: p for name, p in module.named_parameters() if p.requires_grad}
        self.moments = {name: _moments(weights) for name, weights in self.trained.items()}
        self.n_params = sum(weights.numel() for weights in self.trained.values())
        self.device = next(iter(self.trained.values())).device

    @property
    def state(self) -> dict[str, Tensor]:
        own = (*self.module.named_parameters(), *self.module.named_buffers())
        state = {f"model.{name}": tensor.detach() for name, tensor in own}
        for name, moments in self.moments.items():
            state |= zip((f"mean.{name}", f"square.{name}", f"count.{name}"), moments, strict=True)
        return state

    def restore(self, state: Mapping[str, Tensor]) -> None:
        for name, tensor in self.state.items():
            tensor.copy_(state[name])

    def update(self, rate: Rate) -> None:
        used = [
            (p, p.grad, *self.moments[n]) for n, p in self.trained.items() if p.grad is not None
        ]
        with torch.no_grad():
            torch._foreach_add_([count for *_, count in used], 1)
            _update(rate, self.decay, *zip(*used, strict=True))


def learning_rates(settings: Learning, start: int, stop: int) -> NDArray[np.float64]:
    """For these steps. A linear warm-up, then a constant rate or half a cosine down to zero."""
    steps, warmup_steps = np.arange(start, stop), math.floor(settings.warmup * settings.steps)
    progress = (steps - warmup_steps) / (settings.steps - warmup_steps)
    later = 1 if settings.schedule == "constant" else (1 + np.cos(np.pi * progress)) / 2
    warming = settings.learning_rate * (steps + 1) / max(1, warmup_steps)
    return np.where(steps < warmup_steps, warming, settings.learning_rate * later)
