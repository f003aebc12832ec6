"""What all specs share."""

from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self

from pydantic import ConfigDict

from redescent import store
from redescent.fields import Strict
from redescent.store import atomic
from redescent.store.identity import digest


class Spec(Strict):
    """A file named by its content, so that no later plan changes what a waiting job reads."""

    # NaN and infinity may mark missing values, and JSON has no numbers for them.
    model_config = ConfigDict(ser_json_inf_nan="strings")

    kind: ClassVar[str]

    @cached_property
    def text(self) -> str:
        return self.model_dump_json(indent=1) + "\n"

    @cached_property
    def id(self) -> str:
        return digest(self.text)

    @property
    def path(self) -> Path:
        return store.spec(self.kind, self.id)

    @property
    def marker(self) -> Path:
        """An empty file that tells Snakemake that a job without an output file is done."""
        return store.marker(self.kind, self.id)

    def write(self) -> None:
        atomic.write(self.path, self.text)

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())
