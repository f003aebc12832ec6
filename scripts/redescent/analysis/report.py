"""A suite's verdicts and claims as tables, and the page that shows them with the figures."""

import base64
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import jinja2
import pandas as pd
from markupsafe import Markup

from redescent import __version__
from redescent.analysis.claims.findings import findings
from redescent.analysis.opening import opening_of
from redescent.analysis.phrases import bound, number
from redescent.analysis.suite import Suite, read_suite
from redescent.analysis.tables import Tables, rows_of, write_csv
from redescent.analysis.verdicts import JudgedCurve, judge_curves, verdict_table
from redescent.specs.products import CLAIMS_FILE, REPORT_FILE, VERDICTS_FILE, ReportSpec
from redescent.store import atomic

# Draws a curve as SVG, given the other metrics of its runs. The figures' code lies above this one.
Draw = Callable[[JudgedCurve, Sequence[JudgedCurve]], bytes]
# More curves than this are only in the table.
MAX_DRAWN = 30


def _settings(tables: Tables) -> dict[str, str]:
    keys = ["task", "dataset", *tables.task.settings.model_fields, "n_train_by_class"]
    values = {key: tables.runs[key].dropna().unique() for key in keys if key in tables.runs}
    return {
        key: ", ".join(f"{v:.10g}" if isinstance(v, float) else str(v) for v in given)
        for key, given in values.items()
        if len(given)
    }


def _copies(suite: Suite) -> dict[str, int]:
    """The repeated rows of each data set that has any."""
    tables = (study.tables for study in suite.studies.values())
    return {
        str(t.study.dataset): int(t.runs["n_copies"].max()) for t in tables if "n_copies" in t.runs
    }


def _remarks(suite: Suite) -> list[str]:
    """What the tasks have to say of each study. A sentence that holds for all stands once."""
    said: dict[str, list[str]] = {}
    for name, study in suite.studies.items():
        for remark in study.tables.task.remarks(rows_of(study.tables.runs)):
            said.setdefault(remark, []).append(name)
    return [
        remark if len(names) == len(suite.studies) else f"{', '.join(names)}: {remark}"
        for remark, names in said.items()
    ]


def _with_code(text: str) -> Markup:
    """Sets what stands between backticks as code. The rest stays text."""
    parts = enumerate(text.split("`"))
    return Markup().join(Markup("<code>{}</code>").format(p) if i % 2 else p for i, p in parts)


def write_findings(suite: Suite, folder: Path) -> tuple[list[JudgedCurve], pd.DataFrame]:
    curves = judge_curves([study.tables for study in suite.studies.values()], suite.minimum_effect)
    claims = findings(suite)
    write_csv(verdict_table(curves), folder / VERDICTS_FILE, digits=6)
    write_csv(claims, folder / CLAIMS_FILE, digits=6)
    return curves, claims


def write_page(suite: Suite, captions: Mapping[str, str], draw: Draw, folder: Path) -> None:
    """`captions` names the figures to show, which must be in the folder's figures/."""
    curves, claims = write_findings(suite, folder)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": number,
        "bound": bound,
        "with_code": _with_code,
        "base64": lambda content: base64.b64encode(content).decode(),
    }
    # The documents' figures come first.
    names = sorted(captions, key=lambda name: name in suite.studies)
    pictures = {name: (folder / "figures" / f"{name}.png").read_bytes() for name in names}
    page = environment.get_template("report.html").render(
        suite=suite,
        version=__version__,
        opening=opening_of(suite, curves),
        curves=curves,
        draw=draw,
        max_drawn=MAX_DRAWN,
        copies=_copies(suite),
        remarks=_remarks(suite),
        claims=claims.to_dict("records"),
        is_about_documents=any(study.standing.figure for study in suite.studies.values()),
        figures=[(n, captions[n], png) for n, png in pictures.items()],
        settings={name: _settings(study.tables) for name, study in suite.studies.items()},
    )
    atomic.write(folder / REPORT_FILE, page)
    answers = Counter(curve.row["verdict"] for curve in curves if curve.is_main)
    counts = ", ".join(f"{n} {verdict}" for verdict, n in answers.most_common())
    print(f"{folder / REPORT_FILE}: {counts or 'no verdict'}")


def write_report(spec: ReportSpec, caption: Callable[[str], str], draw: Draw) -> None:
    captions = {name: caption(name) for name in spec.figures}
    write_page(read_suite(spec), captions, draw, spec.copy_path.parent)
    atomic.write(spec.copy_path, spec.text)
