"""A run, its identity, and the record that it leaves."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel

from redescent import store
from redescent.errors import InputError
from redescent.identity import REVISIONS, digest
from redescent.settings import Settings

RECORD_FORMAT = 1

Status = Literal["ok", "diverged", "collapsed"]
Metrics = dict[str, float]


@dataclass(frozen=True)
class Run:
    """One network, trained with one seed on the shards that `data` names."""

    settings: Settings
    seed: int
    data: tuple[str, ...]

    @property
    def identity(self) -> dict[str, Any]:
        # Unset settings are left out, so that a new optional one renames no finished run.
        return {
            "settings": self.settings.model_dump(exclude_none=True),
            "seed": self.seed,
            "data": self.data,
            "revision": REVISIONS[self.settings.task],
        }

    @cached_property
    def id(self) -> str:
        return digest(self.identity)

    @property
    def finished(self) -> bool:
        return store.record(self.id).exists()


class Record(BaseModel):
    """All that is kept of a run. Values that are not finite are stored as null."""

    format: int = RECORD_FORMAT
    identity: dict[str, Any]
    status: Status
    n_params: int
    train_counts: list[int]
    train_seconds: float
    resumed_from_step: int = 0
    metrics: dict[str, int | float | str | None]
    curves: list[dict[str, int | float | None]]
    provenance: dict[str, str]


def read_record(run_id: str) -> Record:
    path = store.record(run_id)
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > RECORD_FORMAT:
            raise InputError(f"'{path}' comes from a later release. Upgrade redescent to read it.")
        return Record.model_validate(stored)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"'{path}' is missing or damaged. Delete its folder to train that run again."
        ) from error
