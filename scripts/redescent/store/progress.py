"""What an unfinished run tells `redescent status` about itself."""

from contextlib import suppress
from pathlib import Path
from typing import Literal, Protocol

from pydantic import BaseModel, ValidationError

from redescent import store
from redescent.store import atomic
from redescent.store.locks import Lock

State = Literal["done", "running", "failed", "waiting"]


class Progress(BaseModel):
    log: Path
    step: int = 0
    steps: int | None = None
    paused: bool = False
    error: str | None = None

    def write(self, run_id: str) -> None:
        atomic.write(store.progress_file(run_id), self.model_dump_json())


class Observable(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def finished(self) -> bool: ...


def run_lock(run_id: str) -> Lock:
    """The lock that a job holds while it trains this run. It is freed even if the job is killed."""
    return Lock(store.record(run_id).with_name("lock"))


def is_being_trained(run_id: str) -> bool:
    return run_lock(run_id).is_held


def observe(run: Observable) -> tuple[State, Progress | None]:
    run_id, progress = run.id, None
    with suppress(FileNotFoundError, ValidationError):
        progress = Progress.model_validate_json(store.progress_file(run_id).read_bytes())
    running = progress is not None and is_being_trained(run_id)
    # Asked last, so that a run that ends meanwhile is not taken for a killed one.
    if run.finished:
        return "done", None
    if running:
        return "running", progress
    return "waiting" if progress is None or progress.paused else "failed", progress
