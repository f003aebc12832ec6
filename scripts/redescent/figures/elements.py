"""What many panels share: curves with their spread, failed runs, and axes."""

import string
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps, ticker
from matplotlib.axes import Axes
from matplotlib.colors import same_color
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from redescent.analysis.summary import enough_seeds, healthy, interpolation_threshold, spread
from redescent.figures.style import GREY, LABELS, describe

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
    if len(summary) == 1 and x != "label_noise":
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
        axes.set_ymargin(max(axes.get_ymargin(), 0.14 if status == "collapsed" else 0.28))
        axes.plot(failed[x][: len(heights)], heights, marker, c=colour, transform=place, **style)
        point = (failed[x].iloc[0], heights.max())
        count = f"{len(failed)}/{(runs[x] == size).sum()}"
        text = {"textcoords": "offset points", "fontsize": 6, "ha": "center", "color": colour}
        if status == "collapsed":
            axes.annotate(count, point, (0, 4), xycoords=place, **text)
        else:
            # Upright, as these share one height and would run into each other.
            axes.annotate(count, point, (0, -4), xycoords=place, rotation=90, va="top", **text)
        axes.plot([], [], marker, color=GREY, label=f"{status} runs", **style)


def by_size(axes: Axes, runs: pd.DataFrame, x: str, y: str, color: Any, **style: Any) -> None:
    band(axes, runs, x, y, color=color, **{"marker": "o", **style})
    failures(axes, runs, x, y, color)
    if not (few := healthy(runs[~enough_seeds(runs, x)])).empty:
        axes.plot(few[x], few[y].clip(lower=FLOOR), "+", color=color, markersize=4.5)
        axes.plot([], [], "+", color=GREY, markersize=4.5, label="run where most seeds failed")


def shades(setting: str, values: Sequence[float]) -> Iterator[tuple[float, Any, str]]:
    """Each value with its colour and its label."""
    colours = colormaps["viridis"](np.linspace(0, 0.85, len(values)))
    return zip(values, colours, (describe(setting, value) for value in values), strict=True)


def by_time(
    axes: Axes, curves: pd.DataFrame, x: str, y: str, values: Sequence[float], of: str = "width"
) -> None:
    """One curve over training for each of these values of a setting."""
    axes.set_xscale("log")
    for value, colour, label in shades(of, values):
        rows = curves[curves[of] == value]
        band(axes, rows, x, y, color=colour, label=label)
        for _, run in rows[rows["status"] != "ok"].groupby("run"):
            # As a bare artist, a failed run does not stretch the axes.
            axes.add_artist(Line2D(run[x], run[y], color=colour, linewidth=0.5, linestyle=":"))
    if (curves[of].isin(values) & (curves["status"] != "ok")).any():
        axes.plot([], [], ":", color=GREY, linewidth=0.5, label="failed runs")


def some_values(runs: pd.DataFrame, setting: str, n: int) -> list[float]:
    values = sorted(runs[setting].unique())
    return [values[i] for i in sorted({round(i) for i in np.linspace(len(values) - 1, 0, n)})]


def _count(n: float) -> str:
    for unit, size in (("B", 1e9), ("M", 1e6), ("k", 1e3)):
        if n >= size:
            return f"{float(f'{n / size:.2g}'):g}{unit}"
    return f"{n:.0f}"


def setting_axis(
    axes: Axes, runs: pd.DataFrame, x: str = "width", parameters: bool = True, n_ticks: int = 8
) -> None:
    """Ticks at the values that were run. Above widths stand the parameters that they have."""
    if x == "label_noise":
        return
    sizes = runs.groupby(x)["n_params"].first()
    position = np.log(sizes.index.to_numpy(float))
    shown = [len(sizes) - 1]
    for i in reversed(range(len(sizes) - 1)):
        if position[shown[0]] - position[i] > np.ptp(position) / (n_ticks + 0.5):
            shown.insert(0, i)
    sizes = sizes.iloc[shown]
    axes.set(xscale="log", xlabel=LABELS[x])
    axes.set_xticks(sizes.index, map(str if x == "width" else _count, sizes.index))
    axes.xaxis.set_minor_locator(ticker.NullLocator())
    if parameters and x == "width":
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
