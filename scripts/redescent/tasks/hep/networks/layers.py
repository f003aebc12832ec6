"""Layers with a hand-written backward pass, as autograd would cost more than a small network.

Activations have the shape (features, events or tracks), so that even a narrow network works on
long rows.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from redescent.tasks.hep.networks.products import product

# Takes the loss's derivative by a layer's output, and may overwrite it. Writes the gradient of
# the layer's parameters, and returns the derivative by its input.
Backward = Callable[[Tensor], Tensor]
NORM_EPSILON = 1e-5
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
        self.weight_gradient, self.bias_gradient = gradient[..., :-1, :], gradient[..., -1, :]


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


def linear(block: Block, inputs: Tensor) -> tuple[Tensor, Backward]:
    def backward(grad_output: Tensor) -> Tensor:
        product(inputs, grad_output.t(), block.weight_gradient)
        torch.sum(grad_output, 1, out=block.bias_gradient)
        return product(block.weight, grad_output)

    return product(block.transposed, inputs).add_(block.bias), backward


def feedforward(first: Block, second: Block, inputs: Tensor) -> tuple[Tensor, Backward]:
    """Two linear layers with a ReLU between them."""
    hidden, back_first = linear(first, inputs)
    outputs, back_second = linear(second, hidden.relu_())
    return outputs, lambda grad_output: back_first(back_second(grad_output).mul_(hidden.sign_()))


def layer_norm(block: Block, inputs: Tensor) -> tuple[Tensor, Backward]:
    """Normalises each column of `inputs`, which it overwrites."""
    inverse_width = 1 / inputs.shape[0]
    centred = inputs.sub_(inputs.sum(0), alpha=inverse_width)
    scale = (centred * centred).mean(0).add_(NORM_EPSILON).rsqrt_()
    normed = centred.mul_(scale)

    def backward(grad_output: Tensor) -> Tensor:
        along = grad_output * normed
        torch.sum(along, 1, out=block.weight_gradient[0])
        torch.sum(grad_output, 1, out=block.bias_gradient)
        # A shift or a stretch of the inputs changes nothing, so those two parts drop out.
        shift, stretch = torch.mm(block.weight, grad_output), torch.mm(block.weight, along)
        grad_output.mul_(block.transposed).sub_(shift, alpha=inverse_width)
        return grad_output.addcmul_(normed, stretch, value=-inverse_width).mul_(scale)

    return (normed * block.transposed).add_(block.bias), backward


def attention(qkv: Tensor, mask: Tensor) -> tuple[Tensor, Backward]:
    """Attention within each packed row, from (3 × width, rows × slots) to (width, rows × slots).

    `mask` is (heads × rows, slots, slots), and 0 or hugely negative. Feature i belongs to the head
    i % heads, so that heads and rows make one batch with no copy.
    """
    n_rows, n_slots, _ = mask.shape
    query, key, value = qkv.view(3, -1, n_rows, n_slots).transpose(1, 2).unbind()
    scale = query.shape[1] ** -0.5
    # As (rows, keys, queries), since sums across vector registers are faster than within them.
    weights = torch.baddbmm(mask, key.mT, query, alpha=scale).softmax(1)

    def backward(grad_output: Tensor) -> Tensor:
        grad_output = grad_output.view(-1, n_rows, n_slots).transpose(0, 1)
        grad_scores = product(value.mT, grad_output).mul_(weights)
        grad_scores.addcmul_(weights, grad_scores.sum(1, keepdim=True), value=-1)
        grad_qkv = torch.empty_like(qkv)
        parts = grad_qkv.view(3, -1, n_rows, n_slots).transpose(1, 2).unbind()
        product(key, grad_scores, parts[0])
        product(query, grad_scores.mT, parts[1])
        product(grad_output, weights.mT, parts[2])
        grad_qkv[: 2 * len(qkv) // 3].mul_(scale)
        return grad_qkv

    attended = qkv.new_empty(len(qkv) // 3, qkv.shape[1])
    product(value, weights, attended.view(-1, n_rows, n_slots).transpose(0, 1))
    return attended, backward
