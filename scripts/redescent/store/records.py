"""The record that a finished run leaves: run.json."""

import json
from typing import Any, Literal

from pydantic import BaseModel

from redescent import store
from redescent.errors import InputError

RECORD_FORMAT = 1

Status = Literal["ok", "diverged", "collapsed"]
Metrics = dict[str, float]


class Record(BaseModel):
    """All that is kept of a run. Values that are not finite are stored as null."""

    format: int = RECORD_FORMAT
    identity: dict[str, Any]
    status: Status
    n_params: int
    train_counts: list[int]
    train_seconds: float
    resumed_from_step: int = 0
    # The revision of the split, and the rows of the data that repeat another. See store/copies.py.
    split: int = 1
    n_copies: int = 0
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
