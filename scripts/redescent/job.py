"""Runs one job of the workflow: python -m redescent.job KIND SPEC.

A job imports only its own code. All of it together would take longer than a small run.
"""

import argparse
import atexit
import gc
import json
import os
import pkgutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from redescent.errors import stopping_plainly
from redescent.machine import THREAD_VARIABLES
from redescent.machine.warm import run_warm
from redescent.store import WITHOUT_HDF5_LOCKS

KINDS = ("peek", "shard", "copies", "check", "train", "table", "figure", "report", "reference")


def imported(kind: str, spec: Path) -> Callable[[], object]:
    """The job, ready to be called."""
    from redescent.specs.jobs import CheckSpec, CopiesSpec, PeekSpec, ShardSpec, TrainSpec
    from redescent.specs.products import FigureSpec, ReportSpec, TableSpec

    match kind:
        case "peek":
            from redescent.data.preparation import peek

            peeking = PeekSpec.read(spec)
            return partial(peek, peeking.sources, peeking.access, peeking.demands)
        case "shard":
            from redescent.data.preparation import make_shard

            shard = ShardSpec.read(spec)
            return partial(make_shard, shard.source, shard.access, shard.demands)
        case "copies":
            from redescent.data.preparation import search_for_copies

            searched = CopiesSpec.read(spec)
            return partial(search_for_copies, searched.sources, searched.access)
        case "check":
            from redescent.training.trial import check_and_try_out

            return partial(check_and_try_out, CheckSpec.read(spec))
        case "train":
            from redescent.training.job import train_job

            return partial(train_job, TrainSpec.read(spec))
        case "table":
            from redescent.analysis.tables import write_tables

            return partial(write_tables, TableSpec.read(spec))
        case "figure":
            from redescent.figures.draw import write_figure

            return partial(write_figure, FigureSpec.read(spec))
        case "report":
            from redescent.analysis.report import write_report
            from redescent.figures.registry import caption
            from redescent.figures.verdict import verdict_svg

            return partial(write_report, ReportSpec.read(spec), caption, verdict_svg)
    from redescent.figures.redraw import redraw_reference

    return partial(redraw_reference, spec)


def _prepare(kind: str, spec: Path, task: str | None) -> None:
    """Imports what all jobs of this kind need, and the libraries that they would load later."""
    gc.disable()
    imported(kind, spec)
    if task:
        from redescent.tasks.registry import task_named

        pkgutil.resolve_name(task_named(task).trainer)
    elif kind in ("peek", "shard"):
        pkgutil.resolve_name("redescent.data.events")
    elif kind == "figure":
        pkgutil.resolve_name("matplotlib.backends.backend_pdf")
    gc.freeze()
    gc.enable()


def _options(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m redescent.job", description=__doc__)
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("spec", type=Path, help="for `reference`, the folder of its tables")
    parser.add_argument("--threads", type=int, default=1)
    return parser.parse_args(arguments)


def _leaves_no_trace(kind: str, spec: Path) -> bool:
    """Whether a later job may run in the same process. A user's code may change anything."""
    from redescent.specs.jobs import TrainSpec

    if kind != "train":
        return kind in ("table", "figure")
    return not TrainSpec.read(spec).settings.user_functions


def _work(arguments: list[str]) -> bool:
    options = _options(arguments)
    # The output goes through a pipe, where progress would wait in a buffer.
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    if options.kind != "train":
        # These jobs make many objects and little garbage, which is slow to look for.
        gc.set_threshold(100_000)
    with stopping_plainly():
        imported(options.kind, options.spec)()
    return _leaves_no_trace(options.kind, options.spec)


def main() -> None:
    options, task = _options(arguments := sys.argv[1:]), None
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(options.threads)), **WITHOUT_HDF5_LOCKS)
    # The collection at the exit would free nothing that matters.
    atexit.register(gc.freeze)
    if options.kind == "train":
        spec = json.loads(options.spec.read_bytes())
        # Slurm must see its job's work, and on a GPU or several cores the libraries start threads.
        if spec["time_limit"] or spec["resources"]["gpu"] or options.threads > 1:
            _work(arguments)
            return
        task = spec["settings"]["task"]
    prepare = partial(_prepare, options.kind, options.spec, task)
    run_warm(f"{options.kind} {task}", arguments, prepare, _work)


if __name__ == "__main__":
    main()
