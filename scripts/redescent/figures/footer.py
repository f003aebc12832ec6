"""The line under every figure that says what it shows."""

import textwrap
from collections.abc import Iterator, Sequence

import pandas as pd
from matplotlib.figure import Figure

from redescent.analysis.tables import Tables
from redescent.figures.elements import FAILURE_MARKERS
from redescent.figures.style import literal


def _shortfalls(tables: Tables) -> Iterator[str]:
    if "n_train" not in tables.runs:
        return
    for _, run in tables.runs.query("n_train_used < n_train").iterrows():
        had = f"The data hold {run.n_train_used:,} of the {run.n_train:,} asked for training"
        rarest = f", {run.n_train_rarest:,} in the rarest class" if "n_train_rarest" in run else ""
        yield f"{had}{rarest}."


def footer_text(suite: str, studies: Sequence[Tables]) -> str:
    if not studies:
        return f"Suite {suite}. A schematic: no data and no seeds."
    seeds = sorted({tables.study.seeds for tables in studies})
    credits = dict.fromkeys(tables.study.credit for tables in studies)
    sentences = [f"Suite {suite}; {'; '.join(credits)}."]
    if n_missing := sum(tables.study.n_missing for tables in studies):
        n_done = sum(len(tables.runs) for tables in studies)
        sentences.insert(0, f"PARTIAL: {n_done} of {n_done + n_missing} runs have finished.")
    if seeds == [1]:
        sentences.append("1 seed.")
    else:
        count = f"up to {seeds[-1]}" if n_missing else " or ".join(map(str, seeds))
        sentences.append(f"Median and range of {count} seeds.")
    status = pd.concat(tables.runs["status"] for tables in studies)
    if failed := [f"{n} {kind}" for kind in FAILURE_MARKERS if (n := (status == kind).sum())]:
        sentences.append(f"Of {len(status)} runs, {' and '.join(failed)} (in no median).")
    if any("sampling" in tables.runs.get("scored_by", pd.Series()).to_list() for tables in studies):
        sentences.append("Energies of large lattices are sampled; see mc_energy_error in runs.csv.")
    sentences += dict.fromkeys(text for tables in studies for text in _shortfalls(tables))
    sentences += dict.fromkeys(tables.study.note for tables in studies if tables.study.note)
    return " ".join(sentences)


def add_footer(figure: Figure, text: str, colour: str) -> None:
    lines = textwrap.fill(text, round(23 * figure.get_figwidth()))
    figure.text(0.01, -0.005, literal(lines), va="top", fontsize=7, color=colour)
