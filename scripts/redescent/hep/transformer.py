"""The transformer that finds a jet's pT from the set of its tracks."""

from collections.abc import Sequence
from math import inf

import torch
from torch import Tensor, nn

from redescent.hep.layers import (
    Backward,
    Block,
    Parameters,
    attention,
    feedforward,
    layer_norm,
    linear,
)
from redescent.settings import Regression

BLOCKS_PER_LAYER = 6


def initial_layers(settings: Regression, n_features: int) -> list[nn.Linear | nn.LayerNorm]:
    """The embedding, the encoder layers and the head, drawn as torch.nn draws them."""
    assert settings.depth
    assert settings.feedforward_ratio
    width, hidden = settings.width, settings.feedforward_ratio * settings.width
    layers: list[nn.Linear | nn.LayerNorm] = [nn.Linear(n_features, width)]
    for _ in range(settings.depth):
        qkv, mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        layers += [qkv, mix, nn.LayerNorm(width)]
        layers += [nn.Linear(width, hidden), nn.Linear(hidden, width), nn.LayerNorm(width)]
        nn.init.xavier_uniform_(qkv.weight)
        nn.init.zeros_(qkv.bias)
        nn.init.zeros_(mix.bias)
    return [*layers, nn.Linear(width, width), nn.Linear(width, 1)]


def encode(blocks: Sequence[Block], tokens: Tensor, mask: Tensor) -> tuple[Tensor, Backward]:
    """`nn.TransformerEncoderLayer` without dropout."""
    project, mix, attention_norm, widen, narrow, feedforward_norm = blocks
    qkv, back_project = linear(project, tokens)
    attended, back_attention = attention(qkv, mask)
    mixed, back_mix = linear(mix, attended)
    middle, back_attention_norm = layer_norm(attention_norm, mixed.add_(tokens))
    fed, back_feedforward = feedforward(widen, narrow, middle)
    encoded, back_feedforward_norm = layer_norm(feedforward_norm, fed.add_(middle))

    def backward(error: Tensor) -> Tensor:
        error = back_feedforward_norm(error)
        error = back_attention_norm(back_feedforward(error).add_(error))
        return back_project(back_attention(back_mix(error))).add_(error)

    return encoded, backward


def own_jet_only(owners: Tensor) -> Tensor:
    """For each two slots of a tray, 0 if they hold the same jet, and else -inf."""
    nearness = (owners[:, None] - owners[..., None]).abs_().neg_()
    return nn.functional.threshold(nearness, -0.5, -inf, inplace=True)


def pool(tokens: Tensor, owners: Tensor, n_jets: int, mean: bool) -> tuple[Tensor, Backward]:
    """The sum or mean over each jet's tracks. Padding lands in a last column, which is dropped."""
    owners = owners.view(1, -1).expand_as(tokens)
    totals = tokens.new_zeros(tokens.shape[0], n_jets + 1).scatter_add_(1, owners, tokens)
    divisor: Tensor | int = 1
    if mean:
        ones = torch.ones_like(tokens[0])
        divisor = tokens.new_zeros(n_jets + 1).scatter_add_(0, owners[0], ones)[:-1]

    def backward(error: Tensor) -> Tensor:
        return nn.functional.pad(error / divisor, (0, 1)).gather(1, owners)

    return totals[:, :-1] / divisor, backward


class Transformer:
    """Takes tracks as `ResidentJets.trays` gives them."""

    def __init__(
        self,
        settings: Regression,
        initial: Sequence[nn.Linear | nn.LayerNorm],
        device: torch.device,
    ) -> None:
        assert settings.heads
        self.heads, self.averages = settings.heads, settings.pooling == "mean"
        self.parameters = Parameters(initial, device)
        self.embedding, *encoder, self.hidden, self.output = self.parameters.blocks
        self.layers = [
            encoder[i : i + BLOCKS_PER_LAYER] for i in range(0, len(encoder), BLOCKS_PER_LAYER)
        ]

    def forward(
        self, tracks: Tensor, owners: Tensor, n_jets: int, tape: list[Backward] | None = None
    ) -> Tensor:
        """The prediction for each jet. The steps back are added to `tape`, if there is one."""

        def taped(outputs: Tensor, backward: Backward) -> Tensor:
            if tape is not None:
                tape.append(backward)
            return outputs

        mask = own_jet_only(owners.to(tracks.dtype).repeat(self.heads, 1))
        tokens = taped(*linear(self.embedding, tracks))
        for blocks in self.layers:
            tokens = taped(*encode(blocks, tokens, mask))
        pooled = taped(*pool(tokens, owners, n_jets, self.averages))
        return taped(*feedforward(self.hidden, self.output, pooled))[0]

    def backpropagate(self, tracks: Tensor, owners: Tensor, target: Tensor) -> None:
        """Write the gradient of the mean squared error."""
        tape: list[Backward] = []
        n_jets = target.shape[0]
        error = self.forward(tracks, owners, n_jets, tape).sub_(target).mul_(2 / n_jets)[None]
        while tape:
            error = tape.pop()(error)
