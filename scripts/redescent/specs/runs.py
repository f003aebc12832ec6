"""A run, and the identity from which it gets its name."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from redescent import store
from redescent.store.copies import Copies, known_copies
from redescent.store.identity import digest
from redescent.store.records import read_record
from redescent.tasks.base import Settings, Task, plain_name
from redescent.tasks.registry import task_named


@dataclass(frozen=True)
class Run:
    """One network, trained with one seed on the shards that `data` names."""

    settings: Settings
    seed: int
    data: tuple[str, ...]
    # A metric that its study judges, and that the record of an earlier release may lack.
    needs: str | None = None

    @property
    def task(self) -> Task[Any]:
        return task_named(self.settings.task)

    @property
    def identity(self) -> dict[str, Any]:
        # Unset settings are left out, so that a new optional one renames no finished run.
        return {
            "settings": self.settings.model_dump(exclude_none=True),
            "seed": self.seed,
            "data": self.data,
            "revision": self.task.revision,
        }

    @cached_property
    def id(self) -> str:
        return digest(self.identity)

    @property
    def copies(self) -> Copies:
        return (known_copies(map(store.shard, self.data)) if self.data else None) or Copies()

    @property
    def finished(self) -> bool:
        """A name is fixed before any row is read, so only the record can show a wrong split."""
        if not store.record(self.id).exists():
            return False
        if (split := self.copies.split) == 1 and not self.needs:
            return True
        record = read_record(self.id)
        has_all = self.needs in (None, *map(plain_name, record.metrics))
        return record.split >= split and (has_all or record.status == "diverged")
