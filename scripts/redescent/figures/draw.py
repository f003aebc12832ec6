"""Draws a figure by its name, from the tables alone."""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from redescent import store
from redescent.analysis.tables import Tables, read_tables
from redescent.errors import InputError, suggest
from redescent.figures import style
from redescent.figures.footer import add_footer, footer_text
from redescent.figures.labelling import settle_ticks
from redescent.figures.registry import FIGURES
from redescent.figures.study import study_figure
from redescent.specs.products import FIGURE_FORMATS, FigureSpec
from redescent.store import atomic


def draw(*studies: Tables, name: str = "", suite: str = "", rc: Mapping[Any, Any] = {}) -> Figure:
    """The document's figure called `name`, or else the figure of the one study that is given.

    `rc` holds Matplotlib settings that replace ours.
    """
    if name not in FIGURES and name not in ("", *(tables.study.name for tables in studies)):
        raise InputError(f"There is no figure {name!r}. {suggest(name, FIGURES)}")
    if name not in FIGURES and len(studies) != 1:
        raise InputError("Give one study, or the `name` of a figure that joins several.")
    plot: Callable[[Sequence[Tables]], Figure] = study_figure
    if document := FIGURES.get(name):
        if document.task and {tables.task.name for tables in studies} != {document.task.name}:
            raise InputError(f"{name} draws studies of the task {document.task.name}.")
        plot = pkgutil.resolve_name(document.draw)
    with mpl.rc_context({**style.RC, **rc}):
        figure = plot(studies)
        suite = suite or studies[0].study.suite
        colour = style.VERMILION if suite.endswith(store.PARTIAL) else style.GREY
        add_footer(figure, footer_text(suite, studies), colour)
    return figure


def save(suite: str, name: str, studies: Sequence[Tables], folder: Path) -> None:
    figure = draw(*studies, name=name, suite=suite)
    metadata = {"Title": name, "Subject": footer_text(suite, studies)}
    with mpl.rc_context(style.RC):
        settle_ticks(figure)
        # Laying the panels out takes longer than drawing them, so it is done once.
        ConstrainedLayoutEngine().execute(figure)
        figure.set_layout_engine(None)
        box = figure.get_tightbbox().padded(style.RC["savefig.pad_inches"])
        for suffix in FIGURE_FORMATS:
            with atomic.replacing(folder / f"{name}.{suffix}") as scratch:
                figure.savefig(scratch, format=suffix, metadata=metadata, bbox_inches=box)


def write_figure(spec: FigureSpec) -> None:
    studies = [read_tables(store.tables(spec.suite, study)) for study in spec.tables]
    save(spec.suite, spec.name, studies, spec.folder)
    atomic.write(spec.copy_path, spec.text)
