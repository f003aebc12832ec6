"""Where things are kept, relative to the working directory, and how they are written."""

import os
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
LOCKS = STORE / "locks"
CACHE = STORE / "cache"
REFERENCE = RESULTS / "reference"
REDRAWN = RESULTS / "reference_figures"
RESERVED_SUITES = (STORE.name, REFERENCE.name, REDRAWN.name)
# The tables and figures of an unfinished suite stand under its name with this ending.
PARTIAL = ".partial"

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


def checkpoint(run_id: str) -> Path:
    return RUNS / run_id / "checkpoint.npz"


def weights(run_id: str) -> Path:
    return RUNS / run_id / "weights.npz"


def progress(run_id: str) -> Path:
    return RUNS / run_id / "progress.json"


def train_log(job_id: str) -> Path:
    return LOGS / "train" / f"{job_id}.log"


@contextmanager
def replacing(path: Path, durable: bool = False) -> Iterator[Path]:
    """A scratch path that becomes `path` on success, so that no one sees half a file.

    What is `durable` is also whole after the machine has crashed, at the cost of a wait.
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
    """Remove what a killed process left half written. Only the holder of a lock may."""
    for scratch in path.parent.glob(f".{path.name}.*"):
        scratch.unlink()


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Be the only process that makes `path`."""
    with FileLock(path.with_name(f".{path.stem}.lock")):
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
    """A folder that holds only this package, and so shadows no library of another environment."""
    link = CACHE / "import" / package.name
    if link.resolve() != package.resolve():
        with replacing(link) as scratch:
            scratch.symlink_to(package)
    return link.parent.absolute()
