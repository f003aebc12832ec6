"""Ticks, titles and legends."""

import string
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.colors import same_color
from matplotlib.figure import Figure

from redescent.analysis.phrases import capitalised
from redescent.analysis.sweeps import Sweep
from redescent.figures.style import GREY
from redescent.tasks.base import PARAMETERS, WIDTH, Quantity


def _count(n: float) -> str:
    for unit, size in (("B", 1e9), ("M", 1e6), ("k", 1e3)):
        if n >= size:
            return f"{float(f'{n / size:.2g}'):g}{unit}"
    return f"{n:.3g}"


def ticks_at(
    axes: Axes, places: list[float], label: Callable[[float], str], n_ticks: int = 8
) -> list[float]:
    """Puts ticks at as many places as fit on a logarithmic axis, and returns those."""
    spacing = np.log(places[-1] / places[0]) / (n_ticks + 0.5)
    shown = places[-1:]
    for place in reversed(places[:-1]):
        if np.log(shown[0] / place) > spacing:
            shown.insert(0, place)
    axes.set_xticks(shown, map(label, shown))
    axes.xaxis.set_minor_locator(ticker.NullLocator())
    return shown


def setting_axis(
    axes: Axes, sweep: Sweep, x: Quantity, parameters: bool = True, n_ticks: int = 8
) -> None:
    """Ticks at the values that were run. With `parameters`, a top axis counts those of a width."""
    axes.set_xlabel(capitalised(x.label))
    if not x.logarithmic:
        return
    places = sweep.places(x.name)
    axes.set_xscale("log")
    shown = ticks_at(axes, places, str if x == WIDTH else _count, n_ticks)
    if parameters and x == WIDTH and list(sweep.n_params) != places:
        top = axes.secondary_xaxis("top")
        top.set_xticks(shown, [_count(sweep.n_params[width]) for width in shown], fontsize=7)
        top.xaxis.set_minor_locator(ticker.NullLocator())
        top.set_xlabel(capitalised(PARAMETERS.label), fontsize=7.5)


def plain_ticks(axes: Axes) -> None:
    """Plain numbers on a short logarithmic axis. Call it once the curves are drawn."""
    low, high = axes.get_ylim()
    if axes.get_yscale() == "log" and 2e-4 < low < high < 100 * low:
        steps = (1, 2, 5) if high / low > 8 else (1, 1.5, 2, 3, 4, 5, 6, 8)
        locator = ticker.LogLocator(subs=steps) if high / low > 2.5 else ticker.MaxNLocator(5)
        axes.yaxis.set(major_locator=locator, major_formatter="{x:g}")
        axes.yaxis.set_minor_locator(ticker.NullLocator())


def title(axes: Axes, index: int, text: str = "") -> None:
    """Starts with the panel's letter: (a) for the index 0."""
    letter = string.ascii_lowercase[index % 26] * (1 + index // 26)
    axes.set_title(rf"$\mathbf{{({letter})}}$ {text}")


def legend(owner: Axes | Figure, sources: Iterable[Axes] = (), **options: Any) -> None:
    """Each label once, with the notes on thresholds and failures after the curves."""
    entries: dict[str, Any] = {}
    for axes in [owner] if isinstance(owner, Axes) else sources:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    labels = sorted(entries, key=lambda label: same_color(entries[label].get_color(), GREY))
    if isinstance(owner, Figure):
        options = {"loc": "outside upper center", "ncols": min(len(labels), 4), **options}
    if labels:
        owner.legend([entries[label] for label in labels], labels, **options)


def settle_ticks(figure: Figure) -> None:
    """Fixes the ticks of logarithmic axes, in a figure that is finished and about to be saved.

    Matplotlib would choose them again some fifty times, and minor ticks are most of its work.
    """
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if axis.get_scale() == "log":
            low, high = sorted(axis.get_view_interval())
            places = [place for place in axis.get_majorticklocs() if low <= place <= high]
            labels = axis.get_major_formatter().format_ticks(places)
            axis.set_major_locator(ticker.FixedLocator(places))
            axis.set_major_formatter(ticker.FixedFormatter(labels))
            if len(places) > 1:
                axis.set_minor_locator(ticker.NullLocator())
