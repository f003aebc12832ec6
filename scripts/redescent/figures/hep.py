"""The three figures of Vigl and Heinrich's paper."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from redescent.analysis.summary import INTERPOLATION_LIMIT, healthy, spread
from redescent.analysis.tables import Tables
from redescent.figures import elements
from redescent.figures.style import BLUE, GREEN, GREY, LABELS, ORANGE, VERMILION, describe, panels
from redescent.figures.sweeps import sweeps


def _edges(centres: pd.Index) -> np.typing.NDArray[np.float64]:
    """Of cells around these points, on a logarithmic axis."""
    log = np.log(centres.to_numpy(float))
    padded = (
        np.pad(log, 1, "reflect", reflect_type="odd") if len(log) > 1 else log + np.arange(-1, 2)
    )
    return np.asarray(np.exp((padded[1:] + padded[:-1]) / 2))


def _medians(curves: pd.DataFrame, y: str) -> pd.DataFrame:
    """By epoch and width."""
    widths = curves.groupby("width")
    return pd.DataFrame({w: spread(rows, "epoch", y)["median"] for w, rows in widths}).sort_index()


def _heat_map(axes: Axes, runs: pd.DataFrame, curves: pd.DataFrame, y: str) -> None:
    loss = _medians(curves, y).clip(lower=elements.FLOOR)
    x_edges, y_edges = _edges(loss.columns), _edges(loss.index)
    if loss.notna().any(axis=None):
        # The first steps, and a training loss near zero, would take up the whole scale.
        low, high = max(np.nanmin(loss), 1e-4), np.nanquantile(loss, 0.9)
        norm = LogNorm(low, max(high, 1.1 * low))
        mesh = axes.pcolormesh(x_edges, y_edges, loss, norm=norm, rasterized=True)
        extend = "both" if np.nanmin(loss) < low else "max"
        bar = axes.figure.colorbar(mesh, ax=axes, label=LABELS[y], pad=0.02, extend=extend)
        elements.plain_ticks(bar.ax)
    fitted = _medians(curves, "train_loss") < INTERPOLATION_LIMIT
    first = fitted.idxmax().where(fitted.any())
    axes.plot(first.index, first, "o:", color="white", markeredgecolor="black", markeredgewidth=0.4)
    if fitted.any(axis=None):
        label = f"training loss falls below {INTERPOLATION_LIMIT}"
        axes.plot([], [], "o", color=GREY, fillstyle="none", markeredgewidth=0.5, label=label)
    axes.set(yscale="log", ylabel=LABELS["epoch"])
    elements.setting_axis(axes, runs)


def _finish(axes: Axes, runs: pd.DataFrame, x: str) -> None:
    if x == "width":
        elements.threshold(axes, runs)
    elements.setting_axis(axes, runs, x)


def losses_along(axes: Axes, runs: pd.DataFrame, x: str = "width") -> None:
    """The test loss at the end and when stopped early, beside what a referee would compare."""
    axes.set_yscale("log")
    elements.by_size(axes, runs, x, "test_loss", VERMILION, label="last epoch")
    curves = [
        ("early_stopped_test_loss", BLUE, "-", "stopped early on validation data"),
        ("best_test_loss", GREEN, "--", "stopped early on test data"),
        ("scaled_test_loss", ORANGE, "-.", "last epoch, temperature-scaled"),
    ]
    for y, colour, line, label in curves:
        if y in runs:
            elements.band(axes, runs, x, y, color=colour, linestyle=line, label=label)
    if "baseline_test_loss" in runs and not healthy(runs).empty:
        baseline = runs.groupby(x)["baseline_test_loss"].median()
        label = r"four-parameter fit to the tracks’ $\Sigma\,p_\mathrm{T}$"
        label = label if runs["heads"].notna().any() else "linear fit"
        axes.plot(baseline, color="black", linestyle="-.", linewidth=0.8, label=label)
    _finish(axes, runs, x)
    elements.plain_ticks(axes)


def errors_along(axes: Axes, runs: pd.DataFrame, x: str) -> None:
    elements.by_size(axes, runs, x, "test_error", VERMILION)
    _finish(axes, runs, x)


def loss_by_epoch(
    axes: Axes, curves: pd.DataFrame, values: Sequence[float], y: str, of: str = "width"
) -> None:
    axes.set_yscale("log")
    elements.by_time(axes, curves, "epoch", y, values, of)
    elements.plain_ticks(axes)


def _slices(axes: Axes, runs: pd.DataFrame, curves: pd.DataFrame) -> None:
    """The test loss of the wider networks, framed on the later epochs, where a peak would be."""
    widths = elements.some_values(runs, "width", 4)[-3:]
    loss_by_epoch(axes, curves, widths, "test_loss")
    medians = _medians(curves, "test_loss")[widths]
    later = medians[medians.index >= np.sqrt(medians.index.max())].max(axis=None)
    if np.isfinite(later):
        axes.set_ylim(0.85 * np.nanmin(medians), 1.35 * later)
        elements.plain_ticks(axes)
    elements.legend(axes, loc="lower left")


def _from_epoch(first: float, curves: pd.DataFrame) -> pd.DataFrame:
    """Before it the loss only falls from its start, which would squeeze all the rest."""
    later = curves[curves["epoch"] >= first]
    return later if later["epoch"].nunique() > 1 else curves


def _jets(runs: pd.DataFrame) -> str:
    return f"Training on {runs['n_train_used'].iloc[0]:,} jets"


def _events(runs: pd.DataFrame) -> str:
    first = runs.iloc[0]
    return f"{first.depth} layers, {first.n_train_used:,} events in {first.n_classes} classes"


def _prior(runs: pd.DataFrame) -> str:
    return f"{describe('balanced', runs['balanced'].iloc[0]).capitalize()}: {_events(runs)}"


def jet_pt(studies: Sequence[Tables]) -> Figure:
    shown = sweeps(studies, _jets, ["n_train"])
    figure, grid = panels(2 * len(shown), 2, 2.85)
    for i, (name, runs, all_curves) in enumerate(shown):
        train, test, by_epoch, by_width = grid[2 * i : 2 * i + 2].flat
        curves = _from_epoch(1, all_curves)
        _heat_map(train, runs, curves, "train_loss")
        _heat_map(test, runs, curves, "test_loss")
        _slices(by_epoch, runs, curves)
        losses_along(by_width, runs)
        for j, text in enumerate([name, "Test", "Epoch-wise", "Model-wise"]):
            elements.title(grid.flat[4 * i + j], 4 * i + j, text)
    elements.legend(figure, [*grid[::2, 0], *grid[1::2, 1]], ncols=3)
    return figure


def class_prior(studies: Sequence[Tables]) -> Figure:
    shown = sweeps(studies, _prior, ["balanced", "depth", "n_train"])
    figure, grid = panels(2, len(shown), 2.4, sharex="col")
    for i, (name, runs, all_curves) in enumerate(shown):
        loss, error = grid[:, i]
        curves = _from_epoch(0.1, all_curves)
        widths = elements.some_values(runs, "width", 5)
        loss_by_epoch(loss, curves, widths, "test_loss")
        elements.by_time(error, curves, "epoch", "test_error", widths)
        sizes = runs.groupby("width")["n_params"].first()
        names = {f"width {w}": f"width {w}, {sizes[w]:,} parameters" for w in widths}
        for line in loss.lines:
            line.set_label(names.get(line.get_label(), line.get_label()))
        elements.legend(loss)
        loss.set_xlabel("")
        elements.title(loss, i, name)
        elements.title(error, len(shown) + i)
    return figure


def early_stopping(studies: Sequence[Tables]) -> Figure:
    shown = sweeps(studies, _events, ["depth", "n_train"])
    figure, grid = panels(3, len(shown), 2.15, height_ratios=[1.5, 1, 1])
    for i, (name, runs, _) in enumerate(shown):
        losses, stopped, errors = grid[:, i]
        losses_along(losses, runs)
        elements.by_size(stopped, runs, "width", "early_stopped_test_loss", BLUE)
        elements.band(stopped, runs, "width", "best_test_loss", color=GREEN, linestyle="--")
        elements.by_size(errors, runs, "width", "test_error", VERMILION)
        for axes in (stopped, errors):
            elements.threshold(axes, runs)
            elements.setting_axis(axes, runs, parameters=False)
        for axes in (losses, stopped):
            axes.set_xlabel("")
        for row, text in enumerate([name, "", ""]):
            elements.title(grid[row, i], row * len(shown) + i, text)
    elements.legend(figure, grid.flat, ncols=3)
    return figure
