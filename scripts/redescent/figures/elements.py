"""What many panels share: curves with their spread, failed runs, and axes."""

import string
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps, ticker
from matplotlib.axes import Axes
from matplotlib.colors import same_color
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from redescent.analysis.summary import enough_seeds, healthy, interpolation_threshold, spread
from redescent.figures.style import GREY, LABELS

# Errors reach the level of rounding, and even zero, which a logarithmic axis cannot show.
FLOOR = 1e-15
FAILURE_MARKERS = {"collapsed": "x", "diverged": "^"}


def band(axes: Axes, rows: pd.DataFrame, x: str, y: str, **style: Any) -> None:
    """The median over seeds, within their range."""
    summary = spread(rows, x, y)
    if axes.get_yscale() == "log":
        summary = summary.clip(lower=FLOOR)
    (line,) = axes.plot(summary.index, summary["median"], **style)
    shade: dict[str, Any] = {"color": line.get_color(), "alpha": 0.16}
    axes.fill_between(summary.index, summary["low"], summary["high"], linewidth=0, **shade)
    # A point with no neighbour has neither a line nor a band.
    median = summary["median"]
    alone = summary[median.notna() & median.shift(1).isna() & median.shift(-1).isna()]
    if not alone.empty:
        axes.vlines(alone.index, alone["low"], alone["high"], linewidth=5, **shade)
        axes.plot(alone.index, alone["median"], "o", color=line.get_color())
    if len(summary) == 1:
        axes.update_datalim([(summary.index[0] * factor, 1) for factor in (0.5, 2)], updatey=False)
    axes.set(xlabel=LABELS[x], ylabel=axes.get_ylabel() or LABELS.get(y, y))


def failures(axes: Axes, runs: pd.DataFrame, x: str, y: str, colour: Any) -> None:
    """Collapsed runs at their values, diverged ones near the upper edge, and how many they are."""
    style: dict[str, Any] = {"linestyle": "", "markersize": 4.5, "fillstyle": "none"}
    for (status, size), failed in runs[runs["status"] != "ok"].groupby(["status", x]):
        marker = FAILURE_MARKERS[str(status)]
        if status == "collapsed":
            heights, place = failed[y].clip(lower=FLOOR).to_numpy(), axes.transData
        else:
            heights, place = np.array([0.965]), axes.get_xaxis_transform()
        axes.margins(y=0.14)
        axes.plot(failed[x][: len(heights)], heights, marker, c=colour, transform=place, **style)
        point = (failed[x].iloc[0], heights.max())
        count = f"{len(failed)}/{(runs[x] == size).sum()}"
        text = {"textcoords": "offset points", "fontsize": 6, "ha": "center", "color": colour}
        offset = (0, 4) if status == "collapsed" else (0, -9)
        axes.annotate(count, point, offset, xycoords=place, **text)
        axes.plot([], [], marker, color=GREY, label=f"{status} runs", **style)


def by_size(axes: Axes, runs: pd.DataFrame, x: str, y: str, color: Any, **style: Any) -> None:
    band(axes, runs, x, y, color=color, **{"marker": "o", **style})
    failures(axes, runs, x, y, color)
    if not (few := healthy(runs[~enough_seeds(runs, x)])).empty:
        axes.plot(few[x], few[y].clip(lower=FLOOR), "+", color=color, markersize=4.5)
        axes.plot([], [], "+", color=GREY, markersize=4.5, label="run where most seeds failed")


def by_time(axes: Axes, curves: pd.DataFrame, x: str, y: str, widths: Sequence[int]) -> None:
    """One curve over training for each of these widths."""
    axes.set_xscale("log")
    shades = colormaps["viridis"](np.linspace(0, 0.85, len(widths)))
    for width, colour in zip(widths, shades, strict=True):
        band(axes, curves[curves["width"] == width], x, y, color=colour, label=f"width {width}")
        failed = curves[(curves["width"] == width) & (curves["status"] != "ok")]
        for _, run in failed.groupby("run"):
            # As a bare artist, a failed run does not stretch the axes.
            axes.add_artist(Line2D(run[x], run[y], color=colour, linewidth=0.5, linestyle=":"))
    if (curves["width"].isin(widths) & (curves["status"] != "ok")).any():
        axes.plot([], [], ":", color=GREY, linewidth=0.5, label="failed runs")


def some_widths(runs: pd.DataFrame, n: int) -> list[int]:
    widths = sorted(runs["width"].unique())
    return [widths[i] for i in sorted({round(i) for i in np.linspace(len(widths) - 1, 0, n)})]


def _count(n: float) -> str:
    for unit, size in (("B", 1e9), ("M", 1e6), ("k", 1e3)):
        if n >= size:
            return f"{float(f'{n / size:.2g}'):g}{unit}"
    return f"{n:.0f}"


def width_axis(axes: Axes, runs: pd.DataFrame, parameters: bool = True) -> None:
    """Widths below, and the parameters that they have above."""
    sizes = runs.groupby("width")["n_params"].first()
    position = np.log(sizes.index.to_numpy(float))
    shown = [len(sizes) - 1]
    for i in reversed(range(len(sizes) - 1)):
        if position[shown[0]] - position[i] > np.ptp(position) / 8.5:
            shown.insert(0, i)
    sizes = sizes.iloc[shown]
    axes.set(xscale="log", xlabel=LABELS["width"])
    axes.set_xticks(sizes.index, map(str, sizes.index))
    axes.xaxis.set_minor_locator(ticker.NullLocator())
    if parameters:
        top = axes.secondary_xaxis("top")
        top.set_xticks(sizes.index, map(_count, sizes), fontsize=7)
        top.xaxis.set_minor_locator(ticker.NullLocator())
        top.set_xlabel(LABELS["n_params"], fontsize=7.5)


def plain_ticks(axes: Axes) -> None:
    """Plain numbers on a short logarithmic axis. Call it once the curves are drawn."""
    low, high = axes.get_ylim()
    if axes.get_yscale() == "log" and 2e-4 < low < high < 100 * low:
        steps = (1, 2, 5) if high / low > 8 else (1, 1.5, 2, 3, 4, 5, 6, 8)
        locator = ticker.LogLocator(subs=steps) if high / low > 2.5 else ticker.MaxNLocator(5)
        axes.yaxis.set(major_locator=locator, major_formatter="{x:g}")
        axes.yaxis.set_minor_locator(ticker.NullLocator())


def threshold(axes: Axes, runs: pd.DataFrame) -> None:
    if (width := interpolation_threshold(runs)) is None:
        axes.plot([], [], " ", color=GREY, label="interpolation not reached")
    else:
        axes.axvline(width, color=GREY, linestyle=":", linewidth=1)
        axes.plot([], [], ":", color=GREY, linewidth=1, label="interpolation threshold")


def title(axes: Axes, index: int, text: str = "") -> None:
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
