"""Draws a curve as the test for a peak saw it, with the valleys and the peak marked."""

import io
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from redescent.analysis.curves import FLOOR, Curve
from redescent.analysis.descent import Judgement
from redescent.analysis.phrases import capitalised, number
from redescent.analysis.verdicts import JudgedCurve
from redescent.figures.bands import STALLED_STYLE
from redescent.figures.labelling import legend, plain_ticks, settle_ticks, ticks_at
from redescent.figures.style import BLUE, COLOURS, GREY, RC, VERMILION, literal
from redescent.store import atomic

PANEL_SIZE = 3.9, 2.7
MAX_PANELS = 24
# Up to so many places, each gets a marker and may get a tick.
FEW_PLACES = 20
# Larger letters, as the panel is also shown on a phone; and the same bytes for the same curve.
VERDICT_RC: dict[Any, Any] = {
    **RC,
    "font.size": 9,
    "axes.labelsize": 10,
    "legend.fontsize": 8.5,
    "svg.hashsalt": "",
}


def _dots(axes: Axes, values: pd.DataFrame, **style: Any) -> None:
    points = values.melt(var_name="place", value_name="value").dropna()
    if not points.empty:
        axes.plot(points["place"], points["value"].clip(lower=FLOOR), linestyle="", **style)


def _runs(axes: Axes, curve: Curve) -> None:
    faint: dict[str, Any] = {"color": VERMILION, "alpha": 0.3}
    if curve.over_time:
        axes.plot(curve.places, curve.floored.T, linewidth=0.5, **faint)
    else:
        _dots(axes, curve.floored, marker=".", markersize=5, markeredgewidth=0, **faint)
    _dots(axes, curve.survivors, marker="+", color=VERMILION, label="survivors")
    _dots(axes, curve.stalled, color=GREY, label="stalled runs", **STALLED_STYLE)
    lost = [p for p in curve.unknown_places if curve.stalled[p].isna().all()]
    if lost:
        top: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "fillstyle": "none"}
        axes.plot(lost, [0.96] * len(lost), "^", color=GREY, label="most runs failed", **top)


def _mark(axes: Axes, means: "pd.Series[float]", index: int, word: str, is_peak: bool) -> None:
    point = means.index[index], means.iloc[index]
    axes.plot(*point, "o", color="black", markersize=7, fillstyle="none")
    position = (index + 0.5) / len(means)
    side = "left" if position < 0.25 else "right" if position > 0.75 else "center"
    offset = {"left": -6, "center": 0, "right": 6}[side], 7 if is_peak else -7
    text: dict[str, Any] = {"ha": side, "va": "bottom" if is_peak else "top"}
    axes.annotate(word, point, offset, textcoords="offset points", **text)


def _marks(axes: Axes, judged: Judgement) -> None:
    best, means = judged.candidate, judged.tested.geometric_mean
    if judged.finding and judged.verdict == "rising":
        _mark(axes, means, judged.finding.columns[-1], "still rising", is_peak=True)
    elif best and best.height >= 1 + judged.minimum_effect:
        before, peak, after = best.indices
        word = f"peak at {number(means.index[peak])}, ×{number(best.height)}"
        _mark(axes, means, peak, word if judged.verdict == "peak" else "peak?", is_peak=True)
        for valley in (before, after):
            _mark(axes, means, valley, "valley", is_peak=False)


def _draw(axes: Axes, judged: Judgement, x: str, y: str, others: Mapping[str, Curve]) -> None:
    curve = judged.curve
    places: list[Any] = curve.stalled.columns.tolist()
    # Widths are usually spaced by factors, and a level of noise by equal steps.
    by_factors = places[0] > 0 and places[-1] >= 4 * places[0]
    axes.set(xscale="log" if by_factors else "linear", yscale="log", xlabel=x, ylabel=y)
    axes.margins(x=0.06, y=0.16)
    _runs(axes, curve)
    marker = "o" if len(places) <= FEW_PLACES else ""
    if (means := judged.tested.geometric_mean).notna().any():
        axes.plot(means, color=VERMILION, marker=marker, label="mean of the seeds")
    for (label, other), colour in zip(others.items(), (BLUE, COLOURS["orange"]), strict=False):
        axes.plot(other.geometric_mean, color=colour, linestyle="--", label=label)
    _marks(axes, judged)
    if not np.isfinite(axes.dataLim.y0) or axes.dataLim.y1 <= 0:
        axes.set(yscale="linear", yticks=[])
    elif axes.dataLim.y1 < (least := 1 + 2 * judged.minimum_effect) * axes.dataLim.y0:
        # Differences far below the minimum effect must not fill the panel.
        ends = axes.dataLim.y1 / least, axes.dataLim.y0 * least
        axes.update_datalim([(places[0], end) for end in ends])
    if by_factors and len(places) <= FEW_PLACES:
        ticks_at(axes, places, number, n_ticks=10 if places[-1] < 1000 else 7)
    plain_ticks(axes)


def _figure(n_panels: int) -> tuple[Figure, list[Axes]]:
    columns = min(n_panels, 3)
    rows = math.ceil(n_panels / columns)
    figure = Figure((columns * PANEL_SIZE[0], rows * PANEL_SIZE[1]), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(n_panels)]


def verdict_svg(judged: JudgedCurve, companions: Sequence[JudgedCurve] = ()) -> bytes:
    """For the report. The companions that show a remedy are drawn too."""
    remedies = judged.remedies
    others = {c.y.label: c.judgement.curve for c in companions if c.y.name in remedies}
    with mpl.rc_context({**VERDICT_RC, "savefig.bbox": None}):
        figure, (axes,) = _figure(1)
        labels = capitalised(judged.x.label), capitalised(judged.y.label)
        _draw(axes, judged.judgement, *labels, others)
        legend(figure, [axes], ncols=2)
        settle_ticks(figure)
        figure.savefig(content := io.BytesIO(), format="svg", metadata={"Date": None})
    return content.getvalue()


def save_verdicts(curves: Sequence[tuple[str, Judgement]], path: Path) -> None:
    """A panel for each named curve of a user's logs, in the format that the file's name says."""
    with mpl.rc_context(VERDICT_RC):
        figure, panels = _figure(min(len(curves), MAX_PANELS))
        for axes, (name, judged) in zip(panels, curves, strict=False):
            _draw(axes, judged, literal(judged.curve.x), literal(judged.curve.metric), {})
            title = filter(None, [literal(name), judged.verdict.replace("_", " ")])
            axes.set_title(": ".join(title), wrap=True)
        legend(figure, panels, ncols=2 * min(len(panels), 2))
        if len(curves) > MAX_PANELS:
            figure.supxlabel(
                f"The first {MAX_PANELS} of {len(curves)} curves. Choose with --where."
            )
        with atomic.replacing(path) as scratch:
            figure.savefig(scratch, format=path.suffix[1:].lower())
