"""Where things are kept, relative to the working directory, and how they are written."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

RESULTS = Path("results")
STORE = RESULTS / "store"
RUNS = STORE / "runs"
SHARDS = STORE / "shards"
DOWNLOADS = STORE / "downloads"
SPECS = STORE / "specs"
LOGS = STORE / "logs"
CACHE = STORE / "cache"
RESERVED_SUITES = (STORE.name, "reference")

SHARD_FORMAT = 1


def shard(source_id: str) -> Path:
    return SHARDS / f"{source_id}.v{SHARD_FORMAT}.h5"


def spec(kind: str, spec_id: str) -> Path:
    return SPECS / kind / f"{spec_id}.json"


def marker(kind: str, spec_id: str) -> Path:
    return STORE / "markers" / kind / spec_id


def tables(suite: str, study: str) -> Path:
    return RESULTS / suite / "tables" / study


def record(run_id: str) -> Path:
    return RUNS / run_id / "run.json"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` on success, so that no one sees half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Be the only process that makes `path`, and clear what a killed one left half written."""
    with FileLock(path.with_name(f".{path.stem}.lock")):
        for scratch in path.parent.glob(f".{path.name}.*"):
            scratch.unlink()
        yield


def holds(path: Path, text: str) -> bool:
    return path.exists() and path.read_text(encoding="utf-8") == text


def write(path: Path, text: str) -> None:
    """Write atomically. A file that already holds `text` keeps its time."""
    if not holds(path, text):
        with replacing(path) as scratch:
            scratch.write_text(text, encoding="utf-8")
