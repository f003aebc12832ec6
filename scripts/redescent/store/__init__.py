"""The paths of all that is stored, relative to the working directory."""

from pathlib import Path

RESULTS = Path("results")
STORE = RESULTS / "store"
RUNS = STORE / "runs"
SHARDS = STORE / "shards"
COPIES = STORE / "copies"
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
# HDF5's own locks fail on some clusters, and no file is changed once it can be read.
WITHOUT_HDF5_LOCKS = {"HDF5_USE_FILE_LOCKING": "FALSE"}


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


def best_weights(run_id: str) -> Path:
    return RUNS / run_id / "best_weights.npz"


def progress_file(run_id: str) -> Path:
    return RUNS / run_id / "progress.json"


def train_log(job_id: str) -> Path:
    return LOGS / "train" / f"{job_id}.log"
