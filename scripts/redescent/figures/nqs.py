"""The results of Merber and Ashmore's poster."""

import itertools
from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from redescent.analysis.sweeps import merged
from redescent.analysis.tables import Tables
from redescent.figures import elements
from redescent.figures.style import BLUE, COLOURS, GREY, VERMILION, panels
from redescent.figures.sweeps import groups

Method = tuple[pd.DataFrame, dict[str, Any]]

NETWORK_COLOURS = {"invariant": BLUE, "dense": VERMILION}
OPTIMIZER_LINES = {"sr": ("-", "o"), "sgd": ("--", "s"), "adam": ("-.", "D")}
SYSTEM = ("lattice", "coupling")
METHOD = ("network", "optimizer")
# A Hilbert dimension further than this beyond the largest network would squeeze the curves.
REACH = 1000


def measured(runs: pd.DataFrame) -> tuple[str, str]:
    """The best measures of the energy and of the state: large lattices have no exact ones."""
    finished = runs[runs["status"] != "diverged"]
    return (
        "relative_error" if finished["relative_error"].notna().all() else "energy",
        "infidelity" if finished["infidelity"].notna().all() else "gauss_violation",
    )


def _hilbert_dimensions(axes: Axes, runs: pd.DataFrame) -> None:
    size = int(runs["lattice"].iloc[0])
    for exponent, line, space in (
        (size**2 - 1, ":", "gauge-invariant states"),
        (2 * size**2, (0, (6, 2)), "link states"),
    ):
        label = f"$2^{{{exponent}}}$ {space}"
        if 2**exponent < REACH * runs["n_params"].max():
            axes.axvline(2**exponent, color=GREY, linestyle=line, linewidth=0.8, label=label)
        else:
            axes.plot([], [], " ", color=GREY, label=f"{label}: off the scale")


def methods(studies: Sequence[Tables]) -> list[Method]:
    """The runs of each way to train, with a look that is the same in every panel."""
    found: list[Method] = []
    spare = itertools.cycle(COLOURS[2:])
    # Studies that differ only in their widths or systems make one curve.
    every, keys = merged(studies)
    others = [key for key in keys if key not in ("width", *SYSTEM, *METHOD)]
    for method, alike in groups(every, METHOD):
        network, optimizer = alike.iloc[0][list(METHOD)]
        line, marker = OPTIMIZER_LINES[optimizer]
        variants = groups(alike, [key for key in others if alike[key].nunique() > 1])
        colours = itertools.chain([NETWORK_COLOURS[network]], spare)
        for (variant, runs), colour in zip(variants, colours, strict=False):
            label = ", ".join(filter(None, [method, variant]))
            found.append(
                (runs, {"color": colour, "linestyle": line, "marker": marker, "label": label})
            )
    return found


def by_parameters(axes: Axes, curves: Sequence[Method], system: pd.DataFrame, y: str) -> None:
    """A curve for each method among the runs `system`, which have one lattice and coupling."""
    axes.set(xscale="log", yscale="linear" if y == "energy" else "log")
    for all_runs, look in curves:
        if not (runs := all_runs[all_runs["run"].isin(system["run"])]).empty:
            elements.by_size(axes, runs, "n_params", y, **look)
    _hilbert_dimensions(axes, system)
    low, high = axes.get_ylim()
    if y != "energy" and high < 4 * low:
        # Differences in the third digit, or in rounding, must not fill the panel.
        axes.set_ylim(low / 2, high * 2)
    elements.plain_ticks(axes)


def _systems(studies: Sequence[Tables]) -> list[tuple[str, pd.DataFrame]]:
    runs = pd.concat(tables.runs for tables in studies).sort_values(list(SYSTEM))
    return list(groups(runs, SYSTEM))


def small_lattice(studies: Sequence[Tables]) -> Figure:
    """A row for each lattice and coupling. A good energy can hide a wrong state, so all three."""
    systems, curves = _systems(studies), methods(studies)
    figure, grid = panels(len(systems), 3, 2.4 + 0.6 / len(systems))
    for row, (name, runs) in enumerate(systems):
        metrics = dict.fromkeys([*measured(runs), "gauss_violation"])
        for column, y in enumerate(metrics):
            by_parameters(grid[row, column], curves, runs, y)
            elements.title(grid[row, column], 3 * row + column, name)
        grid[row, 2].set_visible(len(metrics) == 3)
    elements.legend(figure, grid.flat)
    return figure


def across_the_transition(studies: Sequence[Tables]) -> Figure:
    """A column for each lattice and coupling, with the energy above and the state below."""
    systems, curves = _systems(studies), methods(studies)
    figure, grid = panels(2, len(systems), 2.6, sharex="col")
    for column, (name, runs) in enumerate(systems):
        for row, y in enumerate(measured(runs)):
            by_parameters(grid[row, column], curves, runs, y)
            elements.title(grid[row, column], row * len(systems) + column, "" if row else name)
        grid[0, column].set_xlabel("")
    elements.legend(figure, grid.flat)
    return figure
