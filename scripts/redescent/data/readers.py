"""Chooses the reader for a source."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from redescent.data.datasets import EventSelection
from redescent.data.sources import Location, Source

if TYPE_CHECKING:
    from redescent.data.shards import Block, Notes


def read_file(source: Source, path: Location, notes: Notes) -> Iterator[Block]:
    # Only one reader is imported, as its libraries take as long to load as a small file.
    if source.selection.kind == "jets":
        from redescent.data.jetset import read_jets

        return read_jets(source, path, notes)
    from redescent.data.events import read_events

    return read_events(source, path, notes)


def raw_inputs(source: Source, path: Path, tree: str | None) -> Iterator[tuple[Any, ...]]:
    """The source's features from another file, in blocks, with no row left out.

    A block holds (events, features); or (jets, slots, features) with a mask of (jets, slots).
    """
    trained = source.selection
    if trained.kind == "jets":
        from redescent.data.jetset import padded_tracks

        return padded_tracks(path, trained.features, "FILE")
    selection = EventSelection(features=trained.features, missing=trained.missing, tree=tree)
    unselected = source.model_copy(update={"selection": selection, "remote": None})
    return ((block["features"],) for block in read_file(unselected, path, {}))
