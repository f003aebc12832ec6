"""The three figures of Vigl and Heinrich's paper."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from redescent.analysis.phrases import capitalised
from redescent.analysis.sweeps import INTERPOLATION_LIMIT, Sweep, sweeps_of
from redescent.analysis.tables import Tables
from redescent.figures.bands import LOWEST_SHOWN
from redescent.figures.labelling import legend, plain_ticks, setting_axis, title
from redescent.figures.panels import draw_final, draw_training, some_places
from redescent.figures.style import GREY, describe, grid_of_axes, literal
from redescent.tasks.base import WIDTH, Row
from redescent.tasks.hep import reporting
from redescent.tasks.hep.classification import task as classification
from redescent.tasks.hep.regression import task as regression
from redescent.tasks.hep.reporting import EPOCH
from redescent.tasks.panels import FinalPanel


def _titled(
    studies: Sequence[Tables], heading: Callable[[Row], str], in_heading: Collection[str]
) -> list[tuple[str, Sweep]]:
    """Each sweep with a title: the heading, its other settings, and its study if that is needed."""
    sweeps, titles = sweeps_of(studies), []
    for sweep in sweeps:
        rest = {key: value for key, value in sweep.differences.items() if key not in in_heading}
        titles.append("\n".join(filter(None, [heading(sweep.rows[0]), describe(sweep.task, rest)])))
    return [
        (f"{text}\n{literal(', '.join(sweep.studies))}" if titles.count(text) > 1 else text, sweep)
        for text, sweep in zip(titles, sweeps, strict=True)
    ]


def _start(sweep: Sweep, epoch: float) -> float:
    """The first epoch to show. The high losses of the first steps would squeeze all the rest."""
    epochs = sweep.evaluations["epoch"]
    return epoch if epochs[epochs >= epoch].nunique() > 1 else 0


def _edges(centres: pd.Index) -> np.typing.NDArray[np.float64]:
    """The edges of cells around these points, on a logarithmic axis."""
    log = np.log(centres.to_numpy(float))
    padded = (
        np.pad(log, 1, "reflect", reflect_type="odd") if len(log) > 1 else log + np.arange(-1, 2)
    )
    return np.asarray(np.exp((padded[1:] + padded[:-1]) / 2))


def _medians(sweep: Sweep, y: str) -> pd.DataFrame:
    """As (epochs, widths), from the end of the first epoch."""
    curves = {w: sweep.at("width", w).curve(y, "epoch") for w in sweep.places("width")}
    medians = pd.DataFrame({w: curve.summary["median"] for w, curve in curves.items()})
    return medians.sort_index().loc[_start(sweep, 1) :]


def _heat_map(axes: Axes, sweep: Sweep, y: str) -> None:
    loss = _medians(sweep, y).clip(lower=LOWEST_SHOWN)
    x_edges, y_edges = _edges(loss.columns), _edges(loss.index)
    if loss.notna().any(axis=None):
        # The first steps, and a training loss near zero, would take up the whole scale.
        low, high = max(np.nanmin(loss), 1e-4), np.nanquantile(loss, 0.9)
        norm = LogNorm(low, max(high, 1.1 * low))
        mesh = axes.pcolormesh(x_edges, y_edges, loss, norm=norm, rasterized=True)
        extend = "both" if np.nanmin(loss) < low else "max"
        label = capitalised(sweep.task.quantity(y).label)
        plain_ticks(axes.figure.colorbar(mesh, ax=axes, label=label, pad=0.02, extend=extend).ax)
    widths = sweep.places("width")
    fitted = [sweep.at("width", w).interpolation_threshold("epoch") or math.nan for w in widths]
    shown = np.maximum(fitted, loss.index[0])
    axes.plot(widths, shown, "o:", color="white", markeredgecolor="black", markeredgewidth=0.4)
    if np.isfinite(fitted).any():
        label = f"training loss falls below {INTERPOLATION_LIMIT}"
        axes.plot([], [], "o", color=GREY, fillstyle="none", markeredgewidth=0.5, label=label)
    axes.set(yscale="log", ylabel=capitalised(EPOCH.label))
    setting_axis(axes, sweep, WIDTH)


def _slices(axes: Axes, sweep: Sweep) -> None:
    """The test loss of the wider networks, scaled to the later epochs, where a peak would be."""
    widths = some_places(sweep, "width", 4)[-3:]
    draw_training(axes, sweep, "test_loss", widths, start=_start(sweep, 1))
    medians = _medians(sweep, "test_loss")[widths]
    later = medians[medians.index >= np.sqrt(medians.index.max())].max(axis=None)
    if np.isfinite(later):
        axes.set_ylim(0.85 * np.nanmin(medians), 1.35 * later)
        plain_ticks(axes)
    legend(axes, loc="lower left")


def jet_pt(studies: Sequence[Tables]) -> Figure:
    shown = _titled(studies, regression.training_set, ["n_train"])
    figure, grid = grid_of_axes(2 * len(shown), 2, 2.85)
    for i, (name, sweep) in enumerate(shown):
        train, test, by_epoch, by_width = grid[2 * i : 2 * i + 2].flat
        _heat_map(train, sweep, "train_loss")
        _heat_map(test, sweep, "test_loss")
        _slices(by_epoch, sweep)
        draw_final(by_width, sweep, regression.loss_panel(sweep.rows[0]))
        for j, text in enumerate([name, "Test", "Epoch-wise", "Model-wise"]):
            title(grid.flat[4 * i + j], 4 * i + j, text)
    legend(figure, [*grid[::2, 0], *grid[1::2, 1]], ncols=3)
    return figure


def class_prior(studies: Sequence[Tables]) -> Figure:
    def heading(run: Row) -> str:
        prior = describe(studies[0].task, {"balanced": run["balanced"]})
        return f"{prior.capitalize()}: {classification.network_and_data(run)}"

    shown = _titled(studies, heading, ["balanced", "model", "depth", "n_train"])
    figure, grid = grid_of_axes(2, len(shown), 2.4, sharex="col")
    for i, (name, sweep) in enumerate(shown):
        loss, error = grid[:, i]
        widths, start = some_places(sweep, "width", 5), _start(sweep, 0.1)
        draw_training(loss, sweep, "test_loss", widths, start=start)
        draw_training(error, sweep, "test_error", widths, start=start)
        names = {f"width {w}": f"width {w}, {sweep.n_params[w]:,} parameters" for w in widths}
        for line in loss.lines:
            line.set_label(names.get(line.get_label(), line.get_label()))
        legend(loss)
        loss.set_xlabel("")
        title(loss, i, name)
        title(error, len(shown) + i)
    return figure


def early_stopping(studies: Sequence[Tables]) -> Figure:
    shown = _titled(studies, classification.network_and_data, ["model", "depth", "n_train"])
    figure, grid = grid_of_axes(3, len(shown), 2.15, height_ratios=[1.5, 1, 1])
    lines = [replace(reporting.STOPPED_ON_VALIDATION, marker="o"), reporting.STOPPED_ON_TEST]
    for i, (name, sweep) in enumerate(shown):
        losses, stopped, errors = grid[:, i]
        draw_final(losses, sweep, classification.LOSS_PANEL)
        draw_final(stopped, sweep, FinalPanel(lines), parameters=False)
        draw_final(errors, sweep, classification.ERROR_PANEL, parameters=False)
        for axes in (losses, stopped):
            axes.set_xlabel("")
        for row, text in enumerate([name, "", ""]):
            title(grid[row, i], row * len(shown) + i, text)
    legend(figure, grid.flat, ncols=3)
    return figure
