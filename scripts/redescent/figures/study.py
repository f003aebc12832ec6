"""The figure that every study gets: its task's row of panels for each sweep."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

from redescent.analysis.sweeps import Sweep, sweeps_of
from redescent.analysis.tables import Tables
from redescent.figures.bands import band_with_failures
from redescent.figures.labelling import legend, plain_ticks, setting_axis, title
from redescent.figures.panels import draw_final, draw_training, set_y_axis, shades, some_places
from redescent.figures.style import describe, grid_of_axes, literal
from redescent.tasks.base import WIDTH, Quantity
from redescent.tasks.panels import FinalPanel, Panel, TrainingPanel

# More rows than this make a picture that no program opens.
MAX_ROWS = 24
CROSSED_PANELS = 3


def _crossed_row(row: Any, sweep: Sweep, x: Quantity, other: Quantity) -> None:
    """Two swept settings at once: curves along each, in a shade for each value of the other."""
    task = sweep.task
    main, *others = task.judged_for(sweep.typical)
    shown = [(x, other, main), (x, other, (others or [main])[0]), (other, x, main)]
    for axes, (along, shaded, y) in zip(row, shown, strict=False):
        set_y_axis(axes, task.quantity(y))
        for part, colour, label in shades(sweep, shaded.name, some_places(sweep, shaded.name, 6)):
            band_with_failures(axes, part, along.name, y, color=colour, marker="o", label=label)
        setting_axis(axes, sweep, along)
        plain_ticks(axes)
    legend(row[1])
    legend(row[2])


def _task_row(row: Any, sweep: Sweep, panels: Sequence[Panel], x: Quantity) -> None:
    for axes, panel in zip(row, panels, strict=False):
        if isinstance(panel, FinalPanel):
            draw_final(axes, sweep, panel, x)
        else:
            draw_training(axes, sweep, panel.metric, some_places(sweep, x.name, 4), x)
    if isinstance(panels[-1], TrainingPanel):
        legend(row[len(panels) - 1])


def study_figure(studies: Sequence[Tables]) -> Figure:
    (tables,) = studies
    task = tables.task
    swept = (axis for axis in task.axes if axis.name in tables.study.swept)
    x, *others = sorted(swept, key=lambda axis: -tables.runs[axis.name].nunique()) or [WIDTH]
    crossed = sweeps_of(studies, [x.name, others[0].name]) if others else []
    every = [*crossed, *sweeps_of(studies, [x.name])]
    shown = every[:MAX_ROWS]
    requested = [name for name in tables.study.metric or () if name in task.judged_on_request]
    asked = [*map(task.panel_of, requested[:1])]
    rows = [
        None if i < len(crossed) else [*asked, *task.figure_row(sweep.rows)]
        for i, sweep in enumerate(shown)
    ]
    lengths = [CROSSED_PANELS if panels is None else len(panels) for panels in rows]

    figure, grid = grid_of_axes(len(shown), max(lengths), 2.3 + 0.6 / len(shown))
    for i, (row, sweep, panels) in enumerate(zip(grid, shown, rows, strict=True)):
        if panels is None:
            _crossed_row(row, sweep, x, others[0])
        else:
            _task_row(row, sweep, panels, x)
        for spare in row[lengths[i] :]:
            spare.set_visible(False)
        name = filter(None, [literal(tables.study.name), describe(task, sweep.differences)])
        title(row[0], i, ": ".join(name))
    legend(figure, grid[len(crossed) :, : 1 + len(asked)].flat, ncols=3)
    if len(shown) < len(every):
        figure.supxlabel(f"The first {len(shown)} of {len(every)} sweeps; the tables hold all.")
    return figure
