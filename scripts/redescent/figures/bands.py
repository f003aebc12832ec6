"""Draws one curve: its median and range over the seeds, and its failed runs."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from redescent.analysis.curves import STALLED, has_failed
from redescent.analysis.sweeps import Sweep
from redescent.figures.style import GREY
from redescent.tasks.base import PARAMETERS

# Errors reach the level of rounding, and even zero, which a logarithmic axis cannot show.
LOWEST_SHOWN = 1e-15
STALLED_STYLE: dict[str, Any] = {"marker": ">", "markersize": 4.5, "fillstyle": "none"}


def _shown(axes: Axes, values: Any) -> Any:
    return np.maximum(values, LOWEST_SHOWN) if axes.get_yscale() == "log" else values


def band(axes: Axes, summary: pd.DataFrame, **style: Any) -> Line2D:
    """Draws a curve's `summary`: the median as a line, and the range of the seeds as a band."""
    summary = _shown(axes, summary)
    (line,) = axes.plot(summary.index, summary["median"], **style)
    shade: dict[str, Any] = {"color": line.get_color(), "alpha": 0.16}
    axes.fill_between(summary.index, summary["low"], summary["high"], linewidth=0, **shade)
    # A point with no neighbour has neither a line nor a band.
    median = summary["median"]
    alone = summary[median.notna() & median.shift(1).isna() & median.shift(-1).isna()]
    if not alone.empty:
        axes.vlines(alone.index, alone["low"], alone["high"], linewidth=5, **shade)
        axes.plot(alone.index, alone["median"], "o", color=line.get_color())
    if len(summary) == 1 and summary.index[0] > 0:
        axes.update_datalim([(summary.index[0] * factor, 1) for factor in (0.5, 2)], updatey=False)
    return line


def _failures(axes: Axes, runs: pd.DataFrame, x: str, y: str, colour: Any) -> None:
    """Diverged runs near the upper edge, other failed ones at their values, and their number."""
    style: dict[str, Any] = {"linestyle": "", "markersize": 4.5, "fillstyle": "none"}
    for (status, place), failed in runs[has_failed(runs)].groupby(["status", x]):
        count = f"{len(failed)}/{(runs[x] == place).sum()}"
        text: dict[str, Any] = {"textcoords": "offset points", "fontsize": 6, "ha": "center"}
        if status == "diverged":
            marker, heights, transform = "^", np.array([0.965]), axes.get_xaxis_transform()
            # Upright, as these share one height and would run into each other.
            text |= {"xytext": (0, -4), "rotation": 90, "va": "top"}
        else:
            marker = STALLED_STYLE["marker"] if status == STALLED else "x"
            heights, transform = _shown(axes, failed[y].to_numpy()), axes.transData
            text |= {"xytext": (0, 4)}
        axes.set_ymargin(max(axes.get_ymargin(), 0.28 if status == "diverged" else 0.14))
        axes.plot(
            failed[x][: len(heights)], heights, marker, c=colour, transform=transform, **style
        )
        point = (failed[x].iloc[0], heights.max())
        # Whole curves stall, and their counts would run into each other.
        if status != STALLED:
            # Another curve may have failed at the same place.
            earlier = sum(getattr(other, "xy", (0,))[0] == point[0] for other in axes.texts)
            text |= {} if status == "diverged" else {"xytext": (0, 4 + 6 * earlier)}
            axes.annotate(count, point, xycoords=transform, color=colour, **text)
        axes.plot([], [], marker, color=GREY, label=f"{status} runs", **style)


def band_with_failures(
    axes: Axes, sweep: Sweep, x: str, y: str, by_parameters: bool = False, **style: Any
) -> None:
    curve, positions = sweep.curve(y, x), sweep.n_params.to_dict() if by_parameters else {}
    band(axes, curve.summary.rename(index=positions), **style)
    _failures(axes, sweep.runs, PARAMETERS.name if by_parameters else x, y, style["color"])
    survivors = curve.survivors.rename(columns=positions).melt(value_name="y").dropna()
    if not survivors.empty:
        heights = _shown(axes, survivors["y"])
        axes.plot(survivors[x], heights, "+", color=style["color"], markersize=4.5)
        axes.plot([], [], "+", color=GREY, markersize=4.5, label="survivor where most runs failed")
