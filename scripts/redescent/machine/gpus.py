"""The GPUs of this machine, found without a framework."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock, Timeout

VISIBLE = "CUDA_VISIBLE_DEVICES"


def visible() -> list[str]:
    if VISIBLE in os.environ:
        names = (name.strip() for name in os.environ[VISIBLE].split(","))
        return list(takewhile(lambda name: name not in ("", "-1", "NoDevFiles"), names))
    return [str(number) for number, _ in enumerate(Path("/dev").glob("nvidia[0-9]*"))]


def present() -> bool:
    return bool(visible()) and any(Path("/dev").glob("nvidia[0-9]*"))


def _first_free(names: list[str], locks: Path) -> tuple[str, FileLock]:
    while True:
        for name in names:
            lock = FileLock(locks / quote(f"gpu-{os.uname().nodename}-{name}", safe=""))
            with suppress(Timeout):
                lock.acquire(blocking=False)
                return name, lock
        time.sleep(1)


@contextmanager
def claim_one(locks: Path) -> Iterator[None]:
    """Wait for a GPU that no other job uses, and hide the others from this process.

    Snakemake counts GPUs but does not assign them, so jobs agree through the folder `locks`.
    """
    if not (names := visible()):
        yield
        return
    os.environ[VISIBLE], lock = _first_free(names, locks)
    print(f"GPU {os.environ[VISIBLE]}")
    try:
        yield
    finally:
        lock.release()
