"""Streams jets and their tracks out of files in the JetSet layout."""

from collections.abc import Iterator
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from redescent.data.datasets import JetSelection
from redescent.data.formats.hdf5_rows import field_types, read_rows
from redescent.data.sources import Location, Source
from redescent.errors import InputError, suggest

BLOCK_JETS = 10_000
FEWEST_TO_JUDGE = 100


def _check_layout(file: h5py.File, path: Location, source: Source) -> None:
    selection = source.selection
    assert isinstance(selection, JetSelection)
    for name, n_axes in (("jets", 1), ("tracks", 2)):
        table = file.get(name)
        if not isinstance(table, h5py.Dataset) or not field_types(table) or table.ndim != n_axes:
            raise InputError(
                f"{source.setting}.files: '{path}' has no compound data set {name!r} of rank "
                f"{n_axes}. Give a file in the JetSet layout."
            )
    if len(file["jets"]) != len(file["tracks"]):
        raise InputError(
            f"{source.setting}.files: '{path}' has {len(file['jets']):,} jets but tracks for "
            f"{len(file['tracks']):,}. Replace the file."
        )
    for key, name, fields in (
        ("target", "jets", [selection.target]),
        ("features", "tracks", selection.features),
        ("files", "jets", ["eventNumber"]),
        ("files", "tracks", ["valid", "pt"]),
    ):
        present = field_types(file[name])
        for field in fields:
            if field not in present:
                raise InputError(
                    f"{source.setting}.{key}: the {name} of '{path}' have no field {field!r}. "
                    f"{suggest(field, present)}"
                )
            kind = read_rows(file[name], 0, 1, [field]).dtype[field]
            if kind.kind not in "biuf":
                raise InputError(
                    f"{source.setting}.{key}: the field {field!r} of the {name} of '{path}' holds "
                    f"{kind}, which is not one number."
                )


def _refuse_other_padding(
    source: Source, path: Location, notes: dict[str, Any], n_jets: int
) -> None:
    """A few odd jets are left out. If most are odd, the file does not mean what we assume."""
    causes = {
        "jets_without_tracks": "have no track that is marked `valid`",
        "jets_without_target": "have no positive target",
        "jets_with_broken_tracks": "have a `valid` track with NaN or with no positive `pt`, as if "
        "their padding were marked valid",
    }
    for reason, cause in causes.items():
        if n_jets >= FEWEST_TO_JUDGE and notes[reason] > n_jets / 2:
            raise InputError(
                f"{source.setting}.files: {notes[reason]:,} of the first {n_jets:,} jets of "
                f"'{path}' {cause}. Check its layout with `redescent inspect`, and the `features`."
            )


class _Overflow(Exception):
    """A pT is infinite. Leaving such jets out would be a cut on what is to be learned."""

    def __init__(self, jet: int, field: str) -> None:
        self.jet, self.field = jet, field


def _select(
    jets: NDArray[np.void], slots: NDArray[np.void], selection: JetSelection, notes: dict[str, Any]
) -> dict[str, NDArray[Any]]:
    """The usable jets of a block. `jets` is (jets,), and `slots` is (jets, slots for tracks)."""
    occupied = np.flatnonzero(slots["valid"])
    valid, owner = slots.take(occupied), occupied // slots.shape[1]

    def per_jet(values: NDArray[Any] | None) -> NDArray[Any]:
        return np.bincount(owner, values, minlength=len(jets))

    # Converted first, as sums of float16 overflow.
    pt = valid["pt"].astype(np.float32)
    if (overflowed := np.isposinf(jets[selection.target])).any():
        raise _Overflow(int(overflowed.argmax()), f"its {selection.target!r}")
    if (overflowed := np.isposinf(pt)).any():
        raise _Overflow(int(owner[overflowed.argmax()]), "the 'pt' of a track")
    with np.errstate(divide="ignore", invalid="ignore"):
        columns = [np.log(pt) if name == "pt" else valid[name] for name in selection.features]
        target = np.log(jets[selection.target].astype(np.float32))
    tracks = np.stack(columns, dtype=np.float32)
    n_tracks = per_jet(None)

    keep = np.ones(len(jets), dtype=bool)
    for reason, unusable in {
        "jets_without_tracks": n_tracks == 0,
        "jets_without_target": ~np.isfinite(target),
        "jets_with_broken_tracks": per_jet(~np.isfinite(tracks).all(axis=0) | ~(pt > 0)) > 0,
    }.items():
        notes[reason] = int((keep & unusable).sum())
        keep &= ~unusable
    return {
        "tracks": tracks.compress(keep[owner], axis=1).T,
        "n_tracks": n_tracks[keep].astype(np.int16),
        "sum_pt": per_jet(pt)[keep].astype(np.float32),
        "target": target[keep],
        "event": jets["eventNumber"][keep].astype(np.int64),
    }


def read_jets(
    source: Source, path: Location, notes: dict[str, Any]
) -> Iterator[dict[str, NDArray[Any]]]:
    """Blocks of a shard, with the valid tracks packed. `notes` counts the jets left out."""
    selection = source.selection
    assert isinstance(selection, JetSelection)
    try:
        with h5py.File(path, "r") as file:
            _check_layout(file, path, source)
            # Whole chunks of whole rows: anything else decompresses the data more than once.
            chunk = (file["tracks"].chunks or (1,))[0]
            size = chunk * max(1, BLOCK_JETS // chunk)
            for start in range(0, len(file["jets"]), size):
                jets = read_rows(file["jets"], start, size, [selection.target, "eventNumber"])
                slots = read_rows(file["tracks"], start, size, ["valid", "pt", *selection.features])
                counts: dict[str, int] = {}
                block = _select(jets, slots, selection, counts)
                if start == 0:
                    _refuse_other_padding(source, path, counts, len(jets))
                notes.update({key: notes.get(key, 0) + n for key, n in counts.items()})
                yield block
    except _Overflow as found:
        raise InputError(
            f"{source.setting}.files: '{path}', jet {start + found.jet + 1}: {found.field} is "
            "infinite, so it has overflowed its type. Half precision ends at 65,504, or 65.5 GeV "
            "in MeV. Write the file again with this field in single precision."
        ) from None
    except OSError as error:
        raise InputError(
            f"{source.setting}.files: '{path}' cannot be read as HDF5 ({error}). Replace it."
        ) from error
