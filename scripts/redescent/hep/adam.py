"""Adam on one flat vector of parameters, and the schedule of its rate."""

import math

import torch
from torch.optim.adam import adam

from redescent.hep.layers import Parameters
from redescent.settings import Learning

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8


class Adam:
    """PyTorch's fused update. The class `torch.optim.Adam` adds a small network's step to it, and
    imports the compiler, which takes longer than a small run."""

    def __init__(self, parameters: Parameters) -> None:
        self.weights, self.gradient = parameters.values, parameters.gradient
        self.mean = torch.zeros_like(self.weights)
        self.square = torch.zeros_like(self.weights)
        self.count = torch.zeros((), device=self.weights.device)

    @property
    def state(self) -> dict[str, torch.Tensor]:
        return {name: getattr(self, name) for name in ("weights", "mean", "square", "count")}

    def update(self, rate: float) -> None:
        adam(
            [self.weights],
            [self.gradient],
            [self.mean],
            [self.square],
            max_exp_avg_sqs=[],
            state_steps=[self.count],
            fused=True,
            amsgrad=False,
            beta1=BETA_1,
            beta2=BETA_2,
            lr=rate,
            weight_decay=0.0,
            eps=EPSILON,
            maximize=False,
        )


def learning_rate(settings: Learning, step: int) -> float:
    """A linear warm-up, then a constant rate or half a cosine down to zero."""
    warmup_steps = math.floor(settings.warmup * settings.steps)
    if step < warmup_steps:
        return settings.learning_rate * (step + 1) / warmup_steps
    if settings.schedule == "constant":
        return settings.learning_rate
    progress = (step - warmup_steps) / (settings.steps - warmup_steps)
    return settings.learning_rate * (1 + math.cos(math.pi * progress)) / 2
