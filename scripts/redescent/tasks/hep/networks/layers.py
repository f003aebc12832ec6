"""Layers with a hand-written backward pass, as autograd would cost more than a small network.

Activations have the shape (features, events or tracks), so that even a narrow network works on
long rows.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

# Takes the loss's derivative by a layer's output, and may overwrite it. Writes the gradient of
# the layer's parameters, and returns the derivative by its input.
Backward = Callable[[Tensor], Tensor]
NORM_EPSILON = 1e-5


class Block:
    """One layer's parameters and their gradient, as (inputs + 1, outputs) with the bias last."""

    def __init__(self, values: Tensor, gradient: Tensor) -> None:
        self.values, self.gradient = values, gradient
        # Taking a view costs as much as a small product, so each is taken once.
        self.weight, self.transposed, self.bias = values[:-1], values[:-1].T, values[-1, :, None]
        self.weight_gradient, self.bias_gradient = gradient[:-1], gradient[-1]


class Parameters:
    """All of a network's parameters in one vector, and their gradient in another.

    Checkpoints store that vector, so its order is a stored format.
    """

    def __init__(self, initial: Sequence[nn.Linear | nn.LayerNorm], device: torch.device) -> None:
        sizes = [layer.weight.numel() + layer.bias.numel() for layer in initial]
        self.values = torch.empty(sum(sizes), dtype=initial[0].weight.dtype, device=device)
        self.gradient = torch.zeros_like(self.values)
        self.blocks = []
        parts = zip(torch.split(self.values, sizes), torch.split(self.gradient, sizes), strict=True)
        for layer, (values, gradient) in zip(initial, parts, strict=True):
            n_outputs = len(layer.bias)
            block = Block(values.view(-1, n_outputs), gradient.view(-1, n_outputs))
            block.transposed.copy_(layer.weight.detach().view(n_outputs, -1))
            block.bias.copy_(layer.bias.detach()[:, None])
            self.blocks.append(block)


def linear(block: Block, inputs: Tensor) -> tuple[Tensor, Backward]:
    def backward(grad_output: Tensor) -> Tensor:
        torch.mm(inputs, grad_output.t(), out=block.weight_gradient)
        torch.sum(grad_output, 1, out=block.bias_gradient)
        return torch.mm(block.weight, grad_output)

    return torch.mm(block.transposed, inputs).add_(block.bias), backward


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
        product = grad_output * normed
        torch.sum(product, 1, out=block.weight_gradient[0])
        torch.sum(grad_output, 1, out=block.bias_gradient)
        # A shift or a stretch of the inputs changes nothing, so those two parts drop out.
        shift, stretch = torch.mm(block.weight, grad_output), torch.mm(block.weight, product)
        grad_output.mul_(block.transposed).sub_(shift, alpha=inverse_width)
        return grad_output.addcmul_(normed, stretch, value=-inverse_width).mul_(scale)

    return (normed * block.transposed).add_(block.bias), backward


def attention(qkv: Tensor, mask: Tensor) -> tuple[Tensor, Backward]:
    """Attention within each packed row, from (3 × width, rows × slots) to (width, rows × slots).

    `mask` is (heads × rows, slots, slots), and 0 or -inf. Feature i belongs to the head i % heads,
    so that heads and rows make one batch with no copy.
    """
    n_rows, n_slots, _ = mask.shape
    query, key, value = qkv.view(3, -1, n_rows, n_slots).transpose(1, 2).unbind()
    scale = query.shape[1] ** -0.5
    weights = torch.baddbmm(mask, query.mT, key, alpha=scale).softmax(2)

    def backward(grad_output: Tensor) -> Tensor:
        grad_output = grad_output.view(-1, n_rows, n_slots).transpose(0, 1)
        grad_scores = torch.bmm(grad_output.mT, value).mul_(weights)
        grad_scores.addcmul_(weights, grad_scores.sum(2, keepdim=True), value=-1).mul_(scale)
        parts = (
            torch.bmm(key, grad_scores.mT),
            torch.bmm(query, grad_scores),
            torch.bmm(grad_output, weights),
        )
        return torch.cat([part.transpose(0, 1) for part in parts]).view_as(qkv)

    return torch.bmm(value, weights.mT).transpose(0, 1).reshape(-1, qkv.shape[1]), backward
