"""What each kind of job is told. A job reads only its spec, never the live config."""

import json
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Literal, Self

from pydantic import ConfigDict

from redescent import store
from redescent.config import Access, Saving
from redescent.cost import Resources
from redescent.identity import digest
from redescent.runs import Run
from redescent.settings import Learning, Processor, Settings, Strict
from redescent.sources import Data, Source

TABLE_FILES = ("runs.csv", "curves.csv")
STUDY_FILE = "study.json"
FIGURE_FORMATS = ("pdf", "png")
REPORT_FILES = VERDICTS_FILE, CLAIMS_FILE, REPORT_FILE = "verdicts.csv", "claims.csv", "report.html"
REPORT_SPEC = ".report.json"

# From the strongest to the weakest.
Scope = Literal["paper", "miniature", "simulated"]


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
        """An empty file that stands for work with no output of its own."""
        return store.marker(self.kind, self.id)

    def write(self) -> None:
        store.write(self.path, self.text)

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())


def source_ids(data: Data | None) -> tuple[str, ...]:
    return tuple(source.id for source in data.sources) if data else ()


class PeekSpec(Spec):
    kind = "peek"
    sources: tuple[Source, ...] = ()
    access: Access = Access()


class ShardSpec(Spec):
    kind = "shard"
    source: Source
    access: Access

    @property
    def marker(self) -> Path:
        return store.marker(self.kind, self.source.id)

    @property
    def minutes(self) -> int:
        return 5 + self.source.size.n_bytes // 10**8


class Demand(Strict):
    """What one study needs of its data."""

    setting: str
    data: Data
    points: tuple[Settings, ...]


class CheckSpec(Spec):
    kind = "check"
    demands: tuple[Demand, ...] = ()

    @property
    def awaited(self) -> tuple[Path, ...]:
        return (self.marker,) if self.demands else ()


class TrainSpec(Spec):
    kind = "train"
    title: str
    settings: Settings
    seeds: tuple[int, ...]
    data: tuple[str, ...]
    after: tuple[Path, ...]
    saving: Saving
    resources: Resources
    # In minutes, for a job that is sent to Slurm.
    time_limit: int | None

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
    def framework(self) -> str:
        return "torch" if isinstance(self.settings, Learning) else "jax"

    @property
    def runs(self) -> list[Run]:
        return [Run(self.settings, seed, self.data) for seed in self.seeds]


def content_digest(spec_text: str) -> str:
    """Of what a product shows. A product of older code still shows the right thing."""
    return digest({key: value for key, value in json.loads(spec_text).items() if key != "code"})


class Product(Spec):
    """Files under results/<suite>/, with a copy of the spec that they were made from."""

    suite: str

    @property
    def files(self) -> list[Path]:
        raise NotImplementedError

    @property
    def copy_path(self) -> Path:
        raise NotImplementedError

    @cached_property
    def content(self) -> str:
        return content_digest(self.text)

    @property
    def is_current(self) -> bool:
        return store.holds(self.copy_path, self.text)


class TableSpec(Product):
    kind = "table"
    format: int = 1
    name: str
    dataset: str | None
    classes: tuple[str, ...]
    credit: str
    note: str | None
    swept: tuple[str, ...]
    seeds: int
    runs: tuple[str, ...]
    # The table is partial if any of the study's runs are missing.
    n_missing: int
    code: str

    @property
    def folder(self) -> Path:
        return store.tables(self.suite, self.name)

    @property
    def files(self) -> list[Path]:
        return [self.folder / name for name in TABLE_FILES]

    @property
    def copy_path(self) -> Path:
        return self.folder / STUDY_FILE

    @property
    def mem_mb(self) -> int:
        return 500 + len(self.runs) // 5


class FigureSpec(Product):
    kind = "figure"
    name: str
    tables: dict[str, str]
    code: str

    @property
    def folder(self) -> Path:
        return store.RESULTS / self.suite / "figures"

    @property
    def files(self) -> list[Path]:
        return [self.folder / f"{self.name}.{suffix}" for suffix in FIGURE_FORMATS]

    @property
    def copy_path(self) -> Path:
        return self.folder / ".specs" / f"{self.name}.json"


class Standing(Strict):
    """Of a study in its suite, and towards the documents."""

    place: int
    figure: str | None
    scope: Scope


class ReportSpec(Product):
    kind = "report"
    studies: dict[str, Standing]
    left_out: tuple[str, ...]
    tables: dict[str, str]
    figures: tuple[str, ...]
    minimum_effect: float
    code: str

    @property
    def files(self) -> list[Path]:
        return [self.copy_path.with_name(name) for name in REPORT_FILES]

    @property
    def copy_path(self) -> Path:
        return store.RESULTS / self.suite / REPORT_SPEC


class SuiteSpec(Product):
    """The index of a suite. As it changes with any product, no change leaves Snakemake idle."""

    kind = "suite"
    tables: dict[str, str]
    figures: dict[str, str]
    report: str | None = None

    @property
    def files(self) -> list[Path]:
        return []

    @property
    def copy_path(self) -> Path:
        return store.RESULTS / self.suite / "suite.json"
