"""Finds a record's files in a user's own copy of them."""

from pathlib import Path

from redescent.data.portal.https import adler32
from redescent.data.portal.listing import Entry
from redescent.data.sources import Source
from redescent.errors import InputError


def find(source: Source, entry: Entry) -> Path:
    """The folder may stand for any level of the file's path, down to its own directory."""
    assert source.remote
    assert source.remote.folder
    parts = [part for part in entry.path.split("/") if part]
    places = [source.remote.folder.joinpath(*parts[i:]) for i in range(len(parts))]
    path = next((place for place in places if place.is_file()), None)
    if path is None:
        raise InputError(
            f"{source.setting}.folder: '{source.remote.folder}' does not hold {entry.name!r}. "
            f"Give a copy of any folder in '{entry.path}', or remove the setting to download."
        )
    if (size := path.stat().st_size) != entry.size:
        raise InputError(
            f"{source.setting}.folder: '{path}' has {size:,} bytes, where the record says "
            f"{entry.size:,}. Copy the file again."
        )
    return path


def verified(source: Source, entry: Entry) -> Path:
    if adler32(path := find(source, entry)) != entry.adler32:
        raise InputError(
            f"{source.setting}.folder: the checksum of '{path}' is not the record's. "
            "Copy the file again."
        )
    return path
