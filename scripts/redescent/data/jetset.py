"""Streams jets and their tracks out of files in the JetSet layout."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from redescent.data.datasets import JetSelection
from redescent.data.formats.hdf5_rows import field_types, read_rows
from redescent.data.shards import Block, Notes
from redescent.data.sources import Location, Source
from redescent.errors import InputError, suggest

BLOCK_JETS = 10_000
FEWEST_TO_JUDGE = 100
# Unless a `group` is named, this field holds the jets of one collision together.
EVENT_NUMBER = "eventNumber"

Table = NDArray[np.void]


def has_layout(file: h5py.File, name: str) -> bool:
    table = file.get(name)
    is_compound = isinstance(table, h5py.Dataset) and field_types(table)
    return bool(is_compound) and table.ndim == {"jets": 1, "tracks": 2}[name]


def _check_layout(
    file: h5py.File, path: Location, setting: str, fields: Mapping[str, Mapping[str, str]]
) -> None:
    for name, n_axes in (("jets", 1), ("tracks", 2)):
        if not has_layout(file, name):
            raise InputError(
                f"{setting}: '{path}' has no compound data set {name!r} of rank {n_axes}. "
                "Give a file in the JetSet layout."
            )
    if len(file["jets"]) != len(file["tracks"]):
        raise InputError(
            f"{setting}: '{path}' has {len(file['jets']):,} jets but tracks for "
            f"{len(file['tracks']):,}. Replace the file."
        )
    for name, wanted in fields.items():
        present = field_types(file[name])
        for field, asking in wanted.items():
            if field not in present:
                advice = suggest(field, present)
                if field == EVENT_NUMBER:
                    advice += " Name the field that tells collisions apart as the `group`."
                raise InputError(
                    f"{asking}: the {name} of '{path}' have no field {field!r}. {advice}"
                )
            kind = read_rows(file[name], 0, 1, [field]).dtype[field]
            may_be_text = asking.endswith((".label", ".group", ".cut"))
            if kind.kind not in "biuf" + "S" * may_be_text:
                raise InputError(
                    f"{asking}: the field {field!r} of the {name} of '{path}' holds {kind}, "
                    "which is not one number."
                )


def read_tables(
    path: Location, setting: str, of_jets: Mapping[str, str], of_tracks: Mapping[str, str]
) -> Iterator[tuple[int, Table, Table]]:
    """For each block: the index of its first jet, its jets, and their (jets, slots) for tracks.

    The mappings give the fields that are needed, each with the setting that asks for it.
    """
    of_tracks = {"valid": setting, **of_tracks}
    try:
        with h5py.File(path, "r") as file:
            _check_layout(file, path, setting, {"jets": of_jets, "tracks": of_tracks})
            # Whole chunks of whole rows: anything else decompresses the data more than once.
            chunk = (file["tracks"].chunks or (1,))[0]
            size = chunk * max(1, BLOCK_JETS // chunk)
            for start in range(0, len(file["jets"]), size):
                jets = read_rows(file["jets"], start, size, of_jets or field_types(file["jets"]))
                yield start, jets, read_rows(file["tracks"], start, size, of_tracks)
    except OSError as error:
        raise InputError(
            f"{setting}: '{path}' cannot be read as HDF5 ({error}). Replace it."
        ) from error


def _refuse_other_padding(source: Source, path: Location, counts: Notes, n_jets: int) -> None:
    """A few odd jets are left out. If most are odd, the file does not mean what we assume."""
    causes = {
        "jets_without_tracks": "have no track that is marked `valid`",
        "jets_without_target": "have no positive target",
        "jets_with_broken_tracks": "have a `valid` track with NaN or with no positive `pt`, as if "
        "their padding were marked valid",
    }
    for reason, cause in causes.items():
        if n_jets >= FEWEST_TO_JUDGE and counts.get(reason, 0) > n_jets / 2:
            raise InputError(
                f"{source.setting}.files: {counts[reason]:,} of the first {n_jets:,} jets of "
                f"'{path}' {cause}. Check its layout with `redescent inspect`, and the `features`."
            )


class _Overflow(Exception):
    """A pT is infinite. Leaving such jets out would be a cut on what is to be learned."""

    def __init__(self, jet: int, field: str) -> None:
        self.jet, self.field = jet, field


def _needs_pt(selection: JetSelection) -> bool:
    return bool(selection.target) or "pt" in selection.features


def _usable(
    jets: Table, slots: Table, selection: JetSelection, counts: Notes
) -> tuple[Block, NDArray[np.bool_]]:
    """The tracks and the target of the usable jets, and which jets those are."""
    occupied = np.flatnonzero(slots["valid"])
    valid, owner = slots.take(occupied), occupied // slots.shape[1]

    def per_jet(values: NDArray[Any] | None) -> NDArray[Any]:
        return np.bincount(owner, values, minlength=len(jets))

    # Converted first, as sums of float16 overflow.
    pt = valid["pt"].astype(np.float32) if _needs_pt(selection) else np.ones(len(valid))
    if selection.target and (overflowed := np.isposinf(jets[selection.target])).any():
        raise _Overflow(int(overflowed.argmax()), f"its {selection.target!r}")
    if (overflowed := np.isposinf(pt)).any():
        raise _Overflow(int(owner[overflowed.argmax()]), "the 'pt' of a track")
    arrays = {"n_tracks": per_jet(None).astype(np.int16)}
    unusable = {"jets_without_tracks": arrays["n_tracks"] == 0}
    with np.errstate(divide="ignore", invalid="ignore"):
        columns = [np.log(pt) if name == "pt" else valid[name] for name in selection.features]
        if selection.target:
            arrays["sum_pt"] = per_jet(pt).astype(np.float32)
            arrays["target"] = np.log(jets[selection.target].astype(np.float32))
            unusable["jets_without_target"] = ~np.isfinite(arrays["target"])
    tracks = np.stack(columns, dtype=np.float32)
    unusable["jets_with_broken_tracks"] = per_jet(~np.isfinite(tracks).all(axis=0) | ~(pt > 0)) > 0

    keep = np.ones(len(jets), dtype=bool)
    for reason, dropped in unusable.items():
        counts[reason] = int((keep & dropped).sum())
        keep &= ~dropped
    kept = {name: array[keep] for name, array in arrays.items()}
    return {"tracks": tracks.compress(keep[owner], axis=1).T, **kept}, keep


def _selected(
    source: Source, path: Location, start: int, jets: Table, notes: Notes
) -> tuple[NDArray[np.int64], Block]:
    """The indices of the jets that pass the cut, with their label, weight and group."""
    selection = source.selection
    if not (selection.cut or selection.label or selection.weight or selection.group):
        return np.arange(len(jets)), {}
    # These take longer to import than a small file of jets takes to read.
    from redescent.data.formats.hdf5 import as_column
    from redescent.data.rows import SelectedRows, apply_cut, row_columns

    block = {name: as_column(jets[name]) for name in selection.row_columns()}
    numbers = start + 1 + np.arange(len(jets))
    rows = SelectedRows(f"{source.setting}: '{path}'", "jet", block, numbers, notes)
    apply_cut(rows, selection)
    return rows.numbers - start - 1, row_columns(rows, selection)


def read_jets(source: Source, path: Location, notes: Notes) -> Iterator[Block]:
    """Blocks of a shard, with the valid tracks packed. `notes` counts the jets left out."""
    selection, setting = source.selection, f"{source.setting}.files"
    assert isinstance(selection, JetSelection)
    of_jets = {name: f"{source.setting}.{key}" for name, key in selection.row_columns().items()}
    of_jets |= {} if selection.group else {EVENT_NUMBER: setting}
    of_tracks = dict.fromkeys(selection.features, f"{source.setting}.features")
    of_tracks |= {"pt": of_tracks.get("pt", setting)} if _needs_pt(selection) else {}
    for start, jets, slots in read_tables(path, setting, of_jets, of_tracks):
        passed, columns = _selected(source, path, start, jets, notes)
        if len(passed) < len(jets):
            jets, slots = jets[passed], slots[passed]
        if not selection.group:
            # Only a `group` is shared between classes.
            columns["group" if selection.label else "event"] = jets[EVENT_NUMBER].astype(np.int64)
        counts: Notes = {}
        try:
            block, keep = _usable(jets, slots, selection, counts)
        except _Overflow as found:
            raise InputError(
                f"{setting}: '{path}', jet {start + passed[found.jet] + 1}: {found.field} is "
                "infinite, so it has overflowed its type. Half precision ends at 65,504, or 65.5 "
                "GeV in MeV. Write the file again with this field in single precision."
            ) from None
        if start == 0:
            _refuse_other_padding(source, path, counts, len(jets))
        notes.update({key: notes.get(key, 0) + n for key, n in counts.items()})
        yield block | {name: column[keep] for name, column in columns.items()}


def padded_tracks(
    path: Location, features: Sequence[str], setting: str
) -> Iterator[tuple[NDArray[np.float32], NDArray[np.bool_]]]:
    """Blocks of all jets, with a mask. The tracks stand in their order before the empty slots."""
    for _, _, slots in read_tables(path, setting, {}, dict.fromkeys(features, setting)):
        valid = slots["valid"].astype(bool)
        order = np.argsort(~valid, axis=1, kind="stable")[:, : max(1, valid.sum(1).max())]
        columns = [np.take_along_axis(slots[name], order, 1) for name in features]
        yield np.stack(columns, -1, dtype=np.float32), np.take_along_axis(valid, order, 1)
