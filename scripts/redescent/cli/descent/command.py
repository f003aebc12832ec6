"""Prints the verdict on each curve, for a terminal or as CSV."""

import argparse
import csv
import math
import sys
from dataclasses import fields
from typing import Any

import pandas as pd

from redescent.analysis.descent import Judgement
from redescent.cli.descent.curves import read_curves
from redescent.cli.descent.query import Query
from redescent.cli.printing import output_file, plain, show, show_table
from redescent.errors import InputError

PLOT_SUFFIXES = (".png", ".pdf", ".svg")
# For each curve, its values of `--by` and its verdict.
Verdicts = list[tuple[dict[str, str], dict[str, Any]]]


def _text(value: object, digits: int) -> str:
    if not isinstance(value, float):
        return str(value)
    return "" if math.isnan(value) else f"{value:.{15 if value.is_integer() else digits}g}"


def _as_text(cell: str) -> str:
    """Quotes a group's name that starts like a formula, which a spreadsheet would run."""
    if cell.startswith(tuple("=+-@\t\r")) and math.isnan(pd.to_numeric(cell, errors="coerce")):
        return f"'{cell}"
    return cell


def _name(key: dict[str, str]) -> str:
    return ", ".join(f"{name} {value}" for name, value in key.items())


def _print_csv(verdicts: Verdicts) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(_as_text(name) for part in verdicts[0] for name in part)
    for row in verdicts:
        writer.writerow(_as_text(_text(value, 12)) for part in row for value in part.values())


def _print_table(verdicts: Verdicts) -> None:
    by = [plain(name) for name in verdicts[0][0]]
    columns = [name for name in verdicts[0][1] if name != "reason"]
    rows = [[*key.values(), *(_text(found[c], 4) for c in columns)] for key, found in verdicts]
    if len(rows) == 1:
        # Side by side, the numbers of one curve would not fit a usual terminal.
        headings = [*by, *(name.replace("_", " ") for name in columns)]
        first, *others = zip(headings, rows[0], strict=True)
        show_table([plain(cell) for cell in first], others)
    else:
        show_table([*by, *(name.replace("_", "\n") for name in columns)], rows, len(by) + 1)
    show()
    for key, found in verdicts:
        show(plain(f"{_name(key)}: {found['reason']}" if key else found["reason"]))


def print_verdicts(options: argparse.Namespace) -> None:
    if not 0 < options.minimum_effect < math.inf:
        raise InputError("--minimum-effect must be positive, as in 0.1 for 10%.")
    if options.plot:
        output_file(options.plot, PLOT_SUFFIXES, "--plot")
    query = Query(**{field.name: getattr(options, field.name) for field in fields(Query)})
    notes: list[str] = []
    curves = read_curves(query, notes)
    judged = [(key, Judgement(curve, options.minimum_effect)) for key, curve in curves]
    verdicts = [(key, judgement.row) for key, judgement in judged]
    if options.plot:
        # Importing Matplotlib takes longer than the test.
        from redescent.figures.verdict import save_verdicts

        save_verdicts([(_name(key), judgement) for key, judgement in judged], options.plot)
    if options.format == "csv":
        _print_csv(verdicts)
        sys.stderr.writelines(f"{plain(note)}\n" for note in notes)
        return
    _print_table(verdicts)
    for note in notes:
        show(plain(note))
    show(
        "A height is the ratio of a peak to its higher valley. "
        f"A peak counts from a height of {1 + options.minimum_effect:g}."
    )
