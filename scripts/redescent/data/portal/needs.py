"""What is still to be transferred, and the disk that it will take."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.filesize import decimal

from redescent import store
from redescent.config import Access
from redescent.cost import shard_bytes
from redescent.data.portal.listing import Entry
from redescent.errors import InputError
from redescent.sources import Source

# A shard is not compressed, so it may be larger than its files.
MAX_EXPANSION = 10


def pieces_folder(source: Source) -> Path:
    """Not named by `exclude`, so that leaving one file out keeps the work on the others."""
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
    """For these sources, each with all of its files."""
    transfer = lasting = passing = 0
    for source, files in sources:
        assert source.remote
        total = max(1, sum(entry.size for entry in files))
        shard = min(shard_bytes(source), MAX_EXPANSION * total)
        # While a shard is written, its pieces are there too.
        passing = max(passing, shard)
        for entry in files:
            if piece_path(source, entry).exists():
                continue
            columns = shard * entry.size // total
            lasting += columns
            route = entry.route(source.remote, access)
            if route == "xrootd":
                transfer += min(columns, entry.size)
            elif route == "https":
                transfer += (rest := still_to_fetch(entry))
                if entry.indexed:
                    passing = max(passing, rest)
                else:
                    lasting += rest
    return Needs(transfer, lasting + passing)


def free_disk() -> int:
    return shutil.disk_usage(next(p for p in store.DOWNLOADS.resolve().parents if p.exists())).free


def require_disk(n_bytes: int, purpose: str) -> None:
    if n_bytes > (free := free_disk()):
        raise InputError(
            f"The disk of '{store.STORE.resolve()}' has {decimal(free)} free, and {purpose} needs "
            f"{decimal(n_bytes)}. Make room, or work in a folder on a larger disk."
        )
