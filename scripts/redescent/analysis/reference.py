"""The reference results: tables that are kept in git, with all that is needed to draw them."""

from collections.abc import Iterator
from pathlib import Path

from redescent import store
from redescent.analysis.report import write_findings
from redescent.analysis.suite import Provenance, Study, Suite, read_suite
from redescent.analysis.tables import read_tables, write_csv
from redescent.config import MINIMUM_EFFECT
from redescent.errors import InputError
from redescent.fields import Strict
from redescent.specs.products import (
    REPORT_SPEC,
    STUDY_FILE,
    TABLE_FILES,
    ReportSpec,
    Standing,
    TableSpec,
)
from redescent.store import atomic

ORIGIN_FILE = "origin.json"


class Origin(Strict):
    format: int = 1
    standing: Standing
    provenance: Provenance


def _read(folder: Path) -> Suite:
    studies = {}
    for path in folder.glob(f"tables/*/{ORIGIN_FILE}"):
        origin = Origin.model_validate_json(path.read_bytes())
        studies[path.parent.name] = Study(
            read_tables(path.parent), origin.standing, origin.provenance
        )
    ordered = sorted(studies.items(), key=lambda item: (item[1].standing.place, item[0]))
    return Suite(folder.name, dict(ordered), MINIMUM_EFFECT)


def reference_suites(root: Path) -> Iterator[Suite]:
    return (_read(tables.parent) for tables in sorted(root.glob("*/tables")))


def archive(folder: Path) -> None:
    """Copy the studies of a suite's report into the reference. Its other studies stay there."""
    if folder.resolve().parent != store.RESULTS.resolve() or not (folder / REPORT_SPEC).exists():
        raise InputError(
            f"'{folder}' is no suite with a report under '{store.RESULTS}' of the working "
            "directory. Run the suite to its end first."
        )
    suite = read_suite(ReportSpec.read(folder / REPORT_SPEC))
    if suite.minimum_effect != MINIMUM_EFFECT:
        raise InputError(
            f"minimum_effect: reference results are judged with {MINIMUM_EFFECT}, and this report "
            f"with {suite.minimum_effect}. Run the suite again without that setting."
        )
    kept = store.REFERENCE / suite.name
    for name, study in suite.studies.items():
        runs, curves = (kept / "tables" / name / file for file in TABLE_FILES)
        atomic.write(runs, (folder / "tables" / name / runs.name).read_text("utf-8"))
        # Rounding halves the size of the curves, which are most of it.
        write_csv(study.tables.curves, curves, digits=6)
        # The paths of the data mean nothing on another machine.
        portable = TableSpec(**study.tables.study.model_dump(exclude={"data"}))
        atomic.write(runs.with_name(STUDY_FILE), portable.text)
        origin = Origin(standing=study.standing, provenance=study.provenance)
        atomic.write(runs.with_name(ORIGIN_FILE), origin.model_dump_json(indent=1) + "\n")
        print(f"{runs.parent}: {len(study.tables.runs)} runs")
    write_findings(_read(kept), kept)
