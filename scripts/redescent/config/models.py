"""The settings at the top of a config, and those that every study has."""

import re
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, Field

from redescent.config import MINIMUM_EFFECT
from redescent.data.portal.access import Access
from redescent.fields import Count, Index, Names, Positive, Strict
from redescent.machine import Device

Model = TypeVar("Model", bound=BaseModel)


def _minutes(duration: Any) -> int:
    # A unit is needed, as YAML reads Slurm's 24:00:00 as the number 86400.
    if not (match := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) *(m|min|h|d)", str(duration))):
        raise ValueError("needs a number and a unit, as in 30m, 12h or 2d")
    return int(float(match[1]) * {"m": 1, "h": 60, "d": 1440}[match[2][0]])


# Only harmless characters, as Snakemake passes these names on through a shell.
SlurmName = Annotated[str, Field(pattern=r"^\w[\w.,:@+-]*$")]
# The form that Snakemake's plugin takes, as in gpu:a100:1.
Gres = Annotated[str, Field(pattern=r"^\w+(:[\w.]+)?(:\d+)?$")]
Constraint = Annotated[str, Field(pattern=r"^\w[\w.,:&|+-]*$")]


class Site(Strict):
    """What a Slurm cluster needs to be told. `time_limit` is held in minutes."""

    slurm_account: SlurmName | None = None
    slurm_partition: SlurmName | None = None
    slurm_gpu_partition: SlurmName | None = None
    slurm_gres: Gres | None = None
    slurm_gpu_constraint: Constraint | None = None
    time_limit: Annotated[int, BeforeValidator(_minutes), Field(ge=1)] = 24 * 60

    def partition(self, gpu: bool) -> str | None:
        return (self.slurm_gpu_partition if gpu else None) or self.slurm_partition


class Saving(Strict):
    checkpoint_seconds: Positive = 600
    keep_weights: bool = False


class TopLevel(Access, Site, Saving):
    suite: str
    studies: Names | None = None
    device: Device = "auto"
    max_seeds: Count | None = None
    partial: bool = False
    use_reference: bool = False
    minimum_effect: Positive = MINIMUM_EFFECT
    datasets: dict[str, dict[str, Any]]
    suites: dict[str, dict[str, dict[str, Any]]]

    def part(self, model: type[Model]) -> Model:
        """The settings that belong to one of the base classes."""
        return model.model_construct(**{key: getattr(self, key) for key in model.model_fields})


class StudyOptions(Strict):
    """The keys of a study that are not swept, and are no part of a run's identity."""

    dataset: str | None = None
    seeds: Count = 5
    first_seed: Index = 0
    seeds_per_job: Count = 1
    metric: Names | None = None
    figure: str | None = None
    note: str | None = None
