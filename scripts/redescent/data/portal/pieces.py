"""Reads a source of the portal one file at a time, each into a small shard called a piece.

Pieces survive an interruption, and are joined into the source's shard at the end.
"""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from redescent import store
from redescent.data.portal import folder, https, xrootd
from redescent.data.portal.access import Access
from redescent.data.portal.listing import Entry, entries, named_entries
from redescent.data.portal.needs import piece_path, pieces_folder, require_disk, still_to_fetch
from redescent.data.portal.requesting import retry
from redescent.data.readers import read_file
from redescent.data.shards import Block, Notes, stored_blocks, write_blocks
from redescent.data.sources import Location, Source
from redescent.errors import InputError, UnreadableError
from redescent.store.locks import Lock

DOWNLOAD_LOCK = store.DOWNLOADS / "download.lock"


def lock(source: Source) -> Lock:
    return Lock(pieces_folder(source).with_suffix(".lock"))


def _advice_to_exclude(source: Source, entry: Entry) -> str:
    if not (entry.indexed and source.class_name):
        return ""
    return (
        f" To do without it, list {entry.name!r} in {source.setting}.exclude.{source.class_name}, "
        "and likewise in any other data set with this class."
    )


def unfinished(source: Source, files: Sequence[Entry], access: Access) -> list[Entry]:
    """The files that have no piece yet. Raises if one is on tape or missing from the folder."""
    assert source.remote
    left = [entry for entry in files if not piece_path(source, entry).exists()]
    for entry in left:
        if source.remote.folder:
            folder.find(source, entry)
        elif not entry.online and still_to_fetch(entry):
            page = access.url(f"/record/{source.remote.record}")
            raise InputError(
                f"{source.files_setting}: {entry.name!r} is on tape (`on demand`). Request it at "
                f"{page}, and start again when it is online.{_advice_to_exclude(source, entry)}"
            )
    return left


def _write_piece(source: Source, entry: Entry, path: Location) -> None:
    notes: Notes = {}
    write_blocks(piece_path(source, entry), read_file(source, path, notes), notes)


def extract(source: Source, entry: Entry, access: Access, xrootd_tries: int) -> None:
    assert source.remote
    if (route := entry.route(source.remote, access)) == "xrootd":
        xrootd.prepare_client()

    def read_columns() -> None:
        xrootd.verify(entry)
        _write_piece(source, entry, entry.uri)

    try:
        match route:
            case "folder":
                _write_piece(source, entry, folder.verified(source, entry))
            case "xrootd":
                retry(read_columns, xrootd_tries, access)
            case "https":
                # One file at a time over all jobs, which spares both the disk and the portal.
                with Lock(DOWNLOAD_LOCK):
                    require_disk(still_to_fetch(entry), repr(entry.name))
                    _write_piece(source, entry, https.download(entry, access))
                    _discard(entry)
    except InputError as error:
        # On the other routes, a file that cannot be read has passed its checksum.
        is_transient = route == "xrootd" and isinstance(error, UnreadableError)
        later = f" {xrootd.REMEDY} Or start again later; finished files are kept."
        raise InputError(
            f"{error}{later if is_transient else _advice_to_exclude(source, entry)}"
        ) from error


def _discard(entry: Entry) -> None:
    if entry.indexed:
        entry.download.unlink(missing_ok=True)
        entry.partial.unlink(missing_ok=True)


@contextmanager
def extracted(source: Source, access: Access, notes: Notes) -> Iterator[Iterator[Block]]:
    """The blocks of all files. Their pieces are removed once the caller has stored them."""
    assert source.remote
    with lock(source):
        listing = https.listing(source.remote, access)
        files = entries(source, listing)
        left = unfinished(source, files, access)
        for number, entry in enumerate(left, 1 + len(files) - len(left)):
            print(f"{source.files_setting}: file {number} of {len(files)}, {entry.name}")
            extract(source, entry, access, https.FILE_TRIES)
        paths = [piece_path(source, entry) for entry in files]
        yield (block for path in paths for block in stored_blocks(path, notes))
        shutil.rmtree(pieces_folder(source))
        # A kill, an exclusion or a change of transport may have left a download behind.
        for entry in named_entries(source, listing):
            if still_to_fetch(entry) < entry.size:
                with Lock(DOWNLOAD_LOCK):
                    _discard(entry)
