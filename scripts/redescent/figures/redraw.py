"""Draws the figures and reports of the reference results."""

from pathlib import Path

from redescent import store
from redescent.analysis.reference import reference_suites
from redescent.analysis.report import write_page
from redescent.figures.draw import save
from redescent.figures.registry import caption, figure_members
from redescent.figures.verdict import verdict_svg


def redraw_reference(root: Path) -> None:
    for suite in reference_suites(root):
        folder = store.REDRAWN / suite.name
        figures = figure_members({name: s.standing.figure for name, s in suite.studies.items()})
        for name, members in figures.items():
            studies = [suite.studies[member].tables for member in members]
            save(suite.name, name, studies, folder / "figures")
        write_page(suite, {name: caption(name) for name in figures}, verdict_svg, folder)
