"""The fits to the Ising chain: Moss et al.'s curve, and the steps from it to VMC."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from redescent.analysis.sweeps import Sweep, subset, sweeps_of, telling_apart
from redescent.analysis.tables import Tables
from redescent.figures.bands import band_with_failures
from redescent.figures.labelling import legend, setting_axis, title
from redescent.figures.panels import colour_scale, draw_final, set_y_axis
from redescent.figures.style import FIGURE_WIDTH, GREY, describe, grid_of_axes
from redescent.tasks.base import WIDTH
from redescent.tasks.nqs.supervised.task import chain_panel, final_panels


def _chain(sweep: Sweep) -> str:
    return f"Ising chain of {sweep.settings['sites']} sites, $h = {sweep.settings['field']:g}$"


def _differences(sweeps: Sequence[Sweep], *left_out: str) -> list[str]:
    """For each sweep, the settings that tell it from the others."""
    keys = [key for key in telling_apart([s.settings for s in sweeps]) if key not in left_out]
    return [describe(sweep.task, subset(sweep.settings, keys)) for sweep in sweeps]


def supervised(studies: Sequence[Tables]) -> Figure:
    shown = sweeps_of(studies)
    figure, grid = grid_of_axes(len(shown), 2, 2.5 + 0.5 / len(shown))
    for i, (sweep, name) in enumerate(zip(shown, _differences(shown), strict=True)):
        for j, panel in enumerate(final_panels(sweep.rows[0])):
            draw_final(grid[i, j], sweep, panel)
            title(grid[i, j], 2 * i + j, name if j else _chain(sweep))
    legend(figure, grid.flat)
    return figure


def explanation(studies: Sequence[Tables]) -> Figure:
    """A panel for each way of training, with the first repeated behind the others."""
    shown = sweeps_of(studies)
    figure, grid = grid_of_axes(1, len(shown), 2.9, sharey=True)
    figure.set_figwidth(max(FIGURE_WIDTH, FIGURE_WIDTH * len(shown) / 4))
    first = shown[0].curve("infidelity").summary["median"]
    for i, (sweep, rest) in enumerate(zip(shown, _differences(shown, "training"), strict=True)):
        axes = grid[0, i]
        draw_final(
            axes, sweep, chain_panel(sweep.rows[0], "infidelity"), parameters=False, n_ticks=4
        )
        if i:
            axes.plot(first, color=GREY, linewidth=0.6, label="the median of (a)")
            axes.set_ylabel("")
        training = describe(sweep.task, subset(sweep.settings, ["training"]))
        title(axes, i, f"{training}\n{rest}".strip())
    figure.supxlabel("; ".join(dict.fromkeys(map(_chain, shown))), fontsize=9)
    legend(figure, grid.flat)
    return figure


def reuse(studies: Sequence[Tables]) -> Figure:
    """All sweeps in one panel, in the order of their studies."""
    shown = sweeps_of(studies)
    figure, ((axes,),) = grid_of_axes(1, 1, 3.4)
    set_y_axis(axes, shown[0].task.quantity("infidelity"))
    lines = zip(shown, _differences(shown), colour_scale(len(shown)), strict=True)
    for sweep, name, colour in lines:
        style = {"color": colour, "marker": "o", "label": name or None}
        band_with_failures(axes, sweep, WIDTH.name, "infidelity", **style)
    setting_axis(axes, shown[0], WIDTH, n_ticks=16)
    axes.set_title("; ".join(dict.fromkeys(map(_chain, shown))))
    legend(figure, [axes], loc="outside right center", ncols=1)
    return figure
