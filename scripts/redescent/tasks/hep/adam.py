"""Adam, and the schedule of its rate."""

import math

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from redescent.tasks.hep.networks.layers import Parameters
from redescent.tasks.hep.settings import Learning

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8


def _update(rate: float, *parts: tuple[Tensor, Tensor, Tensor, Tensor, Tensor]) -> None:
    """PyTorch's fused update, called directly.

    The class `torch.optim.Adam` has as much overhead as a small network's whole step, and imports
    the compiler, which takes longer than a small run.
    """
    weights, gradients, means, squares, counts = map(list, zip(*parts, strict=True))
    adam(
        weights,
        gradients,
        means,
        squares,
        max_exp_avg_sqs=[],
        state_steps=counts,
        fused=True,
        amsgrad=False,
        beta1=BETA_1,
        beta2=BETA_2,
        lr=rate,
        weight_decay=0.0,
        eps=EPSILON,
        maximize=False,
    )


def _moments(weights: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The mean and the mean square of the gradient, and the count of steps."""
    count = torch.zeros((), device=weights.device)
    return torch.zeros_like(weights), torch.zeros_like(weights), count


class Adam:
    """Adam for a bundled network, whose parameters are one vector."""

    def __init__(self, parameters: Parameters) -> None:
        self.weights, self.gradient = parameters.values, parameters.gradient
        self.mean, self.square, self.count = _moments(self.weights)
        self.n_params, self.device = len(self.weights), self.weights.device

    @property
    def state(self) -> dict[str, Tensor]:
        return {name: getattr(self, name) for name in ("weights", "mean", "square", "count")}

    def update(self, rate: float) -> None:
        _update(rate, (self.weights, self.gradient, self.mean, self.square, self.count))


class ModuleAdam:
    """Adam for a user's network. Its state also holds that network's buffers."""

    def __init__(self, module: nn.Module) -> None:
        self.module = module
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

    def update(self, rate: float) -> None:
        used = [
            (p, p.grad, *self.moments[n]) for n, p in self.trained.items() if p.grad is not None
        ]
        with torch.no_grad():
            _update(rate, *used)


def learning_rate(settings: Learning, step: int) -> float:
    """A linear warm-up, then a constant rate or half a cosine down to zero."""
    warmup_steps = math.floor(settings.warmup * settings.steps)
    if step < warmup_steps:
        return settings.learning_rate * (step + 1) / warmup_steps
    if settings.schedule == "constant":
        return settings.learning_rate
    progress = (step - warmup_steps) / (settings.steps - warmup_steps)
    return settings.learning_rate * (1 + math.cos(math.pi * progress)) / 2
