"""A suite's tables, with what the claims and the report need to know of each study."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from redescent import store
from redescent.analysis.tables import Tables, read_tables
from redescent.specs.products import ReportSpec, Standing
from redescent.store.records import read_record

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


def _provenance(runs: Iterable[str]) -> Provenance:
    seen = defaultdict(set)
    for run in runs:
        for key, value in read_record(run).provenance.items():
            seen[key].add(value[: len("yyyy-mm-dd")] if key == "finished" else value)
    return {key: sorted(values) for key, values in seen.items()}


def read_suite(spec: ReportSpec) -> Suite:
    studies = {}
    for name, standing in spec.studies.items():
        tables = read_tables(store.tables(spec.suite, name))
        studies[name] = Study(tables, standing, _provenance(tables.study.runs))
    return Suite(spec.suite, studies, spec.minimum_effect, spec.left_out)
