"""What the Snakefile mends in Snakemake and its Slurm plugins."""

import os
import shlex
import shutil
import signal
import threading
from collections import Counter
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from redescent import store
from redescent.machine import slurm
from redescent.store import atomic
from redescent.store.identity import digest

# A job that Slurm puts back in its queue may be out of it for a moment.
POLLS_TO_GIVE_UP, SECONDS_TO_NEXT_POLL = 2, 10


def stop_on_hangup() -> None:
    """A closed terminal then stops Snakemake as Ctrl-C does, so that it frees its lock."""

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGHUP, lambda *_: None)
        # Writing to the closed terminal would raise an error in the midst of the clean-up.
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        raise KeyboardInterrupt

    # Under nohup the signal is ignored, and stays so.
    is_default = signal.getsignal(signal.SIGHUP) == signal.SIG_DFL
    if is_default and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGHUP, interrupt)


def keep_slurm_conf() -> None:
    """The plugin starts `srun` without SLURM_CONF, so a script of that name sets it again."""
    if (conf := os.environ.get("SLURM_CONF")) and (srun := shutil.which("srun")):
        text = f'#!/bin/sh\nSLURM_CONF={shlex.quote(conf)} exec {shlex.quote(srun)} "$@"\n'
        if not (script := store.CACHE.absolute() / "bin" / digest(text) / "srun").exists():
            with atomic.replacing(script) as scratch:
                scratch.write_text(text, "utf-8")
                scratch.chmod(0o755)
        os.environ["PATH"] = f"{script.parent}{os.pathsep}{os.environ['PATH']}"


def notice_lost_jobs() -> None:
    """The plugin waits for ever for a job that preemption ended, or that Slurm has forgotten."""
    from snakemake_executor_plugin_slurm import Executor

    check, polls = Executor.check_active_jobs, Counter[str]()

    async def check_active_jobs(self: Any, active_jobs: list[Any]) -> AsyncIterator[Any]:
        waiting = [info async for info in check(self, active_jobs)]
        states = slurm.job_states(self.run_uuid) if waiting else None
        for info in waiting:
            number = str(info.external_jobid)
            state = "unknown" if states is None else states.get(number)
            polls[number] = polls[number] + 1 if state in (None, "PREEMPTED") else 0
            if polls[number]:
                self.next_seconds_between_status_checks = SECONDS_TO_NEXT_POLL
            if polls[number] < POLLS_TO_GIVE_UP:
                yield info
            elif all(Path(path).exists() for path in info.job.output):
                self.report_job_success(info)
            else:
                if state and info.job.restart_times:
                    # Preemption is no fault of the job, and uses up no retry.
                    info.job.attempt -= 1
                ended = "was preempted" if state else "has left the queue unfinished"
                self.report_job_error(info, msg=f"The Slurm job {number} {ended}. ")

    Executor.check_active_jobs = check_active_jobs
