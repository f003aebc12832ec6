"""Runs one job of the workflow: python -m redescent.job KIND SPEC."""

import argparse
import gc
import os
import sys
from pathlib import Path

from redescent.errors import stopping_plainly
from redescent.machine import THREAD_VARIABLES
from redescent.specs.jobs import CheckSpec, CopiesSpec, PeekSpec, ShardSpec, TrainSpec
from redescent.specs.products import FigureSpec, ReportSpec, TableSpec
from redescent.store import WITHOUT_HDF5_LOCKS

KINDS = ("peek", "shard", "copies", "check", "train", "table", "figure", "report", "reference")


def run(kind: str, spec: Path) -> None:
    # A job imports only its own code. All of it together would take longer than a small run.
    match kind:
        case "peek":
            from redescent.data.preparation import peek

            peeking = PeekSpec.read(spec)
            peek(peeking.sources, peeking.access, peeking.demands)
        case "shard":
            from redescent.data.preparation import make_shard

            shard = ShardSpec.read(spec)
            make_shard(shard.source, shard.access, shard.demands)
        case "copies":
            from redescent.data.preparation import search_for_copies

            searched = CopiesSpec.read(spec)
            search_for_copies(searched.sources, searched.access)
        case "check":
            from redescent.data.checks import check

            checked = CheckSpec.read(spec)
            check(checked.demands)
            if checked.trials:
                from redescent.training.trial import try_out

                try_out(checked.trials)
        case "train":
            from redescent.training.job import train_job

            train_job(TrainSpec.read(spec))
        case "table":
            from redescent.analysis.tables import write_tables

            write_tables(TableSpec.read(spec))
        case "figure":
            from redescent.figures.draw import write_figure

            write_figure(FigureSpec.read(spec))
        case "report":
            from redescent.analysis.report import write_report
            from redescent.figures.registry import caption
            from redescent.figures.verdict import verdict_svg

            write_report(ReportSpec.read(spec), caption, verdict_svg)
        case "reference":
            from redescent.figures.redraw import redraw_reference

            redraw_reference(spec)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m redescent.job", description=__doc__)
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("spec", type=Path, help="for `reference`, the folder of its tables")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(options.threads)), **WITHOUT_HDF5_LOCKS)
    # The output goes through a pipe, where progress would wait in a buffer.
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    if options.kind != "train":
        # These jobs make many objects and little garbage, which is slow to look for.
        gc.set_threshold(100_000)
    with stopping_plainly():
        run(options.kind, options.spec)
    # The collection at the exit would free nothing that matters.
    gc.freeze()


if __name__ == "__main__":
    main()
