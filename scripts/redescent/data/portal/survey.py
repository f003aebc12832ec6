"""The checks that come before the bulk of a download."""

from collections.abc import Sequence
from pathlib import Path

import h5py
from rich.filesize import decimal

from redescent import store
from redescent.data.datasets import EventSelection
from redescent.data.demands import Demand, name_if_too_small, rows_needed
from redescent.data.markers import refuse_markers
from redescent.data.portal import https, pieces
from redescent.data.portal.access import Access
from redescent.data.portal.listing import Entry, Listing, entries
from redescent.data.portal.needs import needs, piece_path, require_disk
from redescent.data.shards import READ_ROWS, rows_in
from redescent.data.sources import Source
from redescent.errors import InputError

# A class with so many rows is left to its shard's job, which names it if it is short in the end.
ENOUGH_SEEN = 100_000

Found = tuple[Source, list[Entry]]


def _find(sources: Sequence[Source], access: Access) -> list[Found]:
    listings: dict[int | str, Listing] = {}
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


def _refuse_markers(source: Source, piece: Path) -> None:
    """Adding one to `missing` later would mean reading the whole class again."""
    if isinstance(selection := source.selection, EventSelection):
        with h5py.File(piece, "r") as shard:
            columns = dict(zip(selection.features, shard["features"][:READ_ROWS].T, strict=True))
            columns |= {selection.target: shard["target"][:READ_ROWS]} if selection.target else {}
        refuse_markers(columns, selection, source.setting)


def _try_smallest(
    source: Source, files: Sequence[Entry], access: Access, demands: Sequence[Demand]
) -> None:
    """Reads the smallest file that has events. An empty tree would not show a wrong feature.

    It reads on for as long as the counts so far suggest that the class is too small.
    """
    needed, n_rows, n_bytes = rows_needed(source, demands), 0, 0
    with pieces.lock(source):
        # A job that outlived its Snakemake may have held the lock, and finished.
        if store.shard(source.id).exists():
            return
        for entry in sorted(files, key=lambda entry: entry.size):
            if not (piece := piece_path(source, entry)).exists():
                print(f"{source.files_setting}: trying {entry.name}, {decimal(entry.size)}")
                pieces.extract(source, entry, access, xrootd_tries=1)
            if found := rows_in(piece):
                _refuse_markers(source, piece)
            n_rows, n_bytes = n_rows + found, n_bytes + entry.size
            is_promising = n_rows * sum(e.size for e in files) >= needed * n_bytes
            if n_rows and (is_promising or n_rows >= ENOUGH_SEEN):
                return
    if n_rows:
        name_if_too_small(source, n_rows, demands)
        return
    raise InputError(
        f"{source.files_setting}: none of its files has a usable row. Give others"
        f"{', or set the class to null to remove it' if source.class_name else ''}."
    )


def survey(sources: Sequence[Source], access: Access, demands: Sequence[Demand]) -> None:
    found = _find(sources, access)
    needed = needs(found, access)
    print(f"About {decimal(needed.transfer)} to transfer, and {decimal(needed.disk)} of disk")
    require_disk(needed.disk, "the data")
    # The cheapest check first. What is extracted here is kept for the shard.
    for source, files in sorted(found, key=lambda f: min((e.size for e in f[1]), default=0)):
        _try_smallest(source, files, access, demands)
