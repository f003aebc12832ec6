"""What `redescent init` proposes for files of jets with their tracks."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from redescent.analysis.phrases import listed
from redescent.cli.init import names
from redescent.cli.init.advice import MIN_EVENTS, Advice, Proposal, sizes
from redescent.data import cells, jetset
from redescent.data.formats.base import reading, suffix_of
from redescent.data.formats.hdf5 import HDF5, as_column
from redescent.data.formats.hdf5_rows import field_types
from redescent.errors import InputError, suggest

# So many jets of each file show what it is like.
JETS_SEEN = 200_000
# The usual names of a jet's flavour, which is 5 for a b jet.
FLAVOURS = ("HadronConeExclTruthLabelID", "hadronFlavour", "flavour", "flavor")
# Transformers of these widths have from 200 to 26,000 parameters.
WIDTHS = [2, 3, 4, 6, 8, 12, 20, 32]
N_TRAIN, EPOCHS = 384, 500


def holds_jets(path: Path) -> bool:
    if suffix_of(path) not in HDF5.suffixes:
        return False
    with reading(path, "FILE"), h5py.File(path, "r") as file:
        return jetset.has_layout(file, "jets") and jetset.has_layout(file, "tracks")


def _fields(paths: Sequence[Path], table: str) -> list[str]:
    """Those that all files have, and that hold one number or one text."""
    found = []
    for path in paths:
        with h5py.File(path, "r") as file:
            kinds = "biuf" + "S" * (table == "jets")
            found.append(
                [name for name, kind in field_types(file[table]).items() if kind.kind in kinds]
            )
    return [name for name in found[0] if all(name in other for other in found)]


def _objection(name: str, values: Any, target: str | None) -> str | None:
    if reason := names.suspicion(name):
        return reason
    if target and name == "ptfrac":
        return "gives the target away"
    if np.mean(~np.isfinite(values)) > 0.001:
        return "not finite in some tracks"
    return "constant" if np.nanmin(values) == np.nanmax(values) else None


def _class_counts(labels: Sequence[Any], label: str) -> Counter[str]:
    classes: list[str] = []
    try:
        numbers = np.concatenate([cells.labels(as_column(block), classes) for block in labels])
    except cells.BadCell as cell:
        raise InputError(f"--label: the field {label!r}: {cell.problem}") from None
    return Counter({classes[i]: int(n) for i, n in enumerate(np.bincount(numbers))})


def of_jets(
    files: Sequence[str], paths: Sequence[Path], label: str | None, target: str | None
) -> Proposal:
    jet_fields = _fields(paths, "jets")
    track_fields = [name for name in _fields(paths, "tracks") if name != "valid"]
    if not (label or target) and not (
        label := next((f for f in FLAVOURS if f in jet_fields), None)
    ):
        raise InputError(
            f"FILE: name a field of the jets by --label or --target. {suggest('', jet_fields)}"
        )
    if not track_fields:
        raise InputError("FILE: the tracks have no field of numbers but `valid`. Add features.")
    answer, weight = str(label or target), next(iter(names.whole_weights(jet_fields)), None)
    answers, tracks = [], []
    for path in paths:
        asked = {answer: "--label" if label else "--target"}, dict.fromkeys(track_fields, "FILE")
        for start, jets, slots in jetset.read_tables(path, "FILE", *asked):
            valid = slots["valid"].astype(bool)
            answers.append(jets[answer][valid.any(axis=1)])
            if start == 0:
                tracks.append(np.column_stack([slots[name][valid] for name in track_fields]))
            if start + len(jets) >= JETS_SEEN:
                break
    if sum(map(len, answers)) < MIN_EVENTS:
        raise InputError(f"FILE: a first study needs {MIN_EVENTS} jets with a `valid` track.")
    columns = zip(track_fields, np.concatenate(tracks, dtype=float).T, strict=True)
    reasons = {name: _objection(name, values, target) for name, values in columns}
    if not (features := [name for name, reason in reasons.items() if not reason]):
        raise InputError(f"FILE: no field of the tracks is left to learn from: {reasons}.")

    dataset: dict[str, Any] = {"kind": "jets", "files": files, "label": label, "target": target}
    remarks, counts = [], Counter({"": sum(map(len, answers))})
    if label:
        counts = _class_counts(answers, label)
        # A rare class, such as that of τ leptons, would shrink all others to its size.
        least = max(MIN_EVENTS, min(2000, counts.most_common(2)[-1][1] // 10))
        if rare := [name for name, n in counts.items() if n < least]:
            is_text = answers[0].dtype.kind == "S"
            dataset["cut"] = " and ".join(f"`{label}` != {repr(n) if is_text else n}" for n in rare)
            counts = Counter({name: n for name, n in counts.items() if name not in rare})
        if len(counts) < 2:
            raise InputError(
                f"--label: {label!r} has no two classes of {MIN_EVENTS} jets. To regress a "
                "number, use --target."
            )
        dataset["signal"] = "5" if label in FLAVOURS and "5" in counts else None
        remarks.append(f"The classes are {listed(sorted(counts))} of {label!r}.")
        remarks += [f"A cut leaves out {listed(rare)}, of which there are few."] if rare else []
    group = next(filter(names.numbers_events, jet_fields), None)
    if jetset.EVENT_NUMBER in jet_fields:
        group = None
    elif not group:
        raise InputError(
            f"FILE: the jets have no {jetset.EVENT_NUMBER!r}. Add that field, so that the jets "
            "of one collision can stay in one set."
        )
    # Jets of a held-out collision are not trained on, whatever their class.
    n_jets, n_classes = min(counts.values()) * 2 // 3, len(counts)
    left_out = {name: reason for name, reason in reasons.items() if reason}
    advice = Advice(features, left_out, {}, group, weight, n_jets, Counter(), remarks)
    n_train = n_classes * min(max(2, N_TRAIN // n_classes), n_jets // 3)
    return Proposal(
        dataset, advice, {**sizes(n_train, n_jets, n_classes), "width": WIDTHS, "epochs": EPOCHS}
    )
