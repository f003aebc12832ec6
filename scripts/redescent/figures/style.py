"""One look for all figures: two journal columns wide, in colours for colour-blind readers."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from redescent.tasks.base import Row, Task
from redescent.tasks.panels import Colour

FIGURE_WIDTH = 7.2
COLOURS: dict[Colour, str] = {
    "blue": "#0072B2",
    "vermilion": "#D55E00",
    "green": "#009E73",
    "purple": "#CC79A7",
    "orange": "#E69F00",
    "sky": "#56B4E9",
    "black": "black",
}
BLUE, VERMILION, GREEN = COLOURS["blue"], COLOURS["vermilion"], COLOURS["green"]
GREY = "0.35"

RC: dict[Any, Any] = {
    "font.size": 8,
    "font.family": "STIXGeneral",
    "mathtext.fontset": "stix",
    "axes.labelsize": 9,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.linewidth": 0.6,
    "lines.linewidth": 1.2,
    "lines.markersize": 3,
    "legend.fontsize": 7.5,
    "legend.edgecolor": "none",
    "legend.framealpha": 0.75,
    "xtick.direction": "in",
    "ytick.direction": "in",
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "ytick.right": True,
    "savefig.dpi": 220,
    "savefig.bbox": "tight",
    "savefig.pad_inches": 0.06,
    "pdf.fonttype": 42,
}


def grid_of_axes(rows: int, columns: int, height: float, **options: Any) -> tuple[Figure, Any]:
    """A figure and its axes, by row and column. `height` is that of one row, in inches."""
    figure = Figure(
        figsize=(FIGURE_WIDTH * max(1, columns / 3), rows * height), layout="constrained"
    )
    return figure, np.asarray(figure.subplots(rows, columns, squeeze=False, **options))


def literal(text: str) -> str:
    """Escapes users' words, which Matplotlib must not read as mathematics."""
    return text.replace("$", r"\$")


def describe(task: Task[Any], settings: Row) -> str:
    """These settings as they read in a title or a legend."""

    def one(setting: str, value: Any) -> str:
        if setting in task.wording:
            return task.wording[setting](value)
        text = f"{value:.10g}" if isinstance(value, float) else value
        return literal(f"{setting.replace('_', ' ')} {text}")

    return ", ".join(one(*item) for item in settings.items())
