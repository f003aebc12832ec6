"""Writes the config that `redescent init` proposes."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any

import yaml

from redescent.bundle import OWN_CONFIG
from redescent.cli.init.advice import MIN_EVENTS, Advice, Proposal, advise, first_study
from redescent.cli.init.jets import holds_jets, of_jets
from redescent.cli.init.profile import Profile
from redescent.cli.printing import show
from redescent.config import json_schema
from redescent.data.formats.registry import FORMATS
from redescent.data.sources import find_files
from redescent.errors import InputError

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


def _left_out(advice: Advice, lines_per_reason: int | None = None) -> Iterator[str]:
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


def _summary(advice: Advice, n_train: int, kind: str) -> Iterator[str]:
    """It fits a screen, however many columns there are."""
    yield f"Wrote {OWN_CONFIG}: {len(advice.features)} features, {n_train} training {kind}."
    yield from advice.remarks
    if advice.group:
        yield f"Rows with the same {_text(advice.group)} stay in one set."
    if advice.weight:
        yield f"Events are weighted by {_text(advice.weight)}. Check that it is their whole weight."
    markers = [*_wrapped(_missing(advice), "Taken to mean no value:")] if advice.missing else []
    for lines, n_shown in ((markers, 3), ([*_left_out(advice, 2)], 15)):
        yield from (line.removesuffix(",") for line in lines[:n_shown])
        if len(lines) > n_shown:
            yield f"... and more, as {OWN_CONFIG} lists them."
    yield "Look it over, and then type: redescent run"


def _dataset(origin: dict[str, Any], advice: Advice) -> Iterator[str]:
    for key, value in origin.items():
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
    yield from (f"# {line}" for line in _left_out(advice))


def _class_names(files: Sequence[str]) -> list[str]:
    suffixes = "|".join(re.escape(s) for known in FORMATS for s in known.suffixes)
    endings = rf"(({suffixes})(\.\d+)?)+$"
    stems = [re.sub(endings, "", PurePath(file).name, flags=re.IGNORECASE) for file in files]
    return stems if all(stems) and len(set(stems)) == len(stems) else list(files)


def _find(files: Sequence[str]) -> list[list[Path]]:
    found, seen = [find_files(file, "FILE") for file in files], set()
    for path in (path for paths in found for path in paths):
        if path.resolve() in seen:
            raise InputError(f"FILE: '{path}' is given twice. Remove one.")
        seen.add(path.resolve())
    return found


def _require_classes(profile: Profile, classes: Mapping[int, str]) -> None:
    if not profile.counts:
        raise InputError("FILE: the files share no column of numbers, or hold no labelled event.")
    if profile.label and len(classes) < 2:
        others = f", or {profile.no_labels[0]!r}, which means none" if profile.no_labels else ""
        raise InputError(
            f"--label: every event has the label {next(iter(classes.values()))!r}{others}. Choose "
            "another column, or add the files of the other classes."
        )


def _require_events(
    profile: Profile, classes: Mapping[int, str], counts: Mapping[int, int]
) -> None:
    for number, name in classes.items():
        if (count := counts[number]) < MIN_EVENTS:
            events = "events" if count == profile.counts[number] else "different events"
            remedy = "leave it out" if len(classes) > 2 else "choose other classes"
            raise InputError(
                f"FILE: the class {name!r} is too small: it has {count} {events}. A first study "
                f"needs {MIN_EVENTS}, and a clear answer about 1,000. Add events, or {remedy}."
                + (" To regress a number, use --target." if profile.label else "")
            )


def _of_events(
    files: Sequence[str], label: str | None, target: str | None, tree: str | None
) -> Proposal:
    by_file = not label and not target
    if by_file and len(files) < 2:
        raise InputError("FILE: give one for each class, or name a column by --label or --target.")
    paths = _find(files)
    profile = Profile(paths if by_file else [[p for ps in paths for p in ps]], label, target, tree)
    classes = dict(enumerate(_class_names(files) if by_file else profile.labels))
    classes = {number: name for number, name in classes.items() if name not in profile.no_labels}
    _require_classes(profile, classes)
    _require_events(profile, classes, profile.counts)
    advice = advise(profile)
    if advice.n_events < MIN_EVENTS:
        raise InputError(f"--target: {advice.n_events} events have one; {MIN_EVENTS} are needed.")
    if not advice.features:
        reasons = ". ".join(_left_out(advice))[:1000]
        raise InputError(f"FILE: no column is left to learn from. {reasons}")
    _require_events(profile, classes, advice.n_distinct)

    origin = (
        {"classes": dict(zip(classes.values(), files, strict=True))}
        if by_file
        else {"files": files}
    )
    study = first_study(advice.n_events, len(advice.features), max(1, len(classes)))
    answer = {"tree": tree, "label": label, "target": target}
    return Proposal({"kind": "events", **origin, **answer}, advice, study)


def write_config(
    files: Sequence[str], label: str | None, target: str | None, tree: str | None
) -> None:
    if OWN_CONFIG.exists() or OWN_CONFIG.is_symlink():
        raise InputError(f"'{OWN_CONFIG}' is there already. Edit it, or move it away.")
    paths = [path for found in _find(files) for path in found]
    if not tree and all(map(holds_jets, paths)):
        dataset, advice, study = of_jets(files, paths, label, target)
    else:
        dataset, advice, study = _of_events(files, label, target, tree)
    text = TEMPLATE.format(
        schema=SCHEMA,
        dataset="\n".join(f"    {line}" for line in _dataset(dataset, advice)),
        task="regression" if target else "classification",
        **study,
    )
    try:
        SCHEMA.write_text(json_schema.as_json(), encoding="utf-8")
        with OWN_CONFIG.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"'{error.filename}' cannot be written: {error.strerror}.") from error
    for line in _summary(advice, study["n_train"], dataset["kind"]):
        show(line, wrap=False)
