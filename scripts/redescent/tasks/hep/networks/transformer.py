"""The transformer that finds a jet's pT from the set of its tracks."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from redescent.tasks.hep.networks.layers import (
    Backward,
    Block,
    Parameters,
    attention,
    feedforward,
    layer_norm,
    linear,
)
from redescent.tasks.hep.networks.products import product
from redescent.tasks.hep.packing import PackedTracks

BLOCKS_PER_LAYER = 6
# Taken from a score, it leaves no attention at all.
HUGE = 1e30


def initial_layers(
    n_features: int, width: int, depth: int, feedforward_ratio: int
) -> list[nn.Linear | nn.LayerNorm]:
    """The embedding, the encoder layers and the head, drawn as torch.nn draws them.

    Checkpoints hold all weights as one vector in this order, so the order must not change.
    """
    hidden = feedforward_ratio * width
    layers: list[nn.Linear | nn.LayerNorm] = [nn.Linear(n_features, width)]
    for _ in range(depth):
        qkv, mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        layers += [qkv, mix, nn.LayerNorm(width)]
        layers += [nn.Linear(width, hidden), nn.Linear(hidden, width), nn.LayerNorm(width)]
        nn.init.xavier_uniform_(qkv.weight)
        nn.init.zeros_(qkv.bias)
        nn.init.zeros_(mix.bias)
    return [*layers, nn.Linear(width, width), nn.Linear(width, 1)]


def encode(blocks: Sequence[Block], tokens: Tensor, mask: Tensor) -> tuple[Tensor, Backward]:
    """`nn.TransformerEncoderLayer` without dropout. `tokens` is (width, rows × slots)."""
    project, mix, attention_norm, widen, narrow, feedforward_norm = blocks
    qkv, back_project = linear(project, tokens)
    attended, back_attention = attention(qkv, mask)
    mixed, back_mix = linear(mix, attended)
    middle, back_attention_norm = layer_norm(attention_norm, mixed.add_(tokens))
    fed, back_feedforward = feedforward(widen, narrow, middle)
    encoded, back_feedforward_norm = layer_norm(feedforward_norm, fed.add_(middle))

    def backward(grad_output: Tensor) -> Tensor:
        grad_output = back_feedforward_norm(grad_output)
        grad_output = back_attention_norm(back_feedforward(grad_output).add_(grad_output))
        return back_project(back_attention(back_mix(grad_output))).add_(grad_output)

    return encoded, backward


def same_jet(owners: Tensor, like: Tensor) -> Tensor:
    """(rows, slots, slots): 1 where two slots hold the same jet, and else 0."""
    owners = owners.to(like.dtype)
    return torch.eq(
        owners[:, None], owners[..., None], out=like.new_empty(*owners.shape, owners.shape[1])
    )


def pool(tokens: Tensor, packed: PackedTracks, same: Tensor, mean: bool) -> tuple[Tensor, Backward]:
    """The sum or mean over each jet's tracks, as (width, jets).

    A product gives each slot the sum of its jet. A scatter would add in no fixed order on a GPU.
    """
    width, first_slots = len(tokens), packed.first_slots
    totals = torch.empty_like(tokens)
    rows, out = (table.view(width, *same.shape[:2]).transpose(0, 1) for table in (tokens, totals))
    product(rows, same, out)
    divisor = same.sum(1).view(-1)[first_slots] if mean else 1

    def backward(grad_output: Tensor) -> Tensor:
        owners = packed.owners.view(1, -1).expand(width, -1)
        return nn.functional.pad(grad_output / divisor, (0, 1)).gather(1, owners)

    return totals.gather(1, first_slots.expand(width, -1)).div_(divisor), backward


class Transformer:
    def __init__(
        self,
        initial: Sequence[nn.Linear | nn.LayerNorm],
        heads: int,
        pools_by_mean: bool,
        device: torch.device,
    ) -> None:
        self.heads, self.pools_by_mean = heads, pools_by_mean
        self.parameters = Parameters.of(initial, device)
        self.embedding, *encoder, self.hidden, self.output = self.parameters.blocks
        self.layers = [
            encoder[i : i + BLOCKS_PER_LAYER] for i in range(0, len(encoder), BLOCKS_PER_LAYER)
        ]

    def forward(self, packed: PackedTracks, tape: list[Backward] | None = None) -> Tensor:
        """The predictions, as (1, jets). Each layer's backward step is appended to `tape`."""

        def taped(outputs: Tensor, backward: Backward) -> Tensor:
            if tape is not None:
                tape.append(backward)
            return outputs

        same = same_jet(packed.owners, packed.tracks)
        mask = (same - 1).mul_(HUGE)
        mask = mask.repeat(self.heads, 1, 1) if self.heads > 1 else mask
        tokens = taped(*linear(self.embedding, packed.tracks))
        for blocks in self.layers:
            tokens = taped(*encode(blocks, tokens, mask))
        pooled = taped(*pool(tokens, packed, same, self.pools_by_mean))
        return taped(*feedforward(self.hidden, self.output, pooled))

    def backpropagate(self, packed: PackedTracks, target: Tensor) -> None:
        """Write the gradient of the mean squared error. `target` is (jets, 1)."""
        tape: list[Backward] = []
        grad_output = self.forward(packed, tape).sub_(target.t()).mul_(2 / len(target))
        while tape:
            grad_output = tape.pop()(grad_output)
