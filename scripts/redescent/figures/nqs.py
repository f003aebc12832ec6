"""The results of Merber and Ashmore's poster."""

import itertools
from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from redescent.analysis.tables import Tables
from redescent.figures import elements
from redescent.figures.style import BLUE, COLOURS, GREY, VERMILION, literal, panels

NETWORK_COLOURS = {"invariant": BLUE, "dense": VERMILION}
OPTIMIZER_LINES = {"sr": ("-", "o"), "sgd": ("--", "s"), "adam": ("-.", "D")}


def measured(runs: pd.DataFrame) -> list[str]:
    """What can be shown: the largest lattices have no exact state to compare with."""
    finished = runs[runs["status"] != "diverged"]
    energy = "relative_error" if finished["relative_error"].notna().all() else "energy"
    return [energy, *(["infidelity"] if finished["infidelity"].notna().any() else [])]


def _hilbert_dimensions(axes: Axes, size: int) -> None:
    for exponent, line, space in (
        (size**2 - 1, ":", "gauge-invariant states"),
        (2 * size**2, (0, (6, 2)), "link states"),
    ):
        label = f"$2^{{{exponent}}}$ {space}"
        axes.axvline(2**exponent, color=GREY, linestyle=line, linewidth=0.8, label=label)


def by_parameters(axes: Axes, studies: Sequence[Tables], system: pd.DataFrame, y: str) -> None:
    """The runs `system`, of one lattice and coupling: a curve for each way to train."""
    axes.set(xscale="log", yscale="linear" if y == "energy" else "log")
    spare = itertools.cycle(COLOURS[2:])
    used: set[tuple[str, str]] = set()
    for tables in studies:
        of_study = tables.runs[tables.runs["run"].isin(system["run"])]
        for method, by_method in elements.groups(of_study, ["network", "optimizer"]):
            for rest, runs in elements.groups(by_method, elements.varying(by_method, [tables])):
                look = network, optimizer = runs["network"].iloc[0], runs["optimizer"].iloc[0]
                # A further curve of one network and optimiser needs its own colour and name.
                colour = next(spare) if look in used else NETWORK_COLOURS[network]
                rest = rest or (literal(tables.study.name) if look in used else "")
                used.add(look)
                line, marker = OPTIMIZER_LINES[optimizer]
                label = f"{method}, {rest}" if rest else method
                elements.by_size(
                    axes, runs, "n_params", y, colour, linestyle=line, marker=marker, label=label
                )
    _hilbert_dimensions(axes, system["lattice"].iloc[0])
    low, high = axes.get_ylim()
    if y != "energy" and high < 4 * low:
        # Differences in the third digit, or in rounding, must not fill the panel.
        axes.set_ylim(low / 2, high * 2)
    elements.plain_ticks(axes)


def _systems(studies: Sequence[Tables]) -> list[tuple[str, pd.DataFrame]]:
    runs = pd.concat(tables.runs for tables in studies).sort_values(["lattice", "coupling"])
    return list(elements.groups(runs, ["lattice", "coupling"]))


def small_lattice(studies: Sequence[Tables]) -> Figure:
    """A row for each lattice and coupling. A good energy can hide a wrong state, so all three."""
    systems = _systems(studies)
    metrics = [*measured(pd.concat(runs for _, runs in systems)), "gauss_violation"]
    figure, grid = panels(len(systems), len(metrics), 2.4 + 0.6 / len(systems))
    cells = itertools.product(systems, metrics)
    for i, (axes, ((name, runs), y)) in enumerate(zip(grid.flat, cells, strict=True)):
        by_parameters(axes, studies, runs, y)
        elements.title(axes, i, name)
    elements.legend(figure, grid.flat)
    return figure


def across_the_transition(studies: Sequence[Tables]) -> Figure:
    """A column for each coupling."""
    systems = _systems(studies)
    metrics = measured(pd.concat(runs for _, runs in systems))
    figure, grid = panels(len(metrics), len(systems), 2.6, sharex=True)
    cells = itertools.product(metrics, systems)
    for i, (axes, (y, (name, runs))) in enumerate(zip(grid.flat, cells, strict=True)):
        by_parameters(axes, studies, runs, y)
        elements.title(axes, i, name if y == metrics[0] else "")
        if i % len(systems):
            axes.set_ylabel("")
        if y != metrics[-1]:
            axes.set_xlabel("")
    elements.legend(figure, grid.flat)
    return figure
