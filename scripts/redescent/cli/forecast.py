"""`redescent plan`: what a suite will cost, before anything starts and with no network."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

from rich.filesize import decimal

from redescent.cli.printing import show, show_table
from redescent.data.portal import published
from redescent.data.portal.listing import Entry, entries, saved_listing
from redescent.data.portal.needs import free_disk, needs
from redescent.data.sources import Source
from redescent.machine import Device, cost
from redescent.planning.grid import Grid, grids_of, unread_sources
from redescent.planning.placement import Job, Venue, placed_jobs
from redescent.planning.studies import Config

HEADINGS = ("study", "done", "to do", "parameters", "steps", "CPU h", "GPU h", "longest h", "GB")


def _span(values: Iterable[int]) -> str:
    def short(n: int) -> str:
        power = (len(str(n)) - 1) // 3
        return f"{n / 1000**power:.3g}{' kMBT'[power]}".strip() if power < 5 else f"{n:.1e}"

    ordered = sorted(values)
    return "-".join(dict.fromkeys(map(short, (ordered[0], ordered[-1]))))


def _hours(seconds: float) -> str:
    hours = seconds / 3600
    return f"{hours:,.0f}" if hours >= 10 or hours == 0 else f"{max(hours, 0.01):.2g}"


def _study_rows(grids: Mapping[str, Grid], device: Device) -> Iterator[list[str]]:
    jobs = placed_jobs(grids, device, Venue())

    def hours(some: Sequence[Job]) -> list[str]:
        on_cpu = sum(job.estimate("cpu").core_seconds for job in some)
        on_gpu = sum(job.estimate("cuda").seconds for job in some if "cuda" in job.work.overhead)
        return [_hours(on_cpu), _hours(on_gpu)]

    for name, grid in grids.items():
        own = [job for job in jobs if job.grid is grid]
        placed = [job.estimate(job.processor) for job in own]
        sizes = list(map(grid.work, grid.study.points))
        has_own = any(point.user_functions for point in grid.study.points)
        to_do = sum(map(len, grid.pending))
        yield [
            name,
            str(sum(map(len, grid.runs)) - to_do),
            str(to_do),
            "?" if has_own else _span(size.n_params for size in sizes),
            _span(size.steps for size in sizes),
            *hours(own),
            _hours(max((job.seconds for job in placed), default=0)),
            f"{max((job.mem_mb for job in placed), default=0) / 1000:.1f}",
        ]
    yield ["all", "", str(sum(len(job.runs) for job in jobs)), "", "", *hours(jobs), "", ""]


def _files(source: Source) -> list[Entry]:
    """The source's files as the portal last listed them, or else guessed from published sizes."""
    assert source.remote
    if listing := saved_listing(source.remote.record):
        return entries(source, listing)
    files = []
    for name in source.remote.names:
        size = published.size(source.remote.lasting_id, name).n_bytes
        if name.endswith(".json"):
            n = math.ceil(size / published.LARGEST_FILE)
            files += [Entry("", f"/{name}/{i}.root", size // n, 0, indexed=True) for i in range(n)]
        else:
            files.append(Entry("", f"/{name}", size, 0))
    return files


def _data_lines(config: Config, unread: list[Source]) -> Iterator[str]:
    remote = [(source, _files(source)) for source in unread if source.remote]
    needed = needs(remote, config.access)
    disk = needed.disk + sum(source.shard_bytes for source in unread if not source.remote)
    by = f" (transport: {config.access.transport})" if needed.transfer else ""
    yield f"To download: {decimal(needed.transfer) if needed.transfer else 'nothing'}{by}."
    yield f"Disk for the data: {decimal(disk)}, of {decimal(free_disk())} free."
    if unknown := {s.dataset for s, files in remote if not any(entry.size for entry in files)}:
        yield f"Not counted, as the portal has not yet been asked: {', '.join(sorted(unknown))}."


def print_forecast(config: Config) -> None:
    every = grids_of(config)
    grids = {name: every[name] for name in config.chosen}
    show(f"Suite {config.suite}\n")
    show_table(HEADINGS, _study_rows(grids, config.device))
    show()
    for line in _data_lines(config, unread_sources(g for g in grids.values() if g.pending)):
        show(line)
    show(
        "\nThe hours are those of the runs still to do, if all ran on CPU cores or all on H200 "
        "cards. `longest h` and `GB` are the time and the memory of the largest job, on the device "
        "that it would get here. The estimates count arithmetic, overhead and memory traffic, at "
        f"{cost.RATES['cpu'].flops / 1e9:.0f} GFLOP/s a core and "
        f"{cost.RATES['cuda'].flops / 1e12:.0f} TFLOP/s a card, and take your own `model` for an "
        "MLP. Other processors may differ by a factor of two. The steps assume that the data "
        "hold all of `n_train`. The sizes of the data come from published event counts, or from "
        "the portal's list of files once a download has begun."
    )
