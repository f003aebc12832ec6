"""Digests, by which every stored thing is named."""

import hashlib
import json
from pathlib import Path
from typing import Any

from redescent import store

# Raise a task's revision when its numbers change, be it through the draw of its samples,
# its training or its metrics. All of its runs are then trained again.
REVISIONS = {"classification": 1, "regression": 1, "vmc": 1, "supervised": 1, "random_features": 1}
# Likewise when a reader makes other values of the same files. This renames shards and runs.
READER_REVISIONS = {"events": 1, "jets": 1}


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
            store.write(cached, hashlib.file_digest(file, "sha256").hexdigest())
    return cached.read_text()


def code_digest(*packages: str) -> str:
    """Changes with the source of these subpackages, so that their cheap steps are run again."""
    root = Path(__file__).parent
    files = sorted(file for package in packages for file in (root / package).rglob("*"))
    files = [file for file in files if file.suffix in (".py", ".html")]
    return digest([file.read_text(encoding="utf-8") for file in files])
