"""What places the peak of a fit: the size of its training set, or that of the Hilbert space."""

from collections.abc import Callable, Sequence

from matplotlib.figure import Figure

from redescent.analysis.sweeps import subset, sweeps_of, telling_apart
from redescent.analysis.tables import Tables
from redescent.figures.bands import band_with_failures
from redescent.figures.labelling import legend, title
from redescent.figures.panels import colour_scale, finish_by_parameters, set_y_axis
from redescent.figures.style import GREY, describe, grid_of_axes
from redescent.tasks.base import WIDTH
from redescent.tasks.nqs.random_features.task import n_fluxes
from redescent.tasks.panels import FinalPanel, Landmark


def _by_system(
    studies: Sequence[Tables], size: str, dimension: Callable[[int], int], y: str
) -> Figure:
    """A panel for each value of the setting `size`, from which `dimension` follows."""
    sweeps, task = sweeps_of(studies), studies[0].task
    keys = telling_apart([{**sweep.settings, size: None} for sweep in sweeps])
    labels = [describe(task, subset(sweep.settings, keys)) for sweep in sweeps]
    colours = dict(zip(dict.fromkeys(labels), colour_scale(len({*labels})), strict=True))
    systems = sorted({sweep.settings[size] for sweep in sweeps})
    figure, grid = grid_of_axes(1, len(systems), 3.0, sharex=True)
    for i, (axes, system) in enumerate(zip(grid[0], systems, strict=True)):
        set_y_axis(axes, task.quantity(y))
        for sweep, label in zip(sweeps, labels, strict=True):
            if sweep.settings[size] == system:
                style = {"color": colours[label], "marker": "o", "label": label or None}
                band_with_failures(axes, sweep, WIDTH.name, y, True, **style)
                n_used = sweep.runs.reindex(columns=["n_train_used"])["n_train_used"].median()
                axes.axvline(n_used, color=colours[label], linestyle=":", linewidth=0.8)
        axes.plot([], [], ":", color=GREY, linewidth=0.8, label="distinct training configurations")
        states = Landmark(dimension(system), "states", style="--")
        finish_by_parameters(axes, sweeps, FinalPanel([], landmarks=[states]))
        title(axes, i, f"{describe(task, {size: system})}: {states.n_params:,} states")
    legend(figure, grid.flat, ncols=5)
    return figure


def of_the_network(studies: Sequence[Tables]) -> Figure:
    return _by_system(studies, "sites", lambda sites: 1 << sites, "infidelity")


def of_random_features(studies: Sequence[Tables]) -> Figure:
    return _by_system(studies, "lattice", n_fluxes, "test_loss")
