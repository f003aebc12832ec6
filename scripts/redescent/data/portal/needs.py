"""What is still to be transferred, and the disk that it will take."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.filesize import decimal

from redescent import store
from redescent.data.portal.access import Access
from redescent.data.portal.listing import Entry
from redescent.data.sources import Source
from redescent.errors import InputError

# A shard is not compressed, so it may be larger than its files.
MAX_EXPANSION = 10


def pieces_folder(source: Source) -> Path:
    """Its name ignores `exclude`, so that excluding a file keeps the pieces of the others."""
    assert source.remote
    name = source.identify([source.remote.record, source.remote.names])
    return store.DOWNLOADS / "pieces" / f"{name}-v{store.SHARD_FORMAT}"


def piece_path(source: Source, entry: Entry) -> Path:
    return pieces_folder(source) / f"{entry.id}.h5"


def still_to_fetch(entry: Entry) -> int:
    held = (p.stat().st_size for p in (entry.download, entry.partial) if p.exists())
    return max(0, entry.size - sum(held))


@dataclass(frozen=True)
class Needs:
    transfer: int
    disk: int


def needs(sources: Iterable[tuple[Source, Sequence[Entry]]], access: Access) -> Needs:
    """The bytes to transfer and the peak use of disk for these sources, given all their files."""
    transfer = kept = temporary = 0
    for source, files in sources:
        assert source.remote
        total = max(1, sum(entry.size for entry in files))
        shard = min(source.shard_bytes, MAX_EXPANSION * total)
        # While a shard is written, its pieces are there too.
        temporary = max(temporary, shard)
        for entry in files:
            if piece_path(source, entry).exists():
                continue
            columns = shard * entry.size // total
            kept += columns
            route = entry.route(source.remote, access)
            if route == "xrootd":
                transfer += min(columns, entry.size)
            elif route == "https":
                transfer += (rest := still_to_fetch(entry))
                if entry.indexed:
                    temporary = max(temporary, rest)
                else:
                    kept += rest
    return Needs(transfer, kept + temporary)


def free_disk() -> int:
    return shutil.disk_usage(next(p for p in store.DOWNLOADS.resolve().parents if p.exists())).free


def require_disk(n_bytes: int, purpose: str) -> None:
    if n_bytes > (free := free_disk()):
        raise InputError(
            f"The disk of '{store.STORE.resolve()}' has {decimal(free)} free, and {purpose} needs "
            f"{decimal(n_bytes)}. Make room, or work in a folder on a larger disk."
        )
