"""The specs of the jobs that prepare data and that train."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from redescent import bundle, store
from redescent.config.models import Saving
from redescent.data.demands import Demand
from redescent.data.portal.access import Access
from redescent.data.sources import Source
from redescent.fields import Strict
from redescent.machine import Processor
from redescent.machine.cost import Resources
from redescent.specs.base import Spec
from redescent.specs.runs import Run
from redescent.tasks.base import Settings
from redescent.tasks.registry import task_named


class PeekSpec(Spec):
    kind = "peek"
    sources: tuple[Source, ...] = ()
    access: Access = Access()
    demands: tuple[Demand, ...] = ()


class ShardSpec(Spec):
    kind = "shard"
    source: Source
    access: Access
    # Only for a download, which should not go on for a day beside a class that is too small.
    demands: tuple[Demand, ...] = ()

    @property
    def marker(self) -> Path:
        return store.marker(self.kind, self.source.id)

    @property
    def minutes(self) -> int:
        return 5 + self.source.size.n_bytes // 10**8


class CopiesSpec(PeekSpec):
    kind = "copies"


def _as_its_task_defines(settings: Any) -> Any:
    if isinstance(settings, dict):
        return task_named(settings["task"]).settings.model_validate(settings)
    return settings


AnySettings = Annotated[SerializeAsAny[Settings], BeforeValidator(_as_its_task_defines)]


class Trial(Strict):
    """A run whose first step shows whether a user's code works."""

    settings: AnySettings
    data: tuple[str, ...]


class CheckSpec(Spec):
    kind = "check"
    # Raise it when the checks grow, so that unfinished studies must pass them again.
    revision: int = 2
    demands: tuple[Demand, ...] = ()
    trials: tuple[Trial, ...] = ()

    @property
    def awaited(self) -> tuple[Path, ...]:
        return (self.marker,) if self.demands or self.trials else ()


class TrainSpec(Spec):
    kind = "train"
    title: str
    settings: AnySettings
    seeds: tuple[int, ...]
    # The ids of the shards, and the markers of the jobs that must be done first.
    data: tuple[str, ...]
    after: tuple[Path, ...]
    needs: str | None = None
    saving: Saving
    resources: Resources
    # In minutes, for a job that is sent to Slurm.
    time_limit: int | None
    # How such a job asks for its GPU. Slurm's job reads these here, as it makes no plan.
    gres: str | None = None
    constraint: str | None = None

    @property
    def gpus(self) -> int:
        """Snakemake's resource `gpu`, which the Slurm plugin would send as --gpus."""
        return 0 if self.gres else self.resources.gpu

    @property
    def device(self) -> Processor:
        return "cuda" if self.resources.gpu else "cpu"

    @property
    def on_slurm(self) -> bool:
        return self.time_limit is not None

    def mem_mb(self, attempt: int) -> int:
        """A job that failed may have lacked memory or time, so each retry gets more."""
        return self.resources.mem_mb * (1 + attempt) // 2

    def runtime(self, attempt: int) -> int:
        minutes = self.resources.runtime * attempt
        return min(minutes, self.time_limit or minutes)

    @property
    def conda_file(self) -> str:
        return str(bundle.WORKFLOW / "envs" / f"{task_named(self.settings.task).environment}.yaml")

    @property
    def runs(self) -> list[Run]:
        return [Run(self.settings, seed, self.data, self.needs) for seed in self.seeds]
