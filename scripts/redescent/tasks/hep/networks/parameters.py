"""The parameters of a bundled network, and their gradient, as one vector each."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

# A vector's length is a multiple of this. Adam's kernel rounds a ragged end in another way, and a
# seed must get the same bits wherever it stands in a stack.
PADDING = 128


class Block:
    """One layer's parameters and their gradient, as (inputs + 1, outputs) with the bias last.

    In a stack of seeds, all of these have a leading axis.
    """

    def __init__(self, values: Tensor, gradient: Tensor) -> None:
        self.values, self.gradient = values, gradient
        # Taking a view costs as much as a small product, so each is taken once.
        self.weight, self.bias = values[..., :-1, :], values[..., -1, :, None]
        self.transposed = self.weight.mT

    def as_linear(self) -> nn.Linear:
        layer = nn.Linear(*self.weight.shape)
        layer.load_state_dict({"weight": self.transposed, "bias": self.bias[:, 0]})
        return layer


class Parameters:
    """All of a network's parameters in one vector, and their gradient in another.

    Checkpoints store that vector, so its order is a stored format.
    """

    def __init__(self, shapes: Sequence[tuple[int, int]], like: Tensor, *seeds: int) -> None:
        """`like` gives the type and the device. With a number of `seeds`, each has a row."""
        self.shapes, sizes = shapes, [rows * columns for rows, columns in shapes]
        self.count = sum(sizes)
        length = -(-self.count // PADDING) * PADDING
        self.values, self.gradient = like.new_zeros(*seeds, length), like.new_zeros(*seeds, length)
        values, gradient = (
            v[..., : self.count].split_with_sizes(sizes, -1) for v in (self.values, self.gradient)
        )
        self.blocks = [
            Block(own.view(*seeds, *shape), its_gradient.view(*seeds, *shape))
            for own, its_gradient, shape in zip(values, gradient, shapes, strict=True)
        ]

    @classmethod
    def of(cls, initial: Sequence[nn.Linear | nn.LayerNorm], device: torch.device) -> "Parameters":
        shapes = [
            (layer.weight.numel() // len(layer.bias) + 1, len(layer.bias)) for layer in initial
        ]
        parameters = cls(shapes, initial[0].weight.new_empty(0, device=device))
        for layer, block in zip(initial, parameters.blocks, strict=True):
            block.transposed.copy_(layer.weight.detach().view(len(layer.bias), -1))
            block.bias.copy_(layer.bias.detach()[:, None])
        return parameters
