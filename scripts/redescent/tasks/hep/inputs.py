"""What a network is given: the events of a flat table, or jets. Both stay on the device."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
import torch
from torch import Tensor

from redescent.data.samples import Floats, Jets
from redescent.data.shards import Rows
from redescent.tasks.hep.packing import Batch, PackedTracks, ResidentJets


class EventInputs:
    """A batch has the indices of its events, and the network gets (events, features)."""

    def __init__(self, features: Sequence[Floats], device: torch.device) -> None:
        self.device = device
        self.features = [torch.from_numpy(part).to(device) for part in features]

    def batches(self, split: int, rows: Rows, sizes: list[int]) -> Sequence[Batch]:
        return [*map(Batch, torch.from_numpy(rows).to(self.device).split_with_sizes(sizes))]

    def select(self, split: int, batch: Batch) -> tuple[Tensor, Tensor]:
        return self.features[split].index_select(0, batch.indices), batch.indices

    def in_order(self, outputs: Tensor, rows: Tensor) -> Tensor:
        return outputs


class JetInputs:
    """A batch is a plan for packing its jets, and the network gets their packed tracks."""

    def __init__(self, splits: Sequence[Jets], device: torch.device) -> None:
        self.jets = [ResidentJets(jets, device) for jets in splits]

    def batches(self, split: int, rows: Rows, sizes: list[int]) -> Sequence[Batch]:
        bounds = pairwise(accumulate(sizes, initial=0))
        return self.jets[split].pack([rows[start:stop] for start, stop in bounds])

    def select(self, split: int, batch: Batch) -> tuple[PackedTracks, Tensor]:
        return self.jets[split].unpack(batch)

    def in_order(self, outputs: Tensor, rows: Tensor) -> Tensor:
        return outputs[:, rows.argsort()]


class PaddedJetInputs:
    """For a user's network, which gets (jets, slots, features) and a mask of (jets, slots).

    A batch has as many slots as its longest jet has tracks. The empty ones hold 0.
    """

    def __init__(self, splits: Sequence[Jets], device: torch.device) -> None:
        self.jets, self.device = [ResidentJets(jets, device) for jets in splits], device
        bounds = (np.stack([jets.starts, jets.lengths]) for jets in self.jets)
        self.bounds = [torch.from_numpy(pair).to(device) for pair in bounds]

    def batches(self, split: int, rows: Rows, sizes: list[int]) -> Sequence[Batch]:
        longest = np.maximum.reduceat(self.jets[split].lengths[rows], np.cumsum(sizes) - sizes)
        parts = torch.from_numpy(rows).to(self.device).split_with_sizes(sizes)
        return [Batch(part, (n,)) for part, n in zip(parts, longest.tolist(), strict=True)]

    def select(self, split: int, batch: Batch) -> tuple[tuple[Tensor, Tensor], Tensor]:
        starts, lengths = self.bounds[split][:, batch.indices, None]
        slots = torch.arange(*batch.shape, device=self.device)
        mask = slots < lengths
        tracks = self.jets[split].tracks[(starts + slots) * mask, :-1]
        return (tracks.mul_(mask[..., None]), mask), batch.indices

    def in_order(self, outputs: Tensor, rows: Tensor) -> Tensor:
        return outputs
