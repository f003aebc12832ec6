"""`redescent plot`: a figure for a thesis, from the tables alone."""

import re
from argparse import Namespace

import matplotlib as mpl

from redescent.analysis.tables import read_tables, write_csv
from redescent.cli.printing import output_file, refuse_overwriting
from redescent.errors import InputError
from redescent.figures.overlay import SIZES, plot, settings_of
from redescent.specs.products import TABLE_FILES
from redescent.store import atomic

SMALLEST, LARGEST = 4, 60


def _size(text: str) -> tuple[float, float]:
    if text in SIZES:
        return SIZES[text]
    match = re.fullmatch(r"(\d+\.?\d*) ?[x×] ?(\d+\.?\d*)( ?cm)?", text)
    if not match or not all(SMALLEST <= float(side) <= LARGEST for side in match.group(1, 2)):
        raise InputError(
            f"--size: give {' or '.join(SIZES)}; or centimetres from {SMALLEST} to {LARGEST}, as "
            f"in 12x8. {text!r} is neither."
        )
    return float(match[1]), float(match[2])


def save_plot(options: Namespace) -> None:
    output_file(options.out, [".pdf", ".png", ".svg"], "--out")
    if options.csv:
        output_file(options.csv, [".csv"], "--csv")
        tables = (folder / name for folder in options.tables for name in TABLE_FILES)
        refuse_overwriting(options.csv, tables, "--csv")
    if wrong := [given for given in options.where if "=" not in given]:
        raise InputError(
            f"--where: give a setting and its value, as in width=64, not {wrong[0]!r}."
        )
    pairs = [re.split(" *==? *", given, maxsplit=1) for given in options.where]
    if len(where := dict(pairs)) < len(pairs):
        raise InputError("--where: a setting is given twice, and no run has both values.")
    studies, size = [*map(read_tables, options.tables)], _size(options.size)
    named = ("y", "x", "labels", "xlabel", "ylabel", "title", "yscale", "style", "footer")
    try:
        figure, numbers = plot(
            *studies, where=where, size=size, **{n: getattr(options, n) for n in named}
        )
    except InputError as error:
        # Its message starts with the name of the argument.
        raise InputError(f"--{error}") from None
    with mpl.rc_context(settings_of(options.style)), atomic.replacing(options.out) as scratch:
        figure.savefig(scratch, format=options.out.suffix[1:].lower())
    if options.csv:
        write_csv(numbers, options.csv)
