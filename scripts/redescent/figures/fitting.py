"""The fits to an exact state: Moss et al.'s curve, the steps from it to VMC, and the control."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from redescent.analysis.summary import spread
from redescent.analysis.sweeps import pooled
from redescent.analysis.tables import Tables
from redescent.figures import elements
from redescent.figures.style import BLUE, GREEN, GREY, VERMILION, WIDTH, describe, panels
from redescent.settings import Supervised

# From the arrays that go with arXiv:2508.00068.
PUBLISHED = pd.DataFrame(
    {"test_loss": [4.0e-3, 1.8e-2, 2.6e-3], "infidelity": [4.8e-5, 8.7e-4, 1.4e-5]},
    index=[36, 156, 432],
)


def _has_their_settings(runs: pd.DataFrame) -> bool:
    theirs = Supervised(width=1).model_dump(exclude={"width", "evaluations"})
    return all(key in runs and (runs[key] == value).all() for key, value in theirs.items())


def _landmark(axes: Axes, runs: pd.DataFrame) -> None:
    """Where the parameters are as many as the states, or as the training configurations."""
    sizes = runs.groupby("width")["n_params"].first()
    if "sites" in runs:
        count, label = 2 ** runs["sites"].iloc[0], "as many parameters as states"
    else:
        count, label = runs["n_train_used"].median(), "as many features as configurations"
    if sizes.min() <= count <= sizes.max():
        width = np.exp(np.interp(np.log(count), np.log(sizes), np.log(sizes.index)))
        axes.axvline(width, color=GREY, linestyle=":", linewidth=1, label=label)


def by_width(axes: Axes, runs: pd.DataFrame, y: str, **ticks: Any) -> None:
    axes.set_yscale("log")
    if y == "test_loss":
        axes.set_ylabel("Loss")
        elements.by_size(axes, runs, "width", y, VERMILION, label="test")
        low = axes.get_ylim()[0]
        elements.band(axes, runs, "width", "train_loss", color=BLUE, marker="s", label="training")
        # A training loss at the level of rounding would squeeze the test loss.
        axes.set_ylim(bottom=max(axes.get_ylim()[0], low / 1000))
    else:
        elements.by_size(axes, runs, "width", y, GREEN)
    if y in PUBLISHED and _has_their_settings(runs):
        axes.plot(PUBLISHED[y], "kD", fillstyle="none", ms=6, label="Moss et al., published")
    _landmark(axes, runs)
    elements.setting_axis(axes, runs, **ticks)
    elements.plain_ticks(axes)


def measured(runs: pd.DataFrame) -> list[str]:
    """Fresh samples leave no test set."""
    return ["test_loss" if runs["test_loss"].notna().any() else "relative_error", "infidelity"]


def _chain(runs: pd.DataFrame) -> str:
    return f"Ising chain of {runs['sites'].iloc[0]} sites, $h = {runs['field'].iloc[0]:g}$"


def supervised(studies: Sequence[Tables]) -> Figure:
    shown = pooled(studies)
    figure, grid = panels(len(shown), 2, 2.5 + 0.5 / len(shown))
    for i, sweep in enumerate(shown):
        for j, y in enumerate(measured(sweep.runs)):
            by_width(grid[i, j], sweep.runs, y)
            elements.title(grid[i, j], 2 * i + j, sweep.name if j else _chain(sweep.runs))
    elements.legend(figure, grid.flat)
    return figure


def explanation(studies: Sequence[Tables]) -> Figure:
    """A panel for each way of training, with the first repeated behind the others."""
    shown = pooled(studies)
    figure, grid = panels(1, len(shown), 2.9, sharey=True)
    figure.set_figwidth(max(WIDTH, WIDTH * len(shown) / 4))
    first = spread(shown[0].runs, "width", "infidelity")["median"]
    for i, (axes, sweep) in enumerate(zip(grid.flat, shown, strict=True)):
        by_width(axes, sweep.runs, "infidelity", parameters=False, n_ticks=4)
        if i:
            axes.plot(first, color=GREY, linewidth=0.6, label="the median of (a)")
            axes.set_ylabel("")
        training = sweep.setting("training")
        rest = sweep.name.replace(f"training {training}", "").strip(", ")
        elements.title(axes, i, f"{describe('training', training)}\n{rest}".strip())
    figure.supxlabel("; ".join(dict.fromkeys(_chain(s.runs) for s in shown)), fontsize=9)
    elements.legend(figure, grid.flat)
    return figure
