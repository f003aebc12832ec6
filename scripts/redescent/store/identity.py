"""The hashes by which runs, shards and specs are named."""

import hashlib
import json
from pathlib import Path
from typing import Any

from redescent import store
from redescent.store import atomic


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    """The SHA-256 of a file, which is read again only when its size or its times change."""
    stat = path.stat()
    # ctime catches a replacement that keeps the size and restores the modification time.
    state = [str(path.resolve()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]
    cached = store.CACHE / "digests" / digest(state)
    if not cached.exists():
        with path.open("rb") as file:
            atomic.write(cached, hashlib.file_digest(file, "sha256").hexdigest())
    return cached.read_text()


def code_digest(package: Path) -> str:
    """Hash of all source in a package. Tables and figures are made again when it changes.

    No folder is left out: tasks, too, shape tables and figures, and both are cheap to make.
    """
    files = [f for f in package.rglob("*") if f.suffix in (".py", ".html") and f.is_file()]
    if not files:
        raise FileNotFoundError(f"'{package}' holds no source code")
    return digest({str(f.relative_to(package)): f.read_text(encoding="utf-8") for f in files})
