"""The transformer that finds a jet's pT from the set of its tracks."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from redescent.data.shards import Rows
from redescent.settings import Regression


@dataclass(frozen=True)
class Packing:
    """Where the packed tracks of a batch stand in a grid of jets by slots.

    Most slots are empty, so only attention and pooling work on the grid.
    """

    occupied: Tensor
    slots: Tensor

    @classmethod
    def of(cls, n_tracks: Rows, device: torch.device) -> "Packing":
        occupied = np.arange(n_tracks.max()) < n_tracks[:, None]
        return cls(*(torch.from_numpy(a).to(device) for a in (occupied, np.flatnonzero(occupied))))

    def spread(self, tokens: Tensor) -> Tensor:
        grid = tokens.new_zeros(self.occupied.numel(), tokens.shape[1])
        return grid.index_copy_(0, self.slots, tokens).view(*self.occupied.shape, -1)

    def pack(self, grid: Tensor) -> Tensor:
        return grid.reshape(self.occupied.numel(), -1).index_select(0, self.slots)


class EncoderLayer(nn.Module):
    """`nn.TransformerEncoderLayer` without dropout, on packed tracks."""

    def __init__(self, settings: Regression) -> None:
        super().__init__()
        width, hidden = settings.width, settings.feedforward_ratio * settings.width
        self.heads = settings.heads
        self.qkv = nn.Linear(width, 3 * width)
        self.mix = nn.Linear(width, width)
        self.feedforward = nn.Sequential(
            nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, width)
        )
        self.attention_norm = nn.LayerNorm(width)
        self.feedforward_norm = nn.LayerNorm(width)
        nn.init.xavier_uniform_(self.qkv.weight)
        nn.init.zeros_(self.qkv.bias)
        nn.init.zeros_(self.mix.bias)

    def forward(self, tokens: Tensor, packing: Packing) -> Tensor:
        grid = packing.spread(self.qkv(tokens)).view(*packing.occupied.shape, 3, self.heads, -1)
        query, key, value = grid.permute(2, 0, 3, 1, 4)
        attended = scaled_dot_product_attention(query, key, value, packing.occupied[:, None, None])
        tokens = self.attention_norm(tokens + self.mix(packing.pack(attended.transpose(1, 2))))
        encoded: Tensor = self.feedforward_norm(tokens + self.feedforward(tokens))
        return encoded


class Transformer(nn.Module):
    def __init__(self, settings: Regression, n_features: int) -> None:
        super().__init__()
        width = settings.width
        self.pooling = settings.pooling
        self.embedding = nn.Linear(n_features, width)
        self.layers = nn.ModuleList(EncoderLayer(settings) for _ in range(settings.depth))
        self.head = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1))

    def forward(self, tracks: Tensor, packing: Packing) -> Tensor:
        tokens = self.embedding(tracks)
        for layer in self.layers:
            tokens = layer(tokens, packing)
        pooled = packing.spread(tokens).sum(dim=1)
        if self.pooling == "mean":
            pooled = pooled / packing.occupied.sum(dim=1, keepdim=True)
        prediction: Tensor = self.head(pooled)
        return prediction.squeeze(1)
