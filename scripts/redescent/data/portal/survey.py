"""The checks that come before the bulk of a download."""

from collections.abc import Sequence

import h5py
from rich.filesize import decimal

from redescent import store
from redescent.data.portal import https, pieces
from redescent.data.portal.access import Access
from redescent.data.portal.listing import Entry, Listing, entries
from redescent.data.portal.needs import needs, piece_path, require_disk
from redescent.data.shards import n_rows
from redescent.data.sources import Source
from redescent.errors import InputError

Found = tuple[Source, list[Entry]]


def _find(sources: Sequence[Source], access: Access) -> list[Found]:
    listings: dict[int, Listing] = {}
    owners: dict[tuple[str, str], Source] = {}
    found = []
    for source in sources:
        assert source.remote
        if source.remote.record not in listings:
            listings[source.remote.record] = https.listing(source.remote, access)
        files = entries(source, listings[source.remote.record])
        for entry in files:
            if (owner := owners.setdefault((source.dataset, entry.path), source)) is not source:
                raise InputError(
                    f"{source.files_setting}: {entry.name!r} is also in the class "
                    f"{owner.class_name!r}. Remove it from one of them."
                )
        pieces.unfinished(source, files, access)
        found.append((source, files))
    return found


def _try_smallest(source: Source, files: Sequence[Entry], access: Access) -> None:
    """Read the smallest file that has events. An empty tree would not show a wrong feature."""
    with pieces.lock(source):
        # A job that outlived its Snakemake may have held the lock, and finished.
        if store.shard(source.id).exists():
            return
        for entry in sorted(files, key=lambda entry: entry.size):
            if not piece_path(source, entry).exists():
                print(f"{source.files_setting}: trying {entry.name}, {decimal(entry.size)}")
                pieces.extract(source, entry, access, xrootd_tries=1)
            with h5py.File(piece_path(source, entry), "r") as piece:
                if n_rows(piece):
                    return
    raise InputError(
        f"{source.files_setting}: none of its files has a usable row. Give others"
        f"{', or set the class to null to remove it' if source.class_name else ''}."
    )


def survey(sources: Sequence[Source], access: Access) -> None:
    found = _find(sources, access)
    needed = needs(found, access)
    print(f"About {decimal(needed.transfer)} to transfer, and {decimal(needed.disk)} of disk")
    require_disk(needed.disk, "the data")
    # The cheapest check first. What is extracted here is kept for the shard.
    for source, files in sorted(found, key=lambda f: min((e.size for e in f[1]), default=0)):
        _try_smallest(source, files, access)
