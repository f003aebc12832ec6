"""How much memory a job on this machine can have."""

import subprocess
from contextlib import suppress
from pathlib import Path

import psutil

# A container, or a batch job, may be given less than the machine has.
GROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")


def host_mb() -> int:
    n_bytes = int(psutil.virtual_memory().total)
    with suppress(OSError, ValueError):
        n_bytes = min(n_bytes, int(GROUP_LIMIT.read_text()))
    return n_bytes // 10**6


def gpu_mb() -> int | None:
    """That of the largest card, or None if the driver does not tell."""
    query = ["nvidia-smi", "--query-gpu=memory.total", "--format=csv,noheader,nounits"]
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        return max(map(int, subprocess.check_output(query, timeout=20).split())) * 2**20 // 10**6
    return None
