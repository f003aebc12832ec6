"""The line under every figure that says what it shows."""

import textwrap
from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure

from redescent.analysis.curves import FAILURES
from redescent.analysis.phrases import listed
from redescent.analysis.tables import Tables, rows_of
from redescent.figures.style import literal


def _seed_counts(studies: Sequence[Tables]) -> list[int]:
    """How many seeds stand behind the points. Studies may add theirs to the same point."""
    runs = pd.concat(tables.runs for tables in studies)
    settings = {key for tables in studies for key in tables.task.settings.model_fields}
    settings -= {key for tables in studies for key in tables.task.neutral_settings}
    points = runs.groupby([key for key in runs if key in {*settings, "dataset"}], dropna=False)
    return sorted({*points["seed"].nunique()})


def footer_text(suite: str, studies: Sequence[Tables]) -> str:
    if not studies:
        return f"Suite {suite}. A schematic: no data and no seeds."
    seeds = _seed_counts(studies)
    credits = dict.fromkeys(tables.study.credit for tables in studies)
    sentences = [f"Suite {suite}; {'; '.join(credits)}."]
    if n_missing := sum(tables.study.n_missing for tables in studies):
        n_done = sum(len(tables.runs) for tables in studies)
        sentences.insert(0, f"PARTIAL: {n_done} of {n_done + n_missing} runs have finished.")
        seeds = [max(*seeds, *(tables.study.seeds for tables in studies))]
    if seeds == [1]:
        sentences.append("1 seed.")
    else:
        count = " or ".join(map(str, seeds)) if len(seeds) < 3 else f"{seeds[0]} to {seeds[-1]}"
        count = f"up to {count}" if n_missing else count
        sentences.append(f"Median and range of {count} seeds.")
    status = pd.concat(tables.runs for tables in studies).drop_duplicates("run")["status"]
    if failed := [f"{n} {kind}" for kind in FAILURES if (n := (status == kind).sum())]:
        sentences.append(f"Of {len(status)} runs, {listed(failed)} (not in the medians).")
    for tables in studies:
        notes = map(tables.task.footnote, rows_of(tables.runs))
        sentences += [note for note in dict.fromkeys(notes) if note and note not in sentences]
    sentences += dict.fromkeys(tables.study.note for tables in studies if tables.study.note)
    return " ".join(sentences)


def add_footer(figure: Figure, text: str, colour: str) -> None:
    lines = textwrap.fill(text, round(23 * figure.get_figwidth()))
    figure.text(0.01, -0.005, literal(lines), va="top", fontsize=7, color=colour)
