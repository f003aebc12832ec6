"""Finds the columns that `--y` names. In a wide export, each of them is a run."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from redescent.cli.descent import names
from redescent.cli.words import words
from redescent.errors import InputError, suggest

# Weights & Biases calls a column `run - metric`, and adds some that are no runs.
SEPARATOR = " - "
EXTRAS = ("__MIN", "__MAX", " - _step")


def _kind(column: str) -> str:
    """What is left of a column's name without the name of its run."""
    run, _, metric = column.rpartition(SEPARATOR)
    # A chart that groups its runs has means, under names such as `lr: 0.1 - loss`.
    is_group = ": " in run and not names.identifies_runs(run.partition(": ")[0])
    if is_group or re.fullmatch("train(ing)?|val(id|idation)?|test|eval", run.lower()):
        return column
    if run:
        return metric
    # The numbers in `loss_0` and `run1_loss` count runs, but not those in `top5` and `loss_width8`.
    spelt = words(column)
    if any(
        w in ("class", "layer") or names.is_setting(w) or names.is_time(w) for w in spelt.split()
    ):
        return column
    return re.sub(r"(?<!top )\b(\d+|[a-z])\b", "", spelt)


def y_columns(y: str, header: Sequence[str], taken: Collection[str], path: Path) -> list[str]:
    """Only `*` is special in a pattern, since names often hold brackets."""
    if y in header or "*" not in y:
        return [y]
    pattern = re.compile(".*".join(map(re.escape, re.split(r"\*+", y))))
    matches = [n for n in header if n and pattern.fullmatch(n) and not n.endswith(EXTRAS)]
    if not (matches := [name for name in matches if name not in taken]):
        raise InputError(f"--y: no column of '{path}' matches {y!r}. {suggest(y, header)}")
    return matches


def require_one_metric(y: str, columns: Sequence[str]) -> None:
    if other := next((name for name in columns if _kind(name) != _kind(columns[0])), None):
        raise InputError(
            f"--y: {y!r} matches {columns[0]!r} and {other!r}, which do not look like two runs of "
            "one metric. Give a narrower pattern. If they are runs, name them like 'run1 - loss'."
        )
