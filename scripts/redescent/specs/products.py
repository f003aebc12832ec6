"""The specs of the tables, figures and report under results/<suite>/."""

import json
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from redescent import store
from redescent.config import MINIMUM_EFFECT
from redescent.data.sources import Data
from redescent.errors import InputError, suggest
from redescent.fields import Strict
from redescent.specs.base import Spec
from redescent.store import atomic
from redescent.store.identity import digest
from redescent.store.reference import STUDY_FILE

TABLE_FILES = ("runs.csv", "curves.csv")
FIGURE_FORMATS = ("pdf", "png")
REPORT_FILES = VERDICTS_FILE, CLAIMS_FILE, REPORT_FILE = "verdicts.csv", "claims.csv", "report.html"
SUITE_FILE = "suite.json"
REPORT_SPEC = ".report.json"

# How much a study can say about the documents, from the most to the least.
Scope = Literal["paper", "miniature", "other_data", "simulated"]
_IF_SET = Field(exclude_if=lambda value: value is None)


def content_digest(spec_text: str) -> str:
    """Hash of the spec without the code and the paths. If those change, files are only remade."""
    return digest({k: v for k, v in json.loads(spec_text).items() if k not in ("code", "data")})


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
        return atomic.holds(self.copy_path, self.text)


class TableSpec(Product):
    kind = "table"
    format: int = 1
    name: str
    dataset: str | None
    classes: tuple[str, ...]
    credit: str
    note: str | None
    # The settings that have more than one value in the study.
    swept: tuple[str, ...]
    seeds: int
    runs: tuple[str, ...]
    # The table is partial if any of the study's runs are missing.
    n_missing: int
    # These are written only if set, so that the spec of a stored table keeps its digest.
    metric: Annotated[tuple[str, ...] | None, _IF_SET] = None
    # Those of the `runs` that are taken from the reference results.
    borrowed: Annotated[tuple[str, ...] | None, _IF_SET] = None
    signal: Annotated[str | None, _IF_SET] = None
    # Tells `predict` how the files were read. No table depends on it.
    data: Annotated[Data | None, _IF_SET] = None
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


def read_study(folder: Path) -> TableSpec:
    """The spec of the tables in a folder that a user names."""
    if not all((folder / name).is_file() for name in (STUDY_FILE, *TABLE_FILES)):
        known = [str(path.parent) for path in store.RESULTS.glob(f"*/tables/*/{STUDY_FILE}")]
        raise InputError(f"'{folder}' holds no tables of a study. {suggest(str(folder), known)}")
    try:
        return TableSpec.read(folder / STUDY_FILE)
    except ValueError:
        raise InputError(f"'{folder / STUDY_FILE}' is damaged, or from a later release.") from None


class FigureSpec(Product):
    kind = "figure"
    name: str
    # The content digest of each study's table.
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
    """A study's position in its suite, the document's figure that it goes into, and its scope."""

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
    """Lists the products of a suite. It changes with any of them, which makes Snakemake start."""

    kind = "suite"
    tables: dict[str, str]
    figures: dict[str, str]
    report: str | None = None
    # For `redescent archive`.
    studies: dict[str, Standing] = Field(default_factory=dict)
    minimum_effect: float = MINIMUM_EFFECT

    @property
    def files(self) -> list[Path]:
        return []

    @property
    def copy_path(self) -> Path:
        return store.RESULTS / self.suite / SUITE_FILE
