"""The list of all tasks."""

from typing import Any

from redescent.errors import InputError
from redescent.tasks.base import Task
from redescent.tasks.hep.classification.task import CLASSIFICATION
from redescent.tasks.hep.regression.task import REGRESSION
from redescent.tasks.nqs.random_features.task import RANDOM_FEATURES
from redescent.tasks.nqs.supervised.task import SUPERVISED
from redescent.tasks.nqs.vmc.task import VMC

TASKS: dict[str, Task[Any]] = {
    task.name: task for task in (CLASSIFICATION, REGRESSION, VMC, SUPERVISED, RANDOM_FEATURES)
}


def task_named(name: str) -> Task[Any]:
    """For names in stored files, which a later release may have written."""
    if name not in TASKS:
        raise InputError(f"This release of redescent has no task {name!r}. Upgrade it.")
    return TASKS[name]
