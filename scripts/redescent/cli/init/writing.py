"""Puts a proposal of `redescent init` into words: as a config, and as a summary."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import yaml

from redescent.bundle import OWN_CONFIG
from redescent.cli.init.advice import Advice, Proposal

SCHEMA = OWN_CONFIG.with_suffix(".schema.json")
LINE_LENGTH = 94
TEMPLATE = """\
# yaml-language-server: $schema={schema}
# `redescent run` trains what is described here, and `redescent plan` says what that will cost.
suite: mine

datasets:
  my_data:
{dataset}

suites:
  mine:
    by_width:  # A setting that is given as a list is swept.
      task: {task}
      dataset: my_data
      n_train: {n_train}  # Few, so that the wide networks can fit every event.
      n_validation: {n_validation}
      n_test: {n_test}
      width: {width}  # From far fewer parameters than events to far more.
      epochs: {epochs}
      learning_rate: 0.003
      seeds: 10  # The test for a peak needs about as many.
      seeds_per_job: 10
"""


def _text(word: str) -> str:
    """The word as YAML on one line. It is quoted unless every YAML reader sees plain text."""
    if re.fullmatch(r"[A-Za-z_][\w./-]*", word, re.ASCII) and yaml.safe_load(word) == word:
        return word
    return yaml.dump(word, default_style='"', allow_unicode=True, width=math.inf).strip()


def _marker(value: float | str) -> str:
    if isinstance(value, str):
        return _text(value)
    return str(int(value)) if value % 1 == 0 and abs(value) < 1e15 else yaml.dump(value).split()[0]


def _wrapped(words: Iterable[str], start: str) -> Iterator[str]:
    line = start
    for word in words:
        if line != start and len(line) + len(word) + 2 > LINE_LENGTH:
            yield line
            line = start
        line += f" {word},"
    yield line


def _in_brief(names: Sequence[str]) -> Iterator[str]:
    """Gives many names with the same start as one, such as `HLT_* (900)`."""
    by_start: dict[str, list[str]] = {}
    for name in names:
        by_start.setdefault(re.split(r"(?<=[_.])", name)[0], []).append(name)
    for start, alike in by_start.items():
        yield from [f"{_text(start)}* ({len(alike)})"] if len(alike) > 5 else map(_text, alike)


def left_out_lines(advice: Advice, lines_per_reason: int | None = None) -> Iterator[str]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in advice.left_out.items():
        by_reason.setdefault(reason, []).append(name)
    for reason, names in by_reason.items():
        lines = [
            line.removesuffix(",") for line in _wrapped(_in_brief(names), f"Left out ({reason}):")
        ]
        shown = lines[:lines_per_reason]
        yield from shown[:-1]
        yield shown[-1] + (f", ... ({len(names)} in all)" if shown != lines else "")


def _missing(advice: Advice) -> Iterator[str]:
    for name, markers in advice.missing.items():
        listed = ", ".join(map(_marker, markers))
        yield f"{_text(name)}: {listed if len(markers) == 1 else f'[{listed}]'}"


def summary(proposal: Proposal) -> Iterator[str]:
    """It fits a screen, however many columns there are."""
    dataset, advice, study = proposal
    rows = f"{study['n_train']} training {dataset['kind']}"
    yield f"Wrote {OWN_CONFIG}: {len(advice.features)} features, {rows}."
    yield from advice.remarks
    if advice.group:
        yield f"Rows with the same {_text(advice.group)} stay in one set."
    if advice.weight:
        yield f"Events are weighted by {_text(advice.weight)}. Check that it is their whole weight."
    markers = [*_wrapped(_missing(advice), "Taken to mean no value:")] if advice.missing else []
    for lines, n_shown in ((markers, 3), ([*left_out_lines(advice, 2)], 15)):
        yield from (line.removesuffix(",") for line in lines[:n_shown])
        if len(lines) > n_shown:
            yield f"... and more, as {OWN_CONFIG} lists them."
    yield "Look it over, and then type: redescent run"


def _dataset(dataset: dict[str, Any], advice: Advice) -> Iterator[str]:
    for key, value in dataset.items():
        if key == "classes":
            yield "classes:"
            yield from (f"  {_text(name)}: [{_text(file)}]" for name, file in value.items())
        elif key == "files":
            yield f"files: [{', '.join(map(_text, value))}]"
        elif value is not None:
            yield f"{key}: {_text(value)}"
    if advice.group:
        yield f"group: {_text(advice.group)}  # Rows that share it stay in one split."
    if advice.weight:
        yield f"weight: {_text(advice.weight)}  # Enters the loss and every metric."
    if advice.missing:
        yield 'missing: {  # Found in these columns, and taken to mean "no value".'
        yield from _wrapped(_missing(advice), " ")
        yield "}"
    yield "features: [  # The network sees no other column."
    yield from _wrapped(map(_text, advice.features), " ")
    yield "]"
    yield from (f"# {line}" for line in left_out_lines(advice))


def config_text(proposal: Proposal) -> str:
    dataset, advice, study = proposal
    return TEMPLATE.format(
        schema=SCHEMA,
        dataset="\n".join(f"    {line}" for line in _dataset(dataset, advice)),
        task="regression" if dataset["target"] else "classification",
        **study,
    )
