"""One panel for a thesis or a paper: a metric along an axis, for one study or several."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib import cbook
from matplotlib.figure import Figure
from matplotlib.mathtext import MathTextParser

from redescent.analysis.phrases import capitalised, listed, number
from redescent.analysis.tables import Tables
from redescent.errors import InputError, suggest
from redescent.figures.bands import band
from redescent.figures.footer import footer_text
from redescent.figures.labelling import plain_ticks, ticks_at
from redescent.figures.lines import lines_of, numbers_of
from redescent.figures.style import COLOURS, GREY, RC, literal
from redescent.tasks.base import WIDTH

# In centimetres, as in the Physical Review and many other journals.
SIZES = {"column": (8.6, 6.5), "page": (17.8, 10.0)}
MARKERS, DASHES = "osD^vPX", ("-", "--", ":", "-.")


def _experiment(name: str) -> dict[Any, Any]:
    """mplhep's style, without its sizes, which suit a figure of 20 centimetres."""
    import mplhep

    known = {
        key.lower(): key
        for key in mplhep.style.__all__
        if isinstance(getattr(mplhep.style, key), dict)
    }
    if name.lower() not in known:
        raise InputError(f"style: mplhep has no style {name!r}. {suggest(name, known.values())}")
    settings = getattr(mplhep.style, known[name.lower()])
    is_size = re.compile(r"^(figure|savefig|lines)\.|(size|width|pad)$|usetex").search
    ticks = {f"{a}tick.{kind}.size": n for a in "xy" for kind, n in (("major", 5), ("minor", 2.5))}
    return {key: value for key, value in settings.items() if not is_size(key)} | ticks


def _label(text: str, option: str) -> str:
    """A label that was typed for this figure may hold mathematics between dollar signs."""
    try:
        if cbook.is_math_text(text):
            MathTextParser("path").parse(text)
    except ValueError as error:
        cause = str(error).strip().splitlines()[-1]
        raise InputError(
            f"{option}: the mathematics in {text!r} cannot be set ({cause}). Write a plain "
            r"dollar sign as \$."
        ) from None
    return text


def settings_of(experiment: str | None) -> dict[Any, Any]:
    """Matplotlib's settings. A figure must also be saved under them."""
    own = _experiment(experiment) if experiment else {}
    return {**RC, "legend.frameon": False, **own, "savefig.bbox": None, "savefig.dpi": 300}


def plot(
    *studies: Tables,
    y: str | Sequence[str] = (),
    x: str = WIDTH.name,
    where: Mapping[str, Any] = {},
    labels: Sequence[str] = (),
    xlabel: str | None = None,
    ylabel: str | None = None,
    title: str = "",
    yscale: str | None = None,
    size: str | tuple[float, float] = "column",
    style: str | None = None,
    footer: bool = True,
) -> tuple[Figure, pd.DataFrame]:
    """The figure, and its numbers. docs/figures.md explains the arguments."""
    chosen, axis, lines = lines_of(studies, x, [y] if isinstance(y, str) else y, where)
    metrics = [*dict.fromkeys(line.metric for line in lines)]
    if labels and len(labels) != len(lines):
        usual = "; ".join(line.label for line in lines)
        raise InputError(f"labels: give one for each of the {len(lines)} lines: {usual}.")
    names = [_label(text, "labels") for text in labels] or [line.label for line in lines]
    is_positive = all(line.points["low"].min() > 0 for line in lines)
    if yscale == "log" and any(line.points["low"].min() < 0 for line in lines):
        raise InputError("yscale: a logarithmic axis cannot show the negative values.")

    with mpl.rc_context(settings_of(style)):
        centimetres = SIZES[size] if isinstance(size, str) else size
        figure = Figure((centimetres[0] / 2.54, centimetres[1] / 2.54), layout="constrained")
        axes = figure.add_subplot()
        axes.set_yscale(yscale or ("log" if metrics[0].logarithmic and is_positive else "linear"))
        looks = zip(cycle(COLOURS.values()), cycle(MARKERS))
        handles = []
        for i, line in enumerate(lines):
            if i % len(metrics) == 0:
                colour, marker = next(looks)
            dashes = DASHES[(i % len(metrics) + i // (len(metrics) * len(MARKERS))) % len(DASHES)]
            shown = marker if len(line.points) <= 20 else ""
            handles.append(
                band(
                    axes,
                    line.points[["median", "low", "high"]],
                    color=colour,
                    marker=shown,
                    linestyle=dashes,
                )
            )
        places = sorted({place for line in lines for place in line.points.index})
        axes.set_xscale("log" if axis.logarithmic else "linear")
        if axis.logarithmic and axis in lines[0].sweep.task.axes:
            ticks_at(axes, places, number)
        plain_ticks(axes)
        axes.set_xlabel(capitalised(axis.label) if xlabel is None else _label(xlabel, "xlabel"))
        axes.set_ylabel(
            capitalised(listed(metric.label for metric in metrics))
            if ylabel is None
            else _label(ylabel, "ylabel")
        )
        axes.set_title(_label(title, "title"))
        if any(names):
            axes.legend(handles, names)
        if footer:
            suites = ", ".join(dict.fromkeys(tables.study.suite for tables in chosen))
            text = textwrap.fill(footer_text(suites, chosen), round(21 * figure.get_figwidth()))
            figure.supxlabel(literal(text), x=0.01, ha="left", fontsize=6, color=GREY)

    return figure, numbers_of(lines, names)
