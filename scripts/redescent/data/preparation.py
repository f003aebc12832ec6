"""The jobs that turn sources into shards."""

from collections.abc import Iterable, Iterator, Sequence

from redescent import store
from redescent.data.copies import copies_in
from redescent.data.demands import Demand, name_if_too_small
from redescent.data.portal.access import Access
from redescent.data.readers import read_file
from redescent.data.shards import Block, Notes, n_rows, rows_in, write_blocks
from redescent.data.sources import Source
from redescent.errors import InputError
from redescent.store import atomic
from redescent.store.identity import file_digest


def peek(sources: Sequence[Source], access: Access, demands: Sequence[Demand] = ()) -> None:
    """Read a little of every source, so that a wrong name shows before the long reads."""
    for source in sources:
        for file in source.files:
            next(read_file(source, file.path, {}), None)
    if remote := [source for source in sources if source.remote]:
        from redescent.data.portal.survey import survey

        survey(remote, access, demands)


def _local_blocks(source: Source, notes: Notes) -> Iterator[Block]:
    for file in source.files:
        yield from read_file(source, file.path, notes)
        if file_digest(file.path) != file.digest:
            raise InputError(
                f"{source.setting}: '{file.path}' has changed since the workflow started. "
                "Start it again."
            )


def _counted(source: Source, blocks: Iterable[Block], notes: Notes) -> Iterator[Block]:
    """Passes the blocks on, and at their end reports how many rows they had."""
    total = 0
    for block in blocks:
        total += n_rows(block)
        yield block
    names = source.remote.names if source.remote else [file.path for file in source.files]
    files = ", ".join(f"'{name}'" for name in names)
    summary = "; ".join(f"{key.replace('_', ' ')}: {value}" for key, value in notes.items())
    summary = f"{total:,} usable {source.selection.kind} in {files}. {summary}".strip()
    if total == 0:
        raise InputError(f"{source.setting}: {summary} Give other files.")
    print(summary)
    notes["features"] = source.selection.features


def make_shard(source: Source, access: Access, demands: Sequence[Demand] = ()) -> None:
    path = store.shard(source.id)
    notes: Notes = {}
    # A job outlives a killed Snakemake; the next one waits for it and finds the shard made.
    with atomic.exclusive(path):
        if path.exists():
            return
        if source.remote:
            from redescent.data.portal.pieces import extracted

            with extracted(source, access, notes) as blocks:
                write_blocks(path, _counted(source, blocks, notes), notes)
            name_if_too_small(source, rows_in(path), demands)
        else:
            write_blocks(path, _counted(source, _local_blocks(source, notes), notes), notes)


def search_for_copies(sources: Sequence[Source], access: Access) -> None:
    for source in sources:
        make_shard(source, access)
    copies_in([store.shard(source.id) for source in sources])
