"""Checkpoints and weights: arrays in NumPy's npz, with a JSON header and never a pickle."""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from redescent import store
from redescent.errors import InputError
from redescent.store import atomic
from redescent.tasks.trainer import Arrays, Trainer
from redescent.training.loop import History

CHECKPOINT_FORMAT = 1
WEIGHTS_FORMAT = 1


def _write(path: Path, header: Mapping[str, Any], arrays: Arrays) -> None:
    with atomic.replacing(path, durable=True) as scratch, scratch.open("wb") as file:
        np.savez(file, header=json.dumps(header), **arrays, allow_pickle=False)


def save(run_id: str, trainer: Trainer, history: History, split: int = 1) -> None:
    header = {"format": CHECKPOINT_FORMAT, "run": run_id, "history": asdict(history)}
    header["split"] = split
    _write(store.checkpoint(run_id), header, trainer.state())


def save_weights(run_id: str, trainer: Trainer) -> None:
    _write(store.weights(run_id), {"format": WEIGHTS_FORMAT, "run": run_id}, trainer.weights())


def save_best_weights(run_id: str, trainer: Trainer, step: int) -> None:
    header = {"format": WEIGHTS_FORMAT, "run": run_id, "step": step}
    _write(store.best_weights(run_id), header, trainer.weights())


def kept_weights(run_id: str, step: int, last_step: int) -> Arrays | None:
    """The run's weights after this step, if they are stored."""
    for path in (store.best_weights(run_id), store.weights(run_id)):
        if path.exists() and _is_whole(path):
            with np.load(path, allow_pickle=False) as stored:
                arrays = dict(stored)
            header = json.loads(arrays.pop("header").item())
            if header["format"] <= WEIGHTS_FORMAT and header.get("step", last_step) == step:
                return arrays
    return None


def _is_whole(path: Path) -> bool:
    """Tests the archive's checksums first, so that no trainer is left half restored."""
    with path.open("rb") as file:
        try:
            return zipfile.ZipFile(file).testzip() is None
        # A damaged table of contents can raise any of these in Python's reader.
        except (zipfile.BadZipFile, EOFError, NotImplementedError, RuntimeError, ValueError):
            return False


def resume(run_id: str, trainer: Trainer, split: int = 1) -> History:
    """Bring a new trainer to the run's checkpoint, if it has one."""
    path = store.checkpoint(run_id)
    if not path.exists():
        return History()
    if not _is_whole(path):
        print(f"'{path}' is damaged, so the run starts again")
        return History()
    remedy = "Delete it to start that run again."
    try:
        with np.load(path, allow_pickle=False) as arrays:
            header = json.loads(arrays["header"].item())
            if header["format"] > CHECKPOINT_FORMAT:
                raise InputError(f"'{path}' comes from a later release. Upgrade redescent.")
            if header["run"] != run_id:
                raise InputError(f"'{path}' belongs to the run {header['run']}. {remedy}")
            if header.get("split", 1) != split:
                print(f"'{path}' was trained on copies of test rows, so the run starts again")
                return History()
            trainer.restore(arrays)
            return History(**header["history"])
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"'{path}' is no checkpoint of this run ({error}). {remedy}") from error
