"""The results of Merber and Ashmore's poster on the gauge theory."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from redescent.analysis.sweeps import Sweep, subset, sweeps_of, telling_apart
from redescent.analysis.tables import Tables
from redescent.figures.labelling import legend, title
from redescent.figures.panels import draw_lines, finish_by_parameters
from redescent.figures.style import describe, grid_of_axes
from redescent.tasks.nqs.vmc.task import best_metrics, method_panel
from redescent.tasks.panels import Colour

SYSTEM = ("lattice", "coupling")
METHOD = ("network", "optimizer")
# For further variants of a method, such as another depth.
SPARE_COLOURS: tuple[Colour, ...] = ("green", "purple", "orange", "sky")


class _Variant(NamedTuple):
    """A sweep, with what sets it apart from others of the same network and optimiser."""

    sweep: Sweep
    name: str
    colour: Colour | None


def _grouped(sweeps: Iterable[Sweep], keys: Sequence[str]) -> dict[tuple[Any, ...], list[Sweep]]:
    groups = defaultdict(list)
    for sweep in sweeps:
        groups[tuple(map(sweep.settings.get, keys))].append(sweep)
    return groups


def _variants(sweeps: Sequence[Sweep]) -> Iterator[_Variant]:
    """A variant has the same colour in every panel. The first of a method keeps its own."""
    spare = itertools.cycle(SPARE_COLOURS)
    for alike in _grouped(sweeps, METHOD).values():
        keys = telling_apart(
            [{k: v for k, v in s.settings.items() if k not in SYSTEM} for s in alike]
        )
        for i, members in enumerate(_grouped(alike, keys).values()):
            name = describe(members[0].task, subset(members[0].settings, keys))
            colour = next(spare) if i else None
            yield from (_Variant(sweep, name, colour) for sweep in members)


def _systems(studies: Sequence[Tables]) -> list[tuple[str, list[_Variant]]]:
    """The name and the sweeps of each lattice and coupling."""
    systems = defaultdict(list)
    for variant in _variants(sweeps_of(studies)):
        systems[tuple(subset(variant.sweep.settings, SYSTEM).items())].append(variant)
    return [(describe(studies[0].task, dict(key)), systems[key]) for key in sorted(systems)]


def _metrics(variants: Sequence[_Variant]) -> tuple[str, str]:
    return best_metrics([variant.sweep.settings for variant in variants])


def _compare(axes: Axes, variants: Sequence[_Variant], y: str) -> None:
    for sweep, name, colour in variants:
        panel = method_panel(sweep.rows[0], y)
        (line,) = panel.lines
        label = ", ".join(filter(None, [line.label, name]))
        line = replace(line, label=label, colour=colour or line.colour)
        draw_lines(axes, sweep, replace(panel, lines=[line]))
    finish_by_parameters(axes, [variant.sweep for variant in variants], panel)


def small_lattice(studies: Sequence[Tables]) -> Figure:
    """A row for each lattice and coupling. A good energy can hide a wrong state, so both show."""
    systems = _systems(studies)
    figure, grid = grid_of_axes(len(systems), 3, 2.4 + 0.6 / len(systems))
    for row, (name, variants) in enumerate(systems):
        metrics = dict.fromkeys([*_metrics(variants), "gauss_violation"])
        for column, y in enumerate(metrics):
            _compare(grid[row, column], variants, y)
            title(grid[row, column], 3 * row + column, name)
        grid[row, 2].set_visible(len(metrics) == 3)
    legend(figure, grid.flat)
    return figure


def across_the_transition(studies: Sequence[Tables]) -> Figure:
    """A column for each lattice and coupling, with the energy above and the state below."""
    systems = _systems(studies)
    figure, grid = grid_of_axes(2, len(systems), 2.6, sharex="col")
    for column, (name, variants) in enumerate(systems):
        for row, y in enumerate(_metrics(variants)):
            _compare(grid[row, column], variants, y)
            title(grid[row, column], row * len(systems) + column, "" if row else name)
        grid[0, column].set_xlabel("")
    legend(figure, grid.flat)
    return figure
