"""Packs the tracks of jets into rows of equal length, several jets to a row, to avoid padding."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from redescent.data.samples import Jets
from redescent.data.shards import Rows

# A row is a whole number of vector registers, or softmax would be several times slower.
SLOTS_PER_REGISTER = 16


class Batch(NamedTuple):
    """All that differs between steps. Batches of the same `shape` can share a CUDA graph."""

    # For events, their rows. For jets, these four joined: their rows in the order of the packing,
    # their first slots, the track in each slot, and the position of the jet in each slot.
    indices: Tensor
    # For jets: their number, and the numbers of packed rows and of slots in each.
    shape: tuple[int, ...] = ()


class PackedTracks(NamedTuple):
    # (features, rows × slots)
    tracks: Tensor
    # (rows, slots): the position in the packing of each slot's jet. Padding has that of no jet.
    owners: Tensor
    # (jets,)
    first_slots: Tensor


def _fill_rows(lengths: list[int]) -> tuple[list[int], list[int], int, int]:
    """Packs jets, given their lengths in ascending order. The longest that fits goes next.

    Returns their indices in packed order, their first slots, and the numbers of rows and slots.
    """
    n_slots = -(-lengths[-1] // SLOTS_PER_REGISTER) * SLOTS_PER_REGISTER
    waiting = list(range(len(lengths)))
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
        self.starts = np.cumsum(jets.n_tracks) - jets.n_tracks
        self.tracks = torch.from_numpy(jets.tracks).to(device)

    def _layout(self, jets: Rows) -> tuple[list[Rows], tuple[int, ...]]:
        jets = jets[self.lengths[jets].argsort(kind="stable")]
        order, first, n_rows, n_slots = _fill_rows(self.lengths[jets].tolist())
        jets, edges = jets[order], np.array([*first, n_rows * n_slots])
        # A jet owns the padding after it at first, and then gives it up.
        spans, slots = edges[1:] - edges[:-1], np.arange(edges[-1])
        owners = slots[: len(jets)].repeat(spans)
        tracks = (self.starts[jets] - edges[:-1])[owners] + slots
        is_padding = slots >= (edges[:-1] + self.lengths[jets])[owners]
        tracks[is_padding], owners[is_padding] = 0, len(jets)
        return [jets, edges[:-1], tracks, owners], (len(jets), n_rows, n_slots)

    def pack(self, batches: Sequence[Rows]) -> list[Batch]:
        """Packs each batch of indices of jets. All are copied to the device at once."""
        layouts, shapes = zip(*map(self._layout, batches), strict=True)
        resident = torch.from_numpy(np.concatenate([*chain(*layouts)])).to(self.device)
        parts = resident.split_with_sizes([sum(map(len, layout)) for layout in layouts])
        return list(map(Batch, parts, shapes))

    def unpack(self, batch: Batch) -> tuple[PackedTracks, Tensor]:
        """The tracks of a batch, and the rows of its jets."""
        n_jets, n_rows, n_slots = batch.shape
        sizes = [n_jets, n_jets, n_rows * n_slots, n_rows * n_slots]
        jets, first_slots, indices, owners = batch.indices.split_with_sizes(sizes)
        tracks = self.tracks.index_select(0, indices).t()
        return PackedTracks(tracks, owners.view(n_rows, n_slots), first_slots), jets
