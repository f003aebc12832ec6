"""The multilayer perceptron that classifies events, or regresses a number with its one output.

A narrow network's time goes into calls, not arithmetic. So a step allocates and slices nothing,
and each layer's inputs have a last row of ones, so that one product applies weights and bias.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from redescent.tasks.hep.networks.layers import Block, Parameters, linear
from redescent.tasks.hep.settings import Learning


def initial_layers(settings: Learning, n_features: int, n_outputs: int) -> list[nn.Linear]:
    assert settings.depth
    sizes = [n_features, *[settings.width] * settings.depth, n_outputs]
    layers = [nn.Linear(*pair) for pair in pairwise(sizes)]
    if settings.init == "he":
        # Torch's default shrinks the signal at each layer, until deep narrow networks die.
        for layer in layers[:-1]:
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
            nn.init.zeros_(layer.bias)
    return layers


class _Stage:
    """A layer with buffers for one batch: its inputs, and the loss's gradient by its outputs."""

    def __init__(self, block: Block, n_events: int) -> None:
        self.matrix, self.weight, self.gradient = block.values.T, block.weight, block.gradient
        self.inputs_and_one = block.values.new_ones(block.values.shape[0], n_events)
        self.grad_output = block.values.new_empty(block.values.shape[1], n_events)
        self.inputs, self.grad_output_transposed = self.inputs_and_one[:-1], self.grad_output.T


class Mlp:
    """Takes `features` as (events, features), and `answers` as (events, outputs)."""

    def __init__(self, initial: Sequence[nn.Linear], device: torch.device) -> None:
        self.parameters = Parameters(initial, device)
        self.regresses = initial[-1].out_features == 1
        # Buffers for each size of batch, as the last of an epoch may be shorter.
        self._stages: dict[int, list[_Stage]] = {}

    def forward(self, features: Tensor) -> Tensor:
        """The logits or the prediction, as (outputs, events)."""
        *hidden, last = self.parameters.blocks
        activations = features.T
        for block in hidden:
            activations = linear(block, activations)[0].relu_()
        return linear(last, activations)[0]

    def backpropagate(self, features: Tensor, answers: Tensor) -> None:
        """Write the gradient of the mean cross-entropy, or of the mean squared error."""
        n_events = features.shape[0]
        if n_events not in self._stages:
            self._stages[n_events] = [_Stage(block, n_events) for block in self.parameters.blocks]
        stages = self._stages[n_events]
        first, last = stages[0], stages[-1]
        first.inputs.copy_(features.t())
        for stage, above in pairwise(stages):
            torch.mm(stage.matrix, stage.inputs_and_one, out=above.inputs).relu_()
        outputs = torch.mm(last.matrix, last.inputs_and_one)
        if self.regresses:
            torch.sub(outputs, answers.t(), out=last.grad_output).div_(n_events / 2)
        else:
            torch.sub(outputs.softmax(0), answers.t(), out=last.grad_output).div_(n_events)
        for stage, below in pairwise(reversed(stages)):
            torch.mm(stage.inputs_and_one, stage.grad_output_transposed, out=stage.gradient)
            torch.mm(stage.weight, stage.grad_output, out=below.grad_output).mul_(
                stage.inputs.sign_()
            )
        torch.mm(first.inputs_and_one, first.grad_output_transposed, out=first.gradient)
