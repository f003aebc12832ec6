"""Draws a figure by its name, from the tables alone."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from redescent import store
from redescent.analysis.reference import reference_suites
from redescent.analysis.report import write_page
from redescent.analysis.tables import Tables, read_tables
from redescent.catalogue import FIGURE_TASKS, figure_members
from redescent.errors import InputError, suggest
from redescent.figures import fitting, general, hep, nqs, schematics, style
from redescent.figures.footer import add_footer, footer_text
from redescent.specs import FIGURE_FORMATS, FigureSpec

FIGURES: dict[str, Callable[[Sequence[Tables]], Figure]] = {
    "hep_fig1_jet_pt": hep.jet_pt,
    "hep_fig2_class_prior": hep.class_prior,
    "hep_fig3_early_stopping": hep.early_stopping,
    "nqs_fig1_supervised": fitting.supervised,
    "nqs_explanation": fitting.explanation,
    "nqs_fig2_plaquette": schematics.plaquette,
    "nqs_fig3_network": schematics.network,
    "nqs_small_lattice": nqs.small_lattice,
    "nqs_3x3": nqs.across_the_transition,
}


def draw(*studies: Tables, name: str = "", suite: str = "", rc: Mapping[Any, Any] = {}) -> Figure:
    """The document's figure of this name, or else that of the one study. `rc` is Matplotlib's."""
    if name not in FIGURES and name not in ("", *(tables.study.name for tables in studies)):
        raise InputError(f"There is no figure {name!r}. {suggest(name, FIGURES)}")
    if name not in FIGURES and len(studies) != 1:
        raise InputError("Give one study, or the `name` of a figure that joins several.")
    if name in FIGURE_TASKS and {tables.task for tables in studies} != {FIGURE_TASKS[name]}:
        raise InputError(f"{name} draws studies of the task {FIGURE_TASKS[name]}.")
    with mpl.rc_context({**style.RC, **rc}):
        figure = FIGURES.get(name, general.study_figure)(studies)
        suite = suite or studies[0].study.suite
        colour = style.VERMILION if suite.endswith(store.PARTIAL) else style.GREY
        add_footer(figure, footer_text(suite, studies), colour)
    return figure


def _save(suite: str, name: str, studies: Sequence[Tables], folder: Path) -> None:
    figure = draw(*studies, name=name, suite=suite)
    metadata = {"Title": name, "Subject": footer_text(suite, studies)}
    with mpl.rc_context(style.RC):
        # Laying the panels out takes longer than drawing them, so it is done once.
        ConstrainedLayoutEngine().execute(figure)
        figure.set_layout_engine(None)
        box = figure.get_tightbbox().padded(style.RC["savefig.pad_inches"])
        for suffix in FIGURE_FORMATS:
            with store.replacing(folder / f"{name}.{suffix}") as scratch:
                figure.savefig(scratch, format=suffix, metadata=metadata, bbox_inches=box)


def write_figure(spec: FigureSpec) -> None:
    studies = [read_tables(store.tables(spec.suite, study)) for study in spec.tables]
    _save(spec.suite, spec.name, studies, spec.folder)
    store.write(spec.copy_path, spec.text)


def redraw_reference(root: Path) -> None:
    for suite in reference_suites(root):
        folder = store.REDRAWN / suite.name
        figures = figure_members({name: s.standing.figure for name, s in suite.studies.items()})
        for name, members in figures.items():
            studies = [suite.studies[member].tables for member in members]
            _save(suite.name, name, studies, folder / "figures")
        write_page(suite, figures, folder)
