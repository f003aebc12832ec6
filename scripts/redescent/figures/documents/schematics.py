"""The poster's two schematics."""

from collections.abc import Sequence
from itertools import pairwise, product

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from redescent.analysis.tables import Tables
from redescent.figures.style import BLUE, GREEN, GREY, VERMILION

_CENTRED = {"ha": "center", "va": "center", "fontsize": 10}


def plaquette(_: Sequence[Tables]) -> Figure:
    figure = Figure(figsize=(3.5, 2.9), layout="constrained")
    axes = figure.add_subplot(aspect="equal", xlim=(-0.85, 1.85), ylim=(-0.62, 1.35))
    axes.set_axis_off()
    axes.add_patch(Rectangle((0, 0), 1, 1, color="0.95"))
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)], dtype=float)
    states = (0, 1, 0, 0)
    for link, (ends, state) in enumerate(zip(pairwise(corners), states, strict=True), 1):
        colour = VERMILION if state else BLUE
        start, end = ends
        axes.plot(*np.transpose([1.2 * start - 0.2 * end, 1.2 * end - 0.2 * start]), color="0.8")
        axes.plot(*np.transpose(ends), color=colour, linewidth=2.5, zorder=3)
        x, y = middle = (start + end) / 2
        bubble = {"boxstyle": "circle,pad=0.25", "facecolor": "white", "edgecolor": colour}
        axes.text(x, y, rf"$|{state}\rangle$", _CENTRED, bbox=bubble, zorder=4)
        x, y = middle + (middle - 0.5) * (0.9, 0.52)
        axes.text(x, y, f"$Q_{link} = {1 - 2 * state:+d}$", _CENTRED, color=colour)
    axes.plot(*corners.T, "o", color="black", markersize=7, zorder=5)
    axes.text(0.5, 0.5, "plaquette", _CENTRED, color=GREY)
    factors = "".join(f"({1 - 2 * state:+d})" for state in states)
    axes.text(0.5, -0.55, f"$Q_1 Q_2 Q_3 Q_4 = {factors} = {(-1) ** sum(states):+d}$", _CENTRED)
    return figure


def network(_: Sequence[Tables]) -> Figure:
    figure = Figure(figsize=(4.6, 2.9), layout="constrained")
    axes = figure.add_subplot(xlim=(-0.6, 3.8), ylim=(-4.4, 3.6))
    axes.set_axis_off()
    layers = [np.arange(size)[::-1] - (size - 1) / 2 for size in (4, 6, 6, 1)]
    for x, (left, right) in enumerate(pairwise(layers)):
        for ends in product(left, right):
            axes.plot([x, x + 1], ends, color="0.75", linewidth=0.5)
    for x, (heights, colour) in enumerate(zip(layers, (BLUE, GREY, GREY, GREEN), strict=True)):
        axes.scatter([x] * len(heights), heights, 170, "white", edgecolors=colour, zorder=3)
    for i, height in enumerate(layers[0], 1):
        axes.text(-0.28, height, f"$s_{i}$", _CENTRED)
    axes.text(3.5, 0, r"$\log\Psi(s)$", _CENTRED)
    for place, words in (
        (0, "Configuration:\n$Q$ on links (dense), or\n$QQQQ$ on plaquettes (invariant)"),
        (1.5, "Hidden layers,\nof varied width"),
        (3, "Amplitude"),
    ):
        axes.text(place, -3.2, words, ha="center", va="top")
    return figure
