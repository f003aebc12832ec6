"""Draws the panels that tasks declare."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from redescent.analysis.curves import has_failed
from redescent.analysis.phrases import capitalised
from redescent.analysis.sweeps import Sweep
from redescent.figures.bands import band, band_with_failures
from redescent.figures.labelling import plain_ticks, setting_axis
from redescent.figures.style import COLOURS, GREY, describe
from redescent.tasks.base import PARAMETERS, WIDTH, Quantity
from redescent.tasks.panels import FinalPanel, Landmark

# A landmark more than this factor beyond the largest network would squeeze the curves.
LANDMARK_REACH = 1000
# Further lines may lower an axis by at most this factor. A training loss can be mere rounding.
MAX_STRETCH = 1000


def set_y_axis(axes: Axes, y: Quantity, label: str | None = None) -> None:
    axes.set(yscale="log" if y.logarithmic else "linear", ylabel=capitalised(label or y.label))


def some_places(sweep: Sweep, x: str, n: int) -> list[float]:
    """At most `n` values of a setting, evenly spread and including the last."""
    places = sweep.places(x)
    return [places[i] for i in sorted({round(i) for i in np.linspace(len(places) - 1, 0, n)})]


def colour_scale(n: int) -> Any:
    """Colours for so many curves that have an order."""
    return colormaps["viridis"](np.linspace(0, 0.85, n))


def shades(sweep: Sweep, x: str, places: Sequence[float]) -> Iterator[tuple[Sweep, Any, str]]:
    """The part of the sweep at each of these places, with a colour and a label."""
    for place, colour in zip(places, colour_scale(len(places)), strict=True):
        yield sweep.at(x, place), colour, describe(sweep.task, {x: place})


def draw_lines(axes: Axes, sweep: Sweep, panel: FinalPanel, x: Quantity = WIDTH) -> None:
    set_y_axis(axes, sweep.task.quantity(panel.lines[0].metric), panel.label)
    positions = sweep.n_params.to_dict() if panel.by_parameters else {}
    for i, line in enumerate(panel.lines):
        style: dict[str, Any] = {"color": COLOURS[line.colour], "label": line.label or None}
        style |= {"linestyle": line.style, "marker": line.marker}
        if i == 0:
            band_with_failures(axes, sweep, x.name, line.metric, panel.by_parameters, **style)
            lowest = axes.dataLim.y0 / MAX_STRETCH
        elif line.is_baseline:
            # It follows from the data alone, so a network that collapsed still counts.
            medians = sweep.runs.groupby(x.name)[line.metric].median()
            axes.plot(medians.rename(index=positions), linewidth=0.8, **style)
        else:
            band(axes, sweep.curve(line.metric, x.name).summary.rename(index=positions), **style)
    if axes.get_yscale() == "log" and axes.dataLim.y0 < lowest < math.inf:
        axes.set_ylim(bottom=lowest)


def _interpolation_threshold(axes: Axes, sweep: Sweep) -> None:
    if (width := sweep.interpolation_threshold()) is None:
        axes.plot([], [], " ", color=GREY, label="interpolation not reached")
    else:
        axes.axvline(width, color=GREY, linestyle=":", linewidth=1, label="interpolation threshold")


def _landmarks_by_width(axes: Axes, sweep: Sweep, landmarks: Sequence[Landmark]) -> None:
    sizes = sweep.n_params
    for mark in landmarks:
        if sizes.min() <= mark.n_params <= sizes.max():
            width = np.exp(np.interp(np.log(mark.n_params), np.log(sizes), np.log(sizes.index)))
            axes.axvline(width, color=GREY, linestyle=mark.style, linewidth=1, label=mark.label)


def finish_by_parameters(axes: Axes, sweeps: Sequence[Sweep], panel: FinalPanel) -> None:
    """The axes and the landmarks of a panel, once the lines of all these sweeps are in it."""
    axes.set(xscale="log", xlabel=capitalised(PARAMETERS.label))
    reach = LANDMARK_REACH * max(sweep.n_params.max() for sweep in sweeps)
    for mark in panel.landmarks:
        if mark.n_params < reach:
            style: dict[str, Any] = {"linestyle": mark.style, "linewidth": 0.8}
            axes.axvline(mark.n_params, color=GREY, label=mark.label, **style)
        else:
            axes.plot([], [], " ", color=GREY, label=f"{mark.label}: off the scale")
    low, high = axes.get_ylim()
    if axes.get_yscale() == "log" and high < 4 * low:
        # Differences in the third digit, or in rounding, must not fill the panel.
        axes.set_ylim(low / 2, high * 2)
    plain_ticks(axes)


def draw_final(
    axes: Axes, sweep: Sweep, panel: FinalPanel, x: Quantity = WIDTH, **ticks: Any
) -> None:
    """`ticks` are options of `setting_axis`. Landmarks and published values go only with widths."""
    if x != WIDTH:
        panel = FinalPanel(panel.lines, panel.label)
    draw_lines(axes, sweep, panel, x)
    if panel.by_parameters:
        finish_by_parameters(axes, [sweep], panel)
        return
    if published := panel.published:
        points = pd.Series(published.values)
        axes.plot(points, "kD", fillstyle="none", markersize=6, label=published.label)
    if x == WIDTH:
        _landmarks_by_width(axes, sweep, panel.landmarks)
        if sweep.task.interpolation:
            _interpolation_threshold(axes, sweep)
    setting_axis(axes, sweep, x, **ticks)
    plain_ticks(axes)


def draw_training(
    axes: Axes, sweep: Sweep, y: str, places: Sequence[float], x: Quantity = WIDTH, start: float = 0
) -> None:
    """The metric `y` over training from the time `start`, at each of these places along `x`."""
    time = sweep.task.time
    set_y_axis(axes, sweep.task.quantity(y))
    axes.set(xscale="log" if time.logarithmic else "linear", xlabel=capitalised(time.label))
    any_failed = False
    for part, colour, label in shades(sweep, x.name, places):
        curve = part.curve(y, time.name)
        band(axes, curve.summary.loc[start:], color=colour, label=label)
        if curve.has_stalled:
            # With no median, the stalled runs are all that there is to see.
            axes.update_datalim(curve.stalled.loc[:, start:].melt().dropna().to_numpy(float))
            axes.autoscale_view()
        later = part.evaluations[part.evaluations[time.name] >= start]
        for _, run in later[has_failed(later)].groupby("run"):
            # As a bare artist, a failed run does not stretch the axes.
            line = Line2D(run[time.name], run[y], color=colour, linewidth=0.5, linestyle=":")
            axes.add_artist(line)
            any_failed = True
    if any_failed:
        axes.plot([], [], ":", color=GREY, linewidth=0.5, label="failed or stalled runs")
    plain_ticks(axes)
