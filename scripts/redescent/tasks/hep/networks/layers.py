"""Layers with a hand-written backward pass, as autograd would cost more than a small network.

Activations have the shape (features, events or tracks), so that even a narrow network works on
long rows. The inputs of a linear layer have one more row, of ones.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from redescent.tasks.hep.networks.calls import Calls
from redescent.tasks.hep.networks.parameters import Block

# Takes the loss's derivative by a layer's output, and may overwrite it. Adds the calls that write
# the gradient of the layer's parameters, and returns the buffer of the derivative by its input.
Backward = Callable[[Tensor], Tensor]
NORM_EPSILON = 1e-5


def to_loss_gradient(outputs: Tensor, answers: Tensor) -> None:
    """Overwrites (..., outputs, rows) with the derivative by them of the mean loss.

    That is the squared error for one output, and the cross-entropy for several. `answers` is
    (..., rows, outputs), and has a further column if the rows have weights.
    """
    (n_outputs, n_rows), wanted = outputs.shape[-2:], answers.mT
    if is_weighted := wanted.shape[-2] > n_outputs:
        wanted, weights = wanted.tensor_split([n_outputs], -2)
    if n_outputs == 1:
        outputs.sub_(wanted).div_(n_rows / 2)
    else:
        torch.sub(outputs.softmax(-2), wanted, out=outputs).div_(n_rows)
    if is_weighted:
        outputs.mul_(weights)


def linear(calls: Calls, block: Block, inputs: Tensor, outputs: Tensor) -> Backward:
    def backward(grad_output: Tensor) -> Tensor:
        calls.product(inputs, grad_output.t(), block.gradient)
        # Few buffers take turns, so that they stay in the cache.
        kind = "wide" if len(block.weight) > len(grad_output) else "narrow"
        grad_input = calls.buffer(*inputs[:-1].shape, shared_as=kind)
        if grad_input.data_ptr() == grad_output.data_ptr():
            grad_input = calls.buffer(*grad_input.shape, shared_as="second gradient")
        return calls.product(block.weight, grad_output, grad_input)

    calls.product(block.values.t(), inputs, outputs)
    return backward


def feedforward(
    calls: Calls, first: Block, second: Block, inputs: Tensor, outputs: Tensor
) -> Backward:
    """Two linear layers with a ReLU between them."""
    hidden = calls.with_ones(len(first.bias), inputs.shape[1])
    back_first = linear(calls, first, inputs, hidden[:-1])
    calls.add(hidden.relu_)
    back_second = linear(calls, second, hidden, outputs)

    def backward(grad_output: Tensor) -> Tensor:
        grad = back_second(grad_output)
        calls.add(hidden.sign_)
        calls.multiply(grad, hidden[:-1], grad)
        return back_first(grad)

    return backward


def layer_norm(calls: Calls, block: Block, inputs: Tensor) -> tuple[Tensor, Backward]:
    """Normalises each column of `inputs`, which it overwrites. The result has a row of ones.

    Sums are taken as products, which is faster. `backward` takes (2, width, columns), with the
    derivative in the second half, where it also leaves its result.
    """
    width, n_columns = inputs.shape
    # Its last entry adds epsilon to the variance.
    averaging = inputs.new_full((1, width + 1), 1 / width)
    averaging[:, -1] = NORM_EPSILON
    scale, outputs = calls.buffer(1, n_columns), calls.with_ones(width, n_columns)
    calls.add(inputs.sub_, calls.product(averaging[:, :-1], inputs, scale))
    calls.multiply(inputs, inputs, outputs[:-1])
    calls.add(calls.product(averaging, outputs, scale).rsqrt_)
    calls.add(inputs.mul_, scale)
    calls.add(torch.mul, inputs, block.transposed, out=outputs[:-1])
    calls.add(outputs[:-1].add_, block.bias)

    def backward(pair: Tensor) -> Tensor:
        along, grad = pair[0], pair[1]
        calls.multiply(grad, inputs, along)
        calls.product(pair.view(2 * width, -1), outputs[-1], block.gradient.view(-1))
        # A stretch or a shift of the inputs changes nothing, so those two parts drop out.
        parts = calls.buffer(2, 1, n_columns, shared_as="parts")
        stretch, shift = calls.product(block.weight, pair, parts)
        calls.add(grad.mul_, block.transposed)
        calls.add(grad.sub_, shift, alpha=1 / width)
        calls.add(grad.addcmul_, inputs, stretch, value=-1 / width)
        calls.add(grad.mul_, scale)
        return grad

    return outputs, backward


def attention(calls: Calls, qkv: Tensor, mask: Tensor) -> tuple[Tensor, Backward]:
    """Attention within each packed row, from (3 × width, rows × slots) to (width + 1, the same).

    `mask` is (heads × rows, slots, slots), and 0 or hugely negative. Feature i belongs to the head
    i % heads, so that heads and rows make one batch with no copy.
    """
    n_rows, n_slots, _ = mask.shape

    def by_row(table: Tensor) -> Tensor:
        return table.view(-1, n_rows, n_slots).transpose(0, 1)

    query, key, value = map(by_row, qkv.chunk(3))
    scale = query.shape[1] ** -0.5
    # As (rows, keys, queries), since sums across vector registers are faster than within them.
    scores, weights = calls.buffer(*mask.shape, shared_as="scores"), calls.buffer(*mask.shape)
    calls.add(torch.add, mask, calls.product(key.mT, query, scores), alpha=scale, out=scores)
    calls.add(torch._softmax, scores, 1, False, out=weights)
    attended = calls.with_ones(len(qkv) // 3, qkv.shape[1])
    calls.product(value, weights, by_row(attended[:-1]))

    def backward(grad_output: Tensor) -> Tensor:
        grad_qkv = calls.buffer(*qkv.shape, shared_as="wide")
        grad_query, grad_key, grad_value = map(by_row, grad_qkv.chunk(3))
        calls.product(by_row(grad_output), weights.mT, grad_value)
        # A number would be made into a tensor in each call.
        calls.multiply(grad_output, qkv.new_full((), scale), grad_output)
        grad_scores = calls.product(value.mT, by_row(grad_output), scores)
        softmax = grad_scores, weights, 1, weights.dtype
        calls.add(torch._softmax_backward_data, *softmax, grad_input=grad_scores)
        calls.product(key, grad_scores, grad_query)
        calls.product(query, grad_scores.mT, grad_key)
        return grad_qkv

    return attended, backward
