"""Chooses the reader for a source."""

from collections.abc import Iterator

from redescent.data.shards import Block, Notes
from redescent.sources import Location, Source


def read_file(source: Source, path: Location, notes: Notes) -> Iterator[Block]:
    # Importing the libraries of the other would take as long as a small file.
    if source.selection.kind == "jets":
        from redescent.data.jetset import read_jets

        return read_jets(source, path, notes)
    from redescent.data.events import read_events

    return read_events(source, path, notes)
