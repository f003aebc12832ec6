"""Chooses the reader for a source."""

from collections.abc import Iterator

from redescent.data.shards import Block, Notes
from redescent.data.sources import Location, Source


def read_file(source: Source, path: Location, notes: Notes) -> Iterator[Block]:
    # Only one reader is imported, as its libraries take as long to load as a small file.
    if source.selection.kind == "jets":
        from redescent.data.jetset import read_jets

        return read_jets(source, path, notes)
    from redescent.data.events import read_events

    return read_events(source, path, notes)
