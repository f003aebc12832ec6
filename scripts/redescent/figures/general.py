"""The figure that every study gets, with a row for each sweep along its main axis."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

from redescent.analysis.sweeps import AXES, Sweep
from redescent.analysis.tables import Tables
from redescent.figures import elements, fitting, hep, nqs
from redescent.figures.style import literal, panels
from redescent.figures.sweeps import sweeps

# More rows than this make a picture that no program opens.
MAX_ROWS = 24


def _crossed(row: Any, sweep: Sweep, x: str, other: str) -> None:
    """Two axes at once: curves along each, in a shade for each value of the other."""
    shown = [(x, other, "test_loss"), (x, other, "early_stopped_test_loss")]
    for axes, (along, shaded, y) in zip(row, [*shown, (other, x, "test_loss")], strict=True):
        axes.set_yscale("log")
        values = elements.some_values(sweep.runs, shaded, 6)
        for value, colour, label in elements.shades(shaded, values):
            runs = sweep.runs[sweep.runs[shaded] == value]
            elements.by_size(axes, runs, along, y, colour, label=label)
        elements.setting_axis(axes, sweep.runs, along)
        elements.plain_ticks(axes)
    elements.legend(row[1])
    elements.legend(row[2])


def _learning(row: Any, sweep: Sweep, x: str) -> None:
    values = elements.some_values(sweep.runs, x, 4)
    hep.losses_along(row[0], sweep.runs, x)
    if "test_error" in sweep.runs:
        hep.errors_along(row[1], sweep.runs, x)
    else:
        hep.loss_by_epoch(row[1], sweep.curves, values, "train_loss", x)
    hep.loss_by_epoch(row[2], sweep.curves, values, "test_loss", x)
    elements.legend(row[2])


def _by_step(axes: Any, sweep: Sweep, y: str) -> None:
    y = y if y in sweep.curves else "energy"
    axes.set_yscale("linear" if y == "energy" else "log")
    elements.by_time(axes, sweep.curves, "step", y, elements.some_values(sweep.runs, "width", 4))
    elements.plain_ticks(axes)
    elements.legend(axes)


def _vmc(row: Any, sweep: Sweep, methods: Sequence[nqs.Method]) -> None:
    energy, state = nqs.measured(sweep.runs)
    nqs.by_parameters(row[0], methods, sweep.runs, energy)
    nqs.by_parameters(row[1], methods, sweep.runs, state)
    _by_step(row[2], sweep, energy)


def _fitting(row: Any, sweep: Sweep) -> None:
    if "steps" in sweep.runs:
        for axes, y in zip(row, fitting.measured(sweep.runs), strict=False):
            fitting.by_width(axes, sweep.runs, y)
        _by_step(row[2], sweep, "infidelity")
    else:
        for axes, y in zip(row, ("test_loss", "infidelity", "relative_error"), strict=True):
            fitting.by_width(axes, sweep.runs, y, parameters=False, n_ticks=6)


def study_figure(studies: Sequence[Tables]) -> Figure:
    (tables,) = studies
    swept = (key for key in AXES if key in tables.study.swept)
    x, *others = sorted(swept, key=lambda key: -tables.runs[key].nunique()) or ["width"]

    def along(*axes: str) -> list[Sweep]:
        return sweeps(studies, lambda _: literal(tables.study.name), along=axes, separator=": ")

    crossed = along(x, others[0]) if others else []
    every = [*crossed, *along(x)]
    shown = every[:MAX_ROWS]
    methods = nqs.methods(studies) if tables.task == "vmc" else []
    figure, grid = panels(len(shown), 3, 2.3 + 0.6 / len(shown))
    for i, (row, sweep) in enumerate(zip(grid, shown, strict=True)):
        if i < len(crossed):
            _crossed(row, sweep, x, others[0])
        elif tables.task == "vmc":
            _vmc(row, sweep, methods)
        elif "epoch" in tables.curves:
            _learning(row, sweep, x)
        else:
            _fitting(row, sweep)
        elements.title(row[0], i, sweep.name)
    elements.legend(figure, grid[len(crossed) :, 0], ncols=3)
    if len(shown) < len(every):
        figure.supxlabel(f"The first {len(shown)} of {len(every)} sweeps; the tables hold all.")
    return figure
