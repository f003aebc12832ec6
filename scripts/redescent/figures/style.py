"""One look for all figures: two journal columns wide, with colours that all readers tell apart."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from redescent.settings import CRITICAL_COUPLING

WIDTH = 7.2
BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY = COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
)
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

LABELS = {
    "width": "Width",
    "n_params": "Parameters",
    "n_train": "Training set",
    "label_noise": "Label noise",
    "epoch": "Epoch",
    "step": "Step",
    "train_loss": "Training loss",
    "test_loss": "Test loss",
    "early_stopped_test_loss": "Early-stopped test loss",
    "test_error": "Test error rate",
    "energy": "Energy",
    "relative_error": "Relative energy error",
    "infidelity": "Infidelity",
    "gauss_violation": "Violation of Gauss’s law",
}
_VALUES = {
    "sgd": "gradient descent",
    "adam": "Adam",
    "sr": "SR",
    "top": "top configurations",
    "fixed_sample": "fixed sample",
    "fresh_samples": "fresh samples",
    "vmc": "VMC",
}


def panels(rows: int, columns: int, height: float, **options: Any) -> tuple[Figure, Any]:
    """A figure and its axes, by row and column. `height` is that of one row, in inches."""
    figure = Figure(figsize=(WIDTH * max(1, columns / 3), rows * height), layout="constrained")
    return figure, np.asarray(figure.subplots(rows, columns, squeeze=False, **options))


def literal(text: str) -> str:
    """Users' words, which Matplotlib must not read as mathematics."""
    return text.replace("$", r"\$")


def describe(setting: str, value: Any) -> str:
    """A setting as it reads in a title or a legend."""
    match setting:
        case "coupling":
            is_critical = np.isclose(value, CRITICAL_COUPLING)
            return f"$g = g_c = {value:.3f}$" if is_critical else f"$g = {value:g}$"
        case "lattice":
            return f"{value}×{value}"
        case "balanced":
            return "balanced" if value else "natural prior"
        case "network" | "optimizer" | "training":
            return _VALUES.get(value, str(value))
        case "n_train":
            return f"training set {value:,}"
    return literal(f"{setting.replace('_', ' ')} {value}")
