"""Packs jets into trays of equal length, several to a tray, so that nearly no slot is padding."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from redescent.data.samples import Jets
from redescent.data.shards import Rows

# On rows shorter than a vector register, softmax is ten times slower.
MIN_SLOTS = 16


@dataclass(frozen=True)
class Packing:
    """A batch of jets, in the order in which they lie in the trays."""

    rows: Tensor
    first_slots: Tensor
    n_trays: int
    n_slots: int


def _fill_trays(lengths: list[int]) -> tuple[list[int], list[int], int, int]:
    """The longest jet that fits goes next. Takes rising lengths, and returns places among them."""
    n_slots, waiting = max(lengths[-1], MIN_SLOTS), list(range(len(lengths)))
    places, first_slots = [], []
    end = free = 0
    while lengths:
        if free < lengths[0]:
            end, free = end + n_slots, n_slots
        longest = bisect_right(lengths, free) - 1
        places.append(waiting.pop(longest))
        first_slots.append(end - free)
        free -= lengths.pop(longest)
    return places, first_slots, end // n_slots, n_slots


class ResidentJets:
    """One set of jets on the device. The host keeps their lengths, and so knows every shape."""

    def __init__(self, jets: Jets, device: torch.device) -> None:
        self.lengths, self.device = jets.n_tracks, device
        starts = np.cumsum(jets.n_tracks) - jets.n_tracks
        self.tracks, self.target, self.n_tracks, self.starts = (
            torch.from_numpy(array).to(device)
            for array in (jets.tracks, jets.target, jets.n_tracks, starts)
        )

    def pack(self, batches: Sequence[Rows]) -> list[Packing]:
        """All of these batches, with one copy to the device."""
        layouts, shapes = [], []
        for rows in batches:
            rows = rows[np.argsort(self.lengths[rows], kind="stable")]
            places, first_slots, *shape = _fill_trays(self.lengths[rows].tolist())
            layouts.append([rows[places], np.array(first_slots)])
            shapes.append(shape)
        resident = torch.from_numpy(np.concatenate(layouts, axis=1)).to(self.device)
        parts = resident.split_with_sizes([len(rows) for rows in batches], dim=1)
        return [
            Packing(part[0], part[1], *shape) for part, shape in zip(parts, shapes, strict=True)
        ]

    def trays(self, packing: Packing) -> tuple[Tensor, Tensor]:
        """The track in each slot, and its jet's place in the batch. Padding is one jet more."""
        rows, first_slots = packing.rows, packing.first_slots
        slots = torch.arange(packing.n_trays * packing.n_slots, device=self.device)
        owners = torch.bucketize(slots, first_slots[1:], right=True)
        jets = rows.index_select(0, owners)
        offsets = slots.sub_(first_slots.index_select(0, owners))
        empty = offsets >= self.n_tracks.index_select(0, jets)
        tracks = offsets.add_(self.starts.index_select(0, jets)).masked_fill_(empty, 0)
        owners.masked_fill_(empty, rows.shape[0])
        return self.tracks.index_select(0, tracks).t(), owners.view(packing.n_trays, -1)
