"""The multilayer perceptron that classifies events."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from redescent.settings import Classification


class Mlp(nn.Module):
    def __init__(self, settings: Classification, n_features: int, n_classes: int) -> None:
        super().__init__()
        sizes = [n_features, *[settings.width] * settings.depth, n_classes]
        self.linears = [nn.Linear(*pair) for pair in pairwise(sizes)]
        self.layers = nn.ModuleList(self.linears)
        if settings.init == "he":
            # Torch's default shrinks the signal at each layer, until deep narrow networks die.
            for layer in self.linears[:-1]:
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
                nn.init.zeros_(layer.bias)

    def _activations(self, features: Tensor) -> list[Tensor]:
        activations = [features]
        for layer in self.linears:
            output = nn.functional.linear(activations[-1], layer.weight, layer.bias)
            activations.append(output if layer is self.linears[-1] else output.relu_())
        return activations

    def forward(self, features: Tensor) -> Tensor:
        return self._activations(features)[-1]

    @torch.no_grad()
    def backpropagate(self, features: Tensor, one_hot: Tensor) -> None:
        """Write the cross-entropy's gradient. Autograd would cost more than a narrow network."""
        *inputs, logits = self._activations(features)
        error = logits.softmax(dim=1).sub_(one_hot).div_(len(features))
        for layer, below in zip(reversed(self.linears), reversed(inputs), strict=True):
            torch.mm(error.T, below, out=layer.weight.grad)
            torch.sum(error, dim=0, out=layer.bias.grad)
            if below is not features:
                error = error.mm(layer.weight).mul_(below.sign_())
