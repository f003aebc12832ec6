"""A suite's tables, with what the claims and the report need to know of each study."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from redescent import store
from redescent.analysis.tables import Tables, read_tables
from redescent.fields import Strict
from redescent.specs.products import ReportSpec, Standing, TableSpec
from redescent.store.records import read_record
from redescent.store.reference import ORIGIN_FILE, reference_runs

# The distinct values among a study's runs: of the date, the commit, the device and each library.
Provenance = dict[str, list[str]]


@dataclass(frozen=True)
class Study:
    tables: Tables
    standing: Standing
    provenance: Provenance


@dataclass(frozen=True)
class Suite:
    name: str
    studies: dict[str, Study]
    minimum_effect: float
    left_out: tuple[str, ...] = ()

    def of_figure(self, figure: str) -> list[Study]:
        return [study for study in self.studies.values() if study.standing.figure == figure]


class Origin(Strict):
    """origin.json, which stands beside a study's reference tables."""

    format: int = 1
    standing: Standing
    provenance: Provenance
    basis: str | None = None

    @classmethod
    def read(cls, folder: Path) -> "Origin":
        return cls.model_validate_json((folder / ORIGIN_FILE).read_bytes())


def joined(parts: Iterable[Provenance]) -> Provenance:
    seen = defaultdict(set)
    for part in parts:
        for key, values in part.items():
            seen[key].update(values)
    return {key: sorted(values) for key, values in seen.items()}


def _provenance(study: TableSpec) -> Iterator[Provenance]:
    borrowed = {*(study.borrowed or ())}
    folders = reference_runs() if borrowed else {}
    yield from (Origin.read(folder).provenance for folder in {folders[run] for run in borrowed})
    for run in (run for run in study.runs if run not in borrowed):
        own = read_record(run).provenance.items()
        yield {
            key: [value[: len("yyyy-mm-dd")] if key == "finished" else value] for key, value in own
        }


def read_studies(suite: str, standings: Mapping[str, Standing]) -> dict[str, Study]:
    studies = {}
    for name, standing in standings.items():
        tables = read_tables(store.tables(suite, name))
        studies[name] = Study(tables, standing, joined(_provenance(tables.study)))
    return studies


def read_suite(spec: ReportSpec) -> Suite:
    studies = read_studies(spec.suite, spec.studies)
    return Suite(spec.suite, studies, spec.minimum_effect, spec.left_out)
