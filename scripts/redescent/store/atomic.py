"""Writes files so that no reader ever sees half of one."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from redescent import store
from redescent.store.locks import Lock


@contextmanager
def replacing(path: Path, durable: bool = False) -> Iterator[Path]:
    """Gives a scratch path, which is renamed to `path` if no error is raised.

    With `durable` the file is first flushed to disk, so that it also survives a machine's crash.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        yield scratch
        if durable:
            with scratch.open("rb") as file:
                os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def clear_scratch(path: Path) -> None:
    """Remove what a killed process left half written. The caller must hold the lock of `path`."""
    for scratch in path.parent.glob(f".{path.name}.*"):
        scratch.unlink()


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Wait until no other process is making `path`, and keep others out meanwhile."""
    with Lock(path.with_name(f".{path.stem}.lock")):
        clear_scratch(path)
        yield


def holds(path: Path, text: str) -> bool:
    return path.exists() and path.read_text(encoding="utf-8") == text


def write(path: Path, text: str, durable: bool = False) -> None:
    """Write atomically. A file that already holds `text` keeps its time."""
    if not holds(path, text):
        with replacing(path, durable) as scratch:
            scratch.write_text(text, encoding="utf-8")


def importable(package: Path) -> Path:
    """A folder with only a link to this package. On PYTHONPATH it hides no other library."""
    link = store.CACHE / "import" / package.name
    if link.resolve() != package.resolve():
        with replacing(link) as scratch:
            scratch.symlink_to(package)
    return link.parent.absolute()
