"""Packs the tracks of jets into rows of equal length, several jets to a row, to avoid padding."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from redescent.data.samples import Jets
from redescent.data.shards import Rows

# On rows shorter than a vector register, softmax is ten times slower.
MIN_SLOTS = 16


@dataclass(frozen=True)
class Packing:
    """Where the jets of a batch lie in `n_rows` packed rows of `n_slots` slots each."""

    # Both are (jets,), in the order of the packing: the index of each jet, and its first slot.
    jets: Tensor
    first_slots: Tensor
    n_rows: int
    n_slots: int


class PackedTracks(NamedTuple):
    # (features, rows × slots)
    tracks: Tensor
    # (rows, slots): the position in the packing of each slot's jet, or `n_jets` for padding.
    owners: Tensor
    n_jets: int


def _fill_rows(lengths: list[int]) -> tuple[list[int], list[int], int, int]:
    """Packs jets, given their lengths in ascending order. The longest that fits goes next.

    Returns their indices in packed order, their first slots, and the numbers of rows and slots.
    """
    n_slots, waiting = max(lengths[-1], MIN_SLOTS), list(range(len(lengths)))
    indices, first_slots = [], []
    end = free = 0
    while lengths:
        if free < lengths[0]:
            end, free = end + n_slots, n_slots
        longest = bisect_right(lengths, free) - 1
        indices.append(waiting.pop(longest))
        first_slots.append(end - free)
        free -= lengths.pop(longest)
    return indices, first_slots, end // n_slots, n_slots


class ResidentJets:
    """One set of jets on the device. The host keeps their lengths, and so knows every shape."""

    def __init__(self, jets: Jets, device: torch.device) -> None:
        self.lengths, self.device = jets.n_tracks, device
        starts = np.cumsum(jets.n_tracks) - jets.n_tracks
        self.tracks, self.n_tracks, self.starts = (
            torch.from_numpy(array).to(device) for array in (jets.tracks, jets.n_tracks, starts)
        )

    def pack(self, batches: Sequence[Rows]) -> list[Packing]:
        """A packing for each batch of indices of jets. All are copied to the device at once."""
        layouts, shapes = [], []
        for jets in batches:
            jets = jets[np.argsort(self.lengths[jets], kind="stable")]
            indices, first_slots, *shape = _fill_rows(self.lengths[jets].tolist())
            layouts.append([jets[indices], np.array(first_slots)])
            shapes.append(shape)
        resident = torch.from_numpy(np.concatenate(layouts, axis=1)).to(self.device)
        parts = resident.split_with_sizes([len(jets) for jets in batches], dim=1)
        return [
            Packing(part[0], part[1], *shape) for part, shape in zip(parts, shapes, strict=True)
        ]

    def packed_tracks(self, packing: Packing) -> PackedTracks:
        first_slots, n_jets = packing.first_slots, packing.jets.shape[0]
        slots = torch.arange(packing.n_rows * packing.n_slots, device=self.device)
        owners = torch.bucketize(slots, first_slots[1:], right=True)
        jets = packing.jets.index_select(0, owners)
        offsets = slots.sub_(first_slots.index_select(0, owners))
        empty = offsets >= self.n_tracks.index_select(0, jets)
        indices = offsets.add_(self.starts.index_select(0, jets)).masked_fill_(empty, 0)
        owners.masked_fill_(empty, n_jets)
        tracks = self.tracks.index_select(0, indices).t()
        return PackedTracks(tracks, owners.view(packing.n_rows, -1), n_jets)
