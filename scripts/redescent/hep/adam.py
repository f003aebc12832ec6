"""Adam on one flat vector of parameters, and the schedule of its rate."""

import math

import torch
from torch import Tensor, nn

from redescent.settings import Learning

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8


def flatten(network: nn.Module) -> tuple[Tensor, Tensor]:
    """Make all parameters views of one vector, and all gradients views of another."""
    weights = nn.utils.parameters_to_vector(network.parameters()).detach()
    gradient = torch.zeros_like(weights)
    sizes = [parameter.numel() for parameter in network.parameters()]
    for parameter, data, grad in zip(
        network.parameters(), torch.split(weights, sizes), torch.split(gradient, sizes), strict=True
    ):
        parameter.data = data.view_as(parameter)
        parameter.grad = grad.view_as(parameter)
    return weights, gradient


class Adam:
    """The update of `torch.optim.Adam`, whose overhead is several steps of a small network."""

    def __init__(self, network: nn.Module) -> None:
        self.weights, self.gradient = flatten(network)
        self.mean = torch.zeros_like(self.weights)
        self.square = torch.zeros_like(self.weights)

    def update(self, step: int, rate: float) -> None:
        """Take the step that has `step` steps before it. This uses up the gradient."""
        self.mean.lerp_(self.gradient, 1 - BETA_1)
        self.square.lerp_(self.gradient.square_(), 1 - BETA_2)
        correction = math.sqrt(1 - BETA_2 ** (step + 1))
        scale = torch.sqrt(self.square, out=self.gradient).add_(EPSILON * correction)
        size = rate * correction / (1 - BETA_1 ** (step + 1))
        self.weights.addcdiv_(self.mean, scale, value=-size)


def learning_rate(settings: Learning, step: int) -> float:
    """A linear warm-up, then a constant rate or half a cosine down to zero."""
    warmup_steps = math.floor(settings.warmup * settings.steps)
    if step < warmup_steps:
        return settings.learning_rate * (step + 1) / warmup_steps
    if settings.schedule == "constant":
        return settings.learning_rate
    progress = (step - warmup_steps) / (settings.steps - warmup_steps)
    return settings.learning_rate * (1 + math.cos(math.pi * progress)) / 2
