"""What the user asks of the logs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from redescent.cli.descent import names
from redescent.errors import InputError


@dataclass(frozen=True)
class Query:
    """The options of the same names. With None, the logs decide."""

    files: Sequence[Path]
    x: str
    y: str
    seed: str | None = None
    by: Sequence[str] = ()
    where: Sequence[str] = ()
    higher_is_better: bool | None = None
    reference: float | None = None

    def __post_init__(self) -> None:
        if len({self.x, self.y, self.seed or "seed", *self.by}) < 3 + len(self.by):
            raise InputError("--x, --y, --seed and --by must name different columns.")
        if "status" in (self.x, self.y):
            raise InputError("'status' says how a run ended, and cannot be --x or --y. Rename it.")
        if not math.isfinite(self.reference or 0):
            raise InputError("--reference must be a finite number.")

    @property
    def over_time(self) -> bool:
        return names.is_time(self.x)
