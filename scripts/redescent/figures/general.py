"""The figure that every study gets, with a row for each sweep over the width."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from redescent.analysis.tables import Tables
from redescent.figures import elements, hep, nqs
from redescent.figures.style import literal, panels
from redescent.figures.sweeps import sweeps

# More rows than this make a picture that no program opens.
MAX_ROWS = 24


def study_figure(studies: Sequence[Tables]) -> Figure:
    (tables,) = studies
    every = sweeps(studies, lambda _: literal(tables.study.name), separator=": ")
    shown = every[:MAX_ROWS]
    methods = nqs.methods(studies) if tables.task == "vmc" else []
    figure, grid = panels(len(shown), 3, 2.3 + 0.6 / len(shown))
    for i, (name, runs, curves) in enumerate(shown):
        first, second, training = grid[i]
        widths = elements.some_widths(runs, 4)
        if tables.task == "vmc":
            energy, state = nqs.measured(runs)
            nqs.by_parameters(first, methods, runs, energy)
            nqs.by_parameters(second, methods, runs, state)
            training.set_yscale(first.get_yscale())
            elements.by_time(
                training, curves, "step", energy if energy in curves else "energy", widths
            )
            elements.plain_ticks(training)
        else:
            hep.losses_by_width(first, runs)
            if tables.task == "classification":
                hep.errors_by_width(second, runs)
            else:
                hep.loss_by_epoch(second, curves, widths, "train_loss")
            hep.loss_by_epoch(training, curves, widths, "test_loss")
        elements.legend(training)
        elements.title(first, i, name)
    elements.legend(figure, grid[:, 0], ncols=3)
    if len(shown) < len(every):
        figure.supxlabel(f"The first {len(shown)} of {len(every)} sweeps; the tables hold all.")
    return figure
