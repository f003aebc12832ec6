"""The multilayer perceptron that classifies events, or regresses a number with its one output.

A narrow network's time goes into calls, not arithmetic. So a step allocates and slices nothing,
and each layer's inputs have a last row of ones, so that one product applies weights and bias.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn

from redescent.tasks.hep.cost import MOST_STACKED_PARAMETERS
from redescent.tasks.hep.networks.layers import Parameters, linear
from redescent.tasks.hep.networks.products import bound_product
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


class _Pass:
    """The buffers for batches of one size, and the calls that take them forward and back."""

    def __init__(self, parameters: Parameters, n_events: int) -> None:
        blocks, (*seeds, _) = parameters.blocks, parameters.values.shape
        new, (first, *others) = parameters.values.new_ones, parameters.shapes
        times = partial(bound_product, may_stack=parameters.count <= MOST_STACKED_PARAMETERS)
        # Each is (inputs + 1, events). The first is stored by event, as the data are.
        inputs = [
            new(*seeds, n_events, first[0]).mT,
            *(new(*seeds, n, n_events) for n, _ in others),
        ]
        # The loss's gradient by each layer's outputs.
        grads = [new(*seeds, n, n_events) for _, n in parameters.shapes]
        self.features, self.outputs = inputs[0].mT[..., :-1], grads[-1]
        self.forward: list[Callable[[], object]] = []
        self.backward: list[Callable[[], object]] = []
        for i, block in enumerate(blocks):
            self.backward.append(times(inputs[i], grads[i].mT, block.gradient))
            if block is blocks[-1]:
                self.forward.append(times(block.values.mT, inputs[i], self.outputs))
                break
            hidden = inputs[i + 1][..., :-1, :]
            # The ones stay as they are, and a whole buffer is faster than a part.
            self.forward += [times(block.values.mT, inputs[i], hidden), inputs[i + 1].relu_]
            self.backward += [partial(grads[i].mul_, hidden), inputs[i + 1].sign_]
            self.backward.append(times(blocks[i + 1].weight, grads[i + 1], grads[i]))
        self.backward.reverse()


class Mlp:
    """Takes `features` as (events, features), and `answers` as (events, outputs).

    With the parameters of a stack of seeds, it trains on a batch for each, along a leading axis.
    """

    def __init__(self, parameters: Parameters) -> None:
        self.parameters, self.regresses = parameters, parameters.shapes[-1][1] == 1
        # One for each size of batch, as the last of an epoch may be shorter.
        self._passes: dict[int, _Pass] = {}

    def forward(self, features: Tensor) -> Tensor:
        """The logits or the prediction, as (outputs, events)."""
        *hidden, last = self.parameters.blocks
        activations = features.T
        for block in hidden:
            activations = linear(block, activations)[0].relu_()
        return linear(last, activations)[0]

    def backpropagate(self, features: Tensor, answers: Tensor) -> None:
        """Write the gradient of the mean cross-entropy, or of the mean squared error."""
        n_events = features.shape[-2]
        if not (calls := self._passes.get(n_events)):
            calls = self._passes[n_events] = _Pass(self.parameters, n_events)
        calls.features.copy_(features)
        for call in calls.forward:
            call()
        outputs = calls.outputs
        if self.regresses:
            outputs.sub_(answers.mT).div_(n_events / 2)
        else:
            torch.sub(outputs.softmax(-2), answers.mT, out=outputs).div_(n_events)
        for call in calls.backward:
            call()
