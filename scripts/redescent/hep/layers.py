"""Layers that bring their own gradient, as autograd would cost more than a small network.

Activations have a row per feature and a column per event or track, so that even a narrow network
works on long rows.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

# Takes the loss's derivative by a layer's output, and may overwrite it. Writes the gradient of
# the layer's parameters, and returns the derivative by its input.
Backward = Callable[[Tensor], Tensor]
NORM_EPSILON = 1e-5


class Block:
    """One layer's part of the parameters and of their gradient. The last row is the bias."""

    def __init__(self, values: Tensor, gradient: Tensor) -> None:
        self.values, self.gradient = values, gradient
        # Taking a view costs as much as a small product, so each is taken once.
        self.weight, self.transposed, self.bias = values[:-1], values[:-1].T, values[-1, :, None]
        self.weight_gradient, self.bias_gradient = gradient[:-1], gradient[-1]


class Parameters:
    """All of a network's parameters in one vector, and their gradient in another."""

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
    def backward(error: Tensor) -> Tensor:
        torch.mm(inputs, error.t(), out=block.weight_gradient)
        torch.sum(error, 1, out=block.bias_gradient)
        return torch.mm(block.weight, error)

    return torch.mm(block.transposed, inputs).add_(block.bias), backward


def feedforward(first: Block, second: Block, inputs: Tensor) -> tuple[Tensor, Backward]:
    """Two linear layers with a ReLU between them."""
    hidden, back_first = linear(first, inputs)
    outputs, back_second = linear(second, hidden.relu_())
    return outputs, lambda error: back_first(back_second(error).mul_(hidden.sign_()))


def layer_norm(block: Block, inputs: Tensor) -> tuple[Tensor, Backward]:
    """Overwrites `inputs`."""
    share = 1 / inputs.shape[0]
    centred = inputs.sub_(inputs.sum(0), alpha=share)
    scale = (centred * centred).mean(0).add_(NORM_EPSILON).rsqrt_()
    normed = centred.mul_(scale)

    def backward(error: Tensor) -> Tensor:
        product = error * normed
        torch.sum(product, 1, out=block.weight_gradient[0])
        torch.sum(error, 1, out=block.bias_gradient)
        # A shift or a stretch of the inputs changes nothing, so those two parts drop out.
        shift, stretch = torch.mm(block.weight, error), torch.mm(block.weight, product)
        error.mul_(block.transposed).sub_(shift, alpha=share)
        return error.addcmul_(normed, stretch, value=-share).mul_(scale)

    return (normed * block.transposed).add_(block.bias), backward


def attention(qkv: Tensor, mask: Tensor) -> tuple[Tensor, Backward]:
    """Among the slots of each tray. `mask` is (heads × trays, slots, slots), and 0 or -inf.

    Feature i belongs to the head i % heads, so that heads and trays make one batch with no copy.
    """
    n_trays, n_slots, _ = mask.shape
    query, key, value = qkv.view(3, -1, n_trays, n_slots).transpose(1, 2).unbind()
    scale = query.shape[1] ** -0.5
    weights = torch.baddbmm(mask, query.mT, key, alpha=scale).softmax(2)

    def backward(error: Tensor) -> Tensor:
        error = error.view(-1, n_trays, n_slots).transpose(0, 1)
        by_score = torch.bmm(error.mT, value).mul_(weights)
        by_score.addcmul_(weights, by_score.sum(2, keepdim=True), value=-1).mul_(scale)
        parts = torch.bmm(key, by_score.mT), torch.bmm(query, by_score), torch.bmm(error, weights)
        return torch.cat([part.transpose(0, 1) for part in parts]).view_as(qkv)

    return torch.bmm(value, weights.mT).transpose(0, 1).reshape(-1, qkv.shape[1]), backward
