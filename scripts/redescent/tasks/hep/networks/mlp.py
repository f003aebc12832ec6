"""The multilayer perceptron that classifies events, or regresses a number with its one output.

A narrow network's time goes into calls, not arithmetic. So a step allocates and slices nothing,
and each layer's inputs have a last row of ones, so that one product applies weights and bias.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

from torch import Tensor, nn

from redescent.tasks.hep.cost import MOST_STACKED_PARAMETERS
from redescent.tasks.hep.networks.layers import to_loss_gradient
from redescent.tasks.hep.networks.parameters import Parameters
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
        self.parameters = parameters
        # One for each size of batch, as the last of an epoch may be shorter.
        self._passes: dict[int, _Pass] = {}

    def forward(self, features: Tensor) -> Tensor:
        """The logits or the prediction, as (outputs, events)."""
        inputs = features.T
        for number, block in enumerate(self.parameters.blocks):
            outputs = inputs.new_empty(len(block.bias), len(features))
            bound_product(block.transposed, inputs.relu_() if number else inputs, outputs)()
            inputs = outputs.add_(block.bias)
        return outputs

    def backpropagate(self, features: Tensor, answers: Tensor) -> None:
        n_events = features.shape[-2]
        if not (calls := self._passes.get(n_events)):
            calls = self._passes[n_events] = _Pass(self.parameters, n_events)
        calls.features.copy_(features)
        for call in calls.forward:
            call()
        to_loss_gradient(calls.outputs, answers)
        for call in calls.backward:
            call()

    def as_module(self) -> nn.Module:
        """The same network in plain torch.nn, from (events, features) to (events, outputs)."""
        layers = [block.as_linear() for block in self.parameters.blocks]
        return nn.Sequential(*[part for layer in layers for part in (layer, nn.ReLU())][:-1])
