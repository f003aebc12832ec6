"""Asks Slurm about time limits, and puts a job back in its queue."""

import os
import re
import shutil
import subprocess
from functools import cache


def _ask(*command: str) -> str | None:
    try:
        return subprocess.check_output(command, text=True, timeout=120)
    except (OSError, subprocess.SubprocessError) as error:
        print(f"Slurm's {command[0]} failed: {error!r}")
        return None


def parse_seconds(text: str) -> int | None:
    """The seconds in `[days-][hours:]minutes:seconds`, or None for a word such as UNLIMITED."""
    if not (match := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+)", text.strip())):
        return None
    days, hours, minutes, seconds = map(int, match.groups("0"))
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds


@cache
def longest_minutes(partitions: str | None) -> int | None:
    """The time limit of these partitions. Slurm would accept a longer job and never start it."""
    if not shutil.which("sinfo"):
        return None
    limits = []
    for line in (_ask("sinfo", "--noheader", "--format=%P %l") or "").splitlines():
        name, limit = line.split()
        chosen = name.rstrip("*") in partitions.split(",") if partitions else name.endswith("*")
        if chosen and (seconds := parse_seconds(limit)):
            limits.append(seconds // 60)
    return min(limits, default=None)


def seconds_left() -> int | None:
    if not (job := os.environ.get("SLURM_JOB_ID")):
        return None
    return parse_seconds(_ask("squeue", "--noheader", "--format=%L", "--jobs", job) or "")


def requeue() -> None:
    """To Snakemake the job is still the same one, so this uses up none of its retries."""
    _ask("scontrol", "requeue", os.environ["SLURM_JOB_ID"])


def job_states(name: str) -> dict[str, str] | None:
    """Of all jobs of this name that Slurm still remembers, or None if it does not answer."""
    listed = _ask("squeue", "--noheader", "--states=all", "--format=%i %T", "--name", name)
    return None if listed is None else dict(re.findall(r"^(\S+) (\S+)", listed, re.MULTILINE))
