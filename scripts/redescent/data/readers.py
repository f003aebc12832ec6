"""Chooses the reader for a source."""

from collections.abc import Iterator

from redescent.data.events import read_events
from redescent.data.jetset import read_jets
from redescent.data.shards import Block, Notes
from redescent.sources import Location, Source


def read_file(source: Source, path: Location, notes: Notes) -> Iterator[Block]:
    return (read_jets if source.selection.kind == "jets" else read_events)(source, path, notes)
