"""The transformer that finds a jet's pT, or its class, from the set of its tracks."""

from collections.abc import Hashable, Sequence

import torch
from torch import Tensor, nn

from redescent.tasks.hep.networks.calls import Calls, KeptCalls
from redescent.tasks.hep.networks.layers import (
    Backward,
    attention,
    feedforward,
    layer_norm,
    linear,
    to_loss_gradient,
)
from redescent.tasks.hep.networks.parameters import Block, Parameters
from redescent.tasks.hep.packing import PackedTracks
from redescent.tasks.hep.settings import Learning

BLOCKS_PER_LAYER = 6
# Taken from a score, it leaves no attention at all.
HUGE = 1e30


def initial_layers(
    settings: Learning, n_features: int, n_outputs: int
) -> list[nn.Linear | nn.LayerNorm]:
    """The embedding, the encoder layers and the head, drawn as torch.nn draws them.

    Checkpoints hold all weights as one vector in this order, so the order must not change.
    """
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
    return [*layers, nn.Linear(width, width), nn.Linear(width, n_outputs)]


def _encode(
    calls: Calls, blocks: Sequence[Block], tokens: Tensor, mask: Tensor
) -> tuple[Tensor, Backward]:
    """`nn.TransformerEncoderLayer` without dropout. `tokens` is (width + 1, rows × slots).

    `backward` takes and gives the pair of buffers that a layer norm needs.
    """
    project, mix, attention_norm, widen, narrow, feedforward_norm = blocks
    width, n_tokens = tokens[:-1].shape
    qkv, mixed, fed = (calls.buffer(n * width, n_tokens) for n in (3, 1, 1))
    back_project = linear(calls, project, tokens, qkv)
    attended, back_attention = attention(calls, qkv, mask)
    back_mix = linear(calls, mix, attended, mixed)
    calls.increase(mixed, tokens[:-1])
    middle, back_attention_norm = layer_norm(calls, attention_norm, mixed)
    back_feedforward = feedforward(calls, widen, narrow, middle, fed)
    calls.increase(fed, middle[:-1])
    encoded, back_feedforward_norm = layer_norm(calls, feedforward_norm, fed)

    def backward(pair: Tensor) -> Tensor:
        grad = back_feedforward_norm(pair)
        calls.increase(grad, back_feedforward(grad))
        grad = back_attention_norm(pair)
        calls.increase(grad, back_project(back_attention(back_mix(grad))))
        return pair

    return encoded, backward


def _pool(
    calls: Calls, tokens: Tensor, packed: PackedTracks, same: Tensor, mean: bool
) -> tuple[Tensor, Backward]:
    """The sum or mean over each jet's tracks, as (width + 1, jets).

    A product gives each slot the sum of its jet. A scatter would add in no fixed order on a GPU.
    """
    (width, n_tokens), n_jets = tokens[:-1].shape, len(packed.first_slots)
    totals, pooled = calls.buffer(width + 1, n_tokens), calls.buffer(width + 1, n_jets)
    rows, out = (t.view(width + 1, *same.shape[:2]).transpose(0, 1) for t in (tokens, totals))
    calls.product(rows, same, out)
    calls.add(torch.gather, totals, 1, packed.first_slots.expand(width + 1, -1), out=pooled)
    # The row of ones has become the number of tracks.
    divisor = calls.buffer(n_jets)
    if mean:
        calls.add(divisor.copy_, pooled[-1])
        calls.add(pooled.div_, divisor)
    calls.add(pooled[-1].fill_, 1)

    def backward(grad_output: Tensor) -> Tensor:
        # Padding belongs to a further jet, whose derivative stays 0.
        padded = grad_output.new_zeros(width, n_jets + 1)
        pair = calls.buffer(2, width, n_tokens)
        if mean:
            calls.add(grad_output.div_, divisor)
        calls.add(padded[:, :-1].copy_, grad_output)
        calls.add(torch.gather, padded, 1, packed.owners.view(1, -1).expand(width, -1), out=pair[1])
        return pair

    return pooled, backward


class _Pass:
    """The calls for batches of one shape. With `answers`, they also take the way back."""

    def __init__(
        self, network: "Transformer", calls: Calls, packed: PackedTracks, answers: Tensor | None
    ) -> None:
        (n_rows, n_slots), n_tokens = packed.owners.shape, packed.owners.numel()
        owners, same = calls.buffer(n_rows, n_slots), calls.buffer(n_rows, n_slots, n_slots)
        mask = calls.buffer(network.heads, *same.shape)
        calls.add(owners.copy_, packed.owners)
        calls.add(torch.eq, owners[:, None], owners[..., None], out=same)
        lowest = same.new_full((), -HUGE)
        calls.add(torch.add, lowest, same.expand_as(mask), alpha=HUGE, out=mask)

        tokens = calls.with_ones(len(network.embedding.bias), n_tokens)
        linear(calls, network.embedding, packed.tracks, tokens[:-1])
        tape = []
        for blocks in network.layers:
            tokens, backward = _encode(calls, blocks, tokens, mask.flatten(0, 1))
            # A backward step holds on to the buffers of its layer.
            tape += [backward] if answers is not None else []
        pooled, back_pool = _pool(calls, tokens, packed, same, network.pools_by_mean)
        self.outputs = calls.buffer(len(network.output.bias), pooled.shape[1])
        back_head = feedforward(calls, network.hidden, network.output, pooled, self.outputs)
        if answers is not None:
            calls.add(to_loss_gradient, self.outputs, answers)
            pair = back_pool(back_head(self.outputs))
            for backward in reversed(tape):
                pair = backward(pair)
            calls.product(packed.tracks, pair[1].t(), network.embedding.gradient)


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
        # For each shape of a batch: the buffers that it is copied to, and the calls that read them.
        self._steps: dict[Hashable, tuple[list[Tensor], KeptCalls]] = {}
        self._memory: dict[Hashable, Tensor] = {}

    def forward(self, packed: PackedTracks) -> Tensor:
        """The logits or the prediction, as (outputs, jets)."""
        return _Pass(self, Calls(self.parameters.values), packed, None).outputs

    def backpropagate(self, packed: PackedTracks, answers: Tensor) -> None:
        given, shape = (*packed, answers), (packed.owners.shape, len(answers))
        if shape not in self._steps:
            held, calls = (
                [*map(torch.clone, given)],
                KeptCalls(self.parameters.values, self._memory),
            )
            _Pass(self, calls, PackedTracks(*held[:-1]), held[-1])
            self._steps[shape] = held, calls
        held, calls = self._steps[shape]
        for buffer, tensor in zip(held, given, strict=True):
            buffer.copy_(tensor)
        calls.run()

    def as_module(self) -> nn.Module:
        return PaddedTransformer(self)


class PaddedTransformer(nn.Module):
    """A trained transformer in plain torch.nn, for tracks that are not packed.

    It takes (jets, slots, features) with a mask of (jets, slots), and gives (jets, outputs).
    """

    def __init__(self, trained: Transformer) -> None:
        super().__init__()
        self.embedding, self.pools_by_mean = trained.embedding.as_linear(), trained.pools_by_mean
        self.encoder = nn.ModuleList(_as_module(blocks, trained.heads) for blocks in trained.layers)
        self.head = nn.Sequential(trained.hidden.as_linear(), nn.ReLU(), trained.output.as_linear())

    def forward(self, tracks: Tensor, mask: Tensor) -> Tensor:
        tokens = self.embedding(tracks)
        for layer in self.encoder:
            tokens = layer(tokens, src_key_padding_mask=~mask)
        pooled = torch.where(mask[..., None], tokens, 0).sum(1)
        outputs: Tensor = self.head(pooled / mask.sum(1, True) if self.pools_by_mean else pooled)
        return outputs


def _as_module(blocks: Sequence[Block], heads: int) -> nn.Module:
    project, mix, *others = blocks
    width, hidden = others[1].weight.shape
    # torch.nn gives each head adjacent features, and we give it every `heads`-th.
    by_head = torch.arange(width).view(-1, heads).T.flatten()
    rows = torch.cat([by_head + part * width for part in range(3)])
    state = {
        "self_attn.in_proj_weight": project.transposed[rows],
        "self_attn.in_proj_bias": project.bias[rows, 0],
        "self_attn.out_proj.weight": mix.transposed[:, by_head],
        "self_attn.out_proj.bias": mix.bias[:, 0],
    }
    for name, block in zip(("norm1", "linear1", "linear2", "norm2"), others, strict=True):
        weight = block.weight[0] if "norm" in name else block.transposed
        state |= {f"{name}.weight": weight, f"{name}.bias": block.bias[:, 0]}
    layer = nn.TransformerEncoderLayer(width, heads, hidden, dropout=0, batch_first=True)
    layer.load_state_dict(state)
    return layer
