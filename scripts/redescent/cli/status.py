"""`redescent status`: how far each study has come."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import get_args

from redescent import store
from redescent.cli.printing import plain, show, show_table
from redescent.planning.grid import Grid, grids_of, unread_sources
from redescent.planning.studies import Config
from redescent.store.progress import Progress, State, observe

STATES = get_args(State)


def _how_far(progress: Progress) -> str:
    if progress.steps is None:
        return "starting"
    return f"step {progress.step:,} of {progress.steps:,} ({progress.step / progress.steps:.0%})"


def _data_failures(unfinished: Iterable[Grid]) -> Iterator[str]:
    """The errors of the jobs that prepare data, from their logs, as they leave no record."""
    if not (grids := [grid for grid in unfinished if grid.data]):
        return
    shards = (store.LOGS / "shard" / f"{source.id}.log" for source in unread_sources(grids))
    for log in (store.LOGS / "peek.log", *shards, store.LOGS / "check.log"):
        lines = log.read_text("utf-8", "replace").splitlines() if log.exists() else []
        if any(line.startswith(("Error: ", "Traceback")) for line in lines):
            yield from ("  The data, at the last try", f"    {plain(lines[-1])}", f"    log: {log}")


def print_status(config: Config) -> None:
    grids = grids_of(config)
    rows = []
    lines: dict[State, list[str]] = {"running": [], "waiting": [], "failed": []}
    total: Counter[State] = Counter()
    for name in config.chosen:
        counts: Counter[State] = Counter()
        for run in (run for seeds in grids[name].runs for run in seeds):
            state, progress = ("done", None) if run.id in grids[name].reference else observe(run)
            counts[state] += 1
            if progress:
                lines[state].append(f"  {grids[name].title([run])}: {_how_far(progress)}")
            if progress and state == "failed":
                cause = progress.error or "It was killed, perhaps for its memory."
                lines[state] += [f"    {plain(cause)}", f"    log: {progress.log}"]
        rows.append([name, *(str(counts[state]) for state in STATES)])
        total += counts
    unfinished = (grids[name] for name in config.chosen if grids[name].pending)
    lines["failed"] += _data_failures(unfinished)

    show(f"Suite {config.suite}\n")
    show_table(["study", *STATES], [*rows, ["all", *(str(total[state]) for state in STATES)]])
    headings = ("Running", "Waiting to go on from a checkpoint", "Failed")
    for heading, listed in zip(headings, lines.values(), strict=True):
        if listed:
            show("\n".join([f"\n{heading}", *listed]), wrap=False)
    if total["waiting"] and not any(Path(".snakemake", "locks").glob("*")):
        show("\nSnakemake is not running here, so nothing that waits will start.")
    if 0 < total["done"] < total.total():
        show("\nSnakemake's `--config partial=true` draws what is done so far.")
