"""Packs the tracks of jets into rows of equal length, several jets to a row, to avoid padding."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from redescent.data.samples import Jets, track_rows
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
    # (features + 1, rows × slots), with a last row of ones.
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
    # With an even number of rows, there are half as many shapes to keep calls or graphs for.
    return indices, first_slots, -(-end // (2 * n_slots)) * 2, n_slots


class ResidentJets:
    """One set of jets on the device. The host keeps their lengths, and so knows every shape."""

    def __init__(self, jets: Jets, device: torch.device) -> None:
        self.lengths, self.device = jets.n_tracks, device
        self.starts = np.cumsum(jets.n_tracks) - jets.n_tracks
        # With a last column of ones, which the first layer needs for its bias.
        self.tracks = torch.from_numpy(np.pad(jets.tracks, [(0, 0), (0, 1)], constant_values=1)).to(
            device
        )

    def pack(self, batches: Sequence[Rows]) -> list[Batch]:
        """Packs each batch of indices of jets. All are copied to the device at once."""
        ordered, first_slots, shapes = [], [], []
        for rows in batches:
            rows = rows[self.lengths[rows].argsort(kind="stable")]
            order, own_slots, *shape = _fill_rows(self.lengths[rows].tolist())
            ordered.append(rows[order])
            first_slots += own_slots
            shapes.append((len(rows), *shape))
        # From here on, the jets and the slots of all batches stand one after another.
        jets, first = np.concatenate(ordered), np.array(first_slots)
        n_jets, n_slots = np.array([(n, rows * slots) for n, rows, slots in shapes]).T
        jet_ends, slot_ends = np.cumsum(n_jets), np.cumsum(n_slots)
        lengths = self.lengths[jets]
        filled = track_rows(first + np.repeat(slot_ends - n_slots, n_jets), lengths)
        tracks, owners = np.zeros(slot_ends[-1], np.int64), np.repeat(n_jets, n_slots)
        tracks[filled] = track_rows(self.starts[jets], lengths)
        positions = np.arange(len(jets)) - np.repeat(jet_ends - n_jets, n_jets)
        owners[filled] = positions.repeat(lengths)
        parts = [
            part
            for n, end, m, stop in np.column_stack([n_jets, jet_ends, n_slots, slot_ends]).tolist()
            for part in (
                jets[end - n : end],
                first[end - n : end],
                tracks[stop - m : stop],
                owners[stop - m : stop],
            )
        ]
        resident = torch.from_numpy(np.concatenate(parts)).to(self.device)
        return list(
            map(Batch, resident.split_with_sizes((2 * (n_jets + n_slots)).tolist()), shapes)
        )

    def unpack(self, batch: Batch) -> tuple[PackedTracks, Tensor]:
        """The tracks of a batch, and the rows of its jets."""
        n_jets, n_rows, n_slots = batch.shape
        sizes = [n_jets, n_jets, n_rows * n_slots, n_rows * n_slots]
        jets, first_slots, indices, owners = batch.indices.split_with_sizes(sizes)
        tracks = self.tracks.index_select(0, indices).t()
        return PackedTracks(tracks, owners.view(n_rows, n_slots), first_slots), jets
