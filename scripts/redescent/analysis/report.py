"""A suite's verdicts and claims as tables, and the page that shows them with the figures."""

import base64
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from redescent import __version__, store
from redescent.analysis.claims.findings import findings
from redescent.analysis.suite import Suite, read_suite
from redescent.analysis.tables import Tables, write_csv
from redescent.analysis.verdicts import verdicts
from redescent.catalogue import caption
from redescent.settings import TASKS
from redescent.specs import CLAIMS_FILE, REPORT_FILE, VERDICTS_FILE, ReportSpec


def _number(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    if not math.isfinite(value):
        return "–"
    return f"{value:,.0f}" if 100 <= value < 1e9 else f"{value:.3g}"


def _settings(tables: Tables) -> dict[str, str]:
    keys = ["task", "dataset", *TASKS[tables.task].model_fields, "n_train_by_class"]
    values = {key: tables.runs[key].dropna().unique() for key in keys if key in tables.runs}
    return {
        key: ", ".join(f"{v:.10g}" if isinstance(v, float) else str(v) for v in given)
        for key, given in values.items()
        if len(given)
    }


def write_findings(suite: Suite, folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    curves = verdicts((study.tables for study in suite.studies.values()), suite.minimum_effect)
    claims = findings(suite)
    write_csv(curves, folder / VERDICTS_FILE, digits=6)
    write_csv(claims, folder / CLAIMS_FILE, digits=6)
    return curves, claims


def write_page(suite: Suite, figures: Iterable[str], folder: Path) -> None:
    curves, claims = write_findings(suite, folder)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = _number
    # The documents' figures come first.
    names = sorted(figures, key=lambda name: name in suite.studies)
    pictures = {name: (folder / "figures" / f"{name}.png").read_bytes() for name in names}
    page = environment.get_template("report.html").render(
        suite=suite,
        version=__version__,
        curves=curves.to_dict("records"),
        claims=claims.to_dict("records"),
        is_about_documents=any(study.standing.figure for study in suite.studies.values()),
        figures=[(n, caption(n), base64.b64encode(png).decode()) for n, png in pictures.items()],
        settings={name: _settings(study.tables) for name, study in suite.studies.items()},
    )
    store.write(folder / REPORT_FILE, page)
    answers = curves[curves["main"].astype(bool)]["verdict"].value_counts()
    counts = ", ".join(f"{n} {verdict}" for verdict, n in answers.items())
    print(f"{folder / REPORT_FILE}: {counts or 'no verdict'}")


def write_report(spec: ReportSpec) -> None:
    write_page(read_suite(spec), spec.figures, spec.copy_path.parent)
    store.write(spec.copy_path, spec.text)
