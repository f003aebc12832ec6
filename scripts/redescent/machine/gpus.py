"""The GPUs of this machine, found without a framework."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from urllib.parse import quote

from redescent.store.locks import Lock

VISIBLE = "CUDA_VISIBLE_DEVICES"


def visible() -> list[str]:
    if VISIBLE in os.environ:
        names = (name.strip() for name in os.environ[VISIBLE].split(","))
        return list(takewhile(lambda name: name not in ("", "-1", "NoDevFiles"), names))
    return [str(number) for number, _ in enumerate(Path("/dev").glob("nvidia[0-9]*"))]


def present() -> bool:
    return bool(visible()) and any(Path("/dev").glob("nvidia[0-9]*"))


def _first_free(names: list[str], folder: Path) -> tuple[str, Lock]:
    host = os.uname().nodename
    locks = {name: Lock(folder / quote(f"gpu-{host}-{name}", safe="")) for name in names}
    while True:
        for name, lock in locks.items():
            if lock.acquire(wait=False):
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
