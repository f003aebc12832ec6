"""Finds the stored runs of earlier releases that must be trained again, and says why."""

import subprocess
import sys
from collections.abc import Iterable

from redescent import store
from redescent.data.portal.access import Access
from redescent.data.sources import Data
from redescent.errors import InputError
from redescent.specs.jobs import CopiesSpec
from redescent.specs.runs import Run
from redescent.store.copies import known_copies
from redescent.store.records import read_record


def examine_stored_runs(data: Data, runs: Iterable[Run], access: Access) -> None:
    """Searches the data for copies, if runs were trained on it before anyone did.

    This happens once, and in another process, as planning loads no library for arrays.
    """
    shards = [store.shard(source.id) for source in data.sources]
    if known_copies(shards) or not any(store.record(run.id).exists() for run in runs):
        return
    # Planning downloads nothing.
    if data.sources[0].remote and not all(shard.exists() for shard in shards):
        return
    spec = CopiesSpec(sources=data.sources, access=access)
    spec.write()
    command = [sys.executable, "-m", "redescent.job", spec.kind, str(spec.path)]
    if (job := subprocess.run(command, capture_output=True, text=True, check=False)).returncode:
        raise InputError(job.stderr.strip().removeprefix("Error: "))


def announce_outdated_runs(study: str, pending: Iterable[Run]) -> None:
    if not (
        stored := [run for run in pending if store.record(run.id).exists() and not run.finished]
    ):
        return
    reason = f"An earlier release made them, and did not measure `{stored[0].needs}`."
    if read_record(stored[0].id).split < stored[0].copies.split:
        reason = (
            f"Its data have {stored[0].copies.count:,} repeated rows, which an earlier release "
            "split between the training and the test set. That rewards memorising, so their "
            "results are wrong."
        )
    print(
        f"{len(stored):,} stored runs of the study {study} will be trained again. {reason}",
        file=sys.stderr,
    )
