"""The reference results: tables that are kept in git, with all that is needed to draw them."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from redescent import store
from redescent.analysis.report import write_findings
from redescent.analysis.suite import Origin, Study, Suite, joined, read_studies
from redescent.analysis.tables import Tables, read_tables, with_points, write_csv
from redescent.config import MINIMUM_EFFECT
from redescent.data.sources import source_ids
from redescent.errors import InputError
from redescent.specs.products import SUITE_FILE, TABLE_FILES, SuiteSpec, TableSpec
from redescent.store import atomic
from redescent.store.identity import digest
from redescent.store.reference import ORIGIN_FILE, STUDY_FILE


def _read_study(folder: Path) -> Study:
    origin = Origin.read(folder)
    return Study(read_tables(folder), origin.standing, origin.provenance)


def _read(folder: Path) -> Suite:
    folders = (path.parent for path in folder.glob(f"tables/*/{ORIGIN_FILE}"))
    studies = {own.name: _read_study(own) for own in folders}
    ordered = sorted(studies.items(), key=lambda item: (item[1].standing.place, item[0]))
    return Suite(folder.name, dict(ordered), MINIMUM_EFFECT)


def reference_suites(root: Path) -> Iterator[Suite]:
    return (_read(tables.parent) for tables in sorted(root.glob("*/tables")))


def _united(parts: list[Tables], suite: str) -> Tables:
    """All runs of these tables of one study, in the order of their settings. The last ones win."""
    new, settings = parts[-1].study, parts[-1].task.settings.model_fields
    runs = pd.concat(part.runs for part in parts).drop_duplicates("run", keep="last")
    curves = pd.concat(p.curves for p in parts).drop_duplicates(["run", "step"], keep="last")
    hashes = parts[-1].task.settings.user_code.values()
    swept = [k for k in settings if k not in hashes and runs[k].nunique(dropna=False) > 1]
    n_planned = max(len(part.study.runs) + part.study.n_missing for part in parts)
    n_missing = max(0, n_planned - len(runs))
    if len(parts) > 1:
        runs = runs.sort_values([*swept, "seed"], kind="stable")
    tables = runs, with_points(curves, runs, swept)
    runs, curves = (table.drop(columns="partial", errors="ignore") for table in tables)
    changes = {
        "suite": suite,
        "swept": swept,
        "seeds": runs["seed"].nunique() if not n_missing else max(p.study.seeds for p in parts),
        "runs": tuple(runs["run"]),
        "n_missing": n_missing,
    }
    # The paths of the data mean nothing on another machine.
    study = TableSpec(**new.model_dump(exclude={"data", "borrowed"}) | changes)
    mark = {"partial": True} if n_missing else {}
    return Tables(study, runs.assign(**mark), curves.assign(**mark))


def _basis(tables: Tables) -> str:
    """A hash of what decides the results and stands in no column."""
    study, task = tables.study, tables.task
    return digest([task.name, task.revision, source_ids(study.data), study.signal])


def _can_join(kept: Tables, basis: str | None, new: Tables) -> bool:
    if basis not in (None, _basis(new)) or kept.task is not new.task:
        return False
    both, code = (
        pd.concat([kept.runs, new.runs]).drop_duplicates("run"),
        new.task.settings.user_code,
    )
    is_edited = any((both.groupby(key)[name].nunique() > 1).any() for key, name in code.items())
    # An earlier release stored no basis. But runs with the same settings have the same name.
    return not (is_edited or both.duplicated([*new.task.settings.model_fields, "seed"]).any())


def archive(folder: Path) -> None:
    """Add the finished runs in a suite's tables to the reference. All that is there stays."""
    is_here = folder.resolve().parent == store.RESULTS.resolve() and (folder / SUITE_FILE).exists()
    index = SuiteSpec.read(folder / SUITE_FILE) if is_here else None
    made = (
        store.tables(folder.name, name) / STUDY_FILE for name in (index.studies if index else ())
    )
    if not (index and index.studies and all(path.exists() for path in made)):
        raise InputError(
            f"'{folder}' is no suite with its tables under '{store.RESULTS}' of the working "
            "directory. Run the suite to its end first, or with `partial=true`."
        )
    if index.minimum_effect != MINIMUM_EFFECT:
        raise InputError(
            f"minimum_effect: reference results are judged with {MINIMUM_EFFECT}, and this suite "
            f"with {index.minimum_effect}. Run it again without that setting; nothing is retrained."
        )
    kept = store.REFERENCE / index.suite.removesuffix(store.PARTIAL)
    for name, study in read_studies(index.suite, index.studies).items():
        parts, own = [study], kept / "tables" / name
        if (own / ORIGIN_FILE).exists():
            parts.insert(0, _read_study(own))
            if not _can_join(parts[0].tables, Origin.read(own).basis, study.tables):
                raise InputError(
                    f"'{own}' holds runs of another task, signal, data or code, which cannot join "
                    "these. Delete that folder to replace them."
                )
        tables = _united([part.tables for part in parts], kept.name)
        write_csv(tables.runs, own / TABLE_FILES[0])
        # Rounding halves the size of the curves, which are most of it.
        write_csv(tables.curves, own / TABLE_FILES[1], digits=6)
        atomic.write(own / STUDY_FILE, tables.study.text)
        provenance = joined(part.provenance for part in parts)
        origin = Origin(standing=study.standing, provenance=provenance, basis=_basis(study.tables))
        atomic.write(own / ORIGIN_FILE, origin.model_dump_json(indent=1) + "\n")
        print(f"{own}: {len(tables.runs)} runs")
    write_findings(_read(kept), kept)
