"""What a training job asks of Slurm: the time that it has left, and more of it."""

import os
import re
import subprocess


def _ask(*command: str) -> str | None:
    try:
        arguments = [*command, os.environ["SLURM_JOB_ID"]]
        return subprocess.check_output(arguments, text=True, timeout=120)
    except (KeyError, OSError, subprocess.SubprocessError) as error:
        print(f"Slurm's {command[0]} failed: {error!r}")
        return None


def parse_seconds(text: str) -> int | None:
    """Of `[days-][hours:]minutes:seconds`. Slurm has words for a time with no limit."""
    if not (match := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+)", text.strip())):
        return None
    days, hours, minutes, seconds = map(int, match.groups("0"))
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds


def seconds_left() -> int | None:
    return parse_seconds(_ask("squeue", "--noheader", "--format=%L", "--jobs") or "")


def requeue() -> None:
    """To Snakemake the job is still the same one, so this uses up none of its retries."""
    _ask("scontrol", "requeue")
