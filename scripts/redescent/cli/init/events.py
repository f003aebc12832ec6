"""What `redescent init` proposes for flat tables of events."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath

from redescent.cli.init.advice import MIN_EVENTS, Proposal, advise, first_study
from redescent.cli.init.profile import Profile
from redescent.cli.init.writing import left_out_lines
from redescent.data.formats.registry import FORMATS
from redescent.errors import InputError


def _class_names(files: Sequence[str]) -> list[str]:
    suffixes = "|".join(re.escape(s) for known in FORMATS for s in known.suffixes)
    endings = rf"(({suffixes})(\.\d+)?)+$"
    stems = [re.sub(endings, "", PurePath(file).name, flags=re.IGNORECASE) for file in files]
    return stems if all(stems) and len(set(stems)) == len(stems) else list(files)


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


def of_events(
    files: Sequence[str],
    paths: Sequence[list[Path]],
    label: str | None,
    target: str | None,
    tree: str | None,
) -> Proposal:
    """`paths` has the files that each of the user's names or patterns stands for."""
    by_file = not label and not target
    if by_file and len(files) < 2:
        raise InputError("FILE: give one for each class, or name a column by --label or --target.")
    profile = Profile(paths if by_file else [[p for ps in paths for p in ps]], label, target, tree)
    classes = dict(enumerate(_class_names(files) if by_file else profile.labels))
    classes = {number: name for number, name in classes.items() if name not in profile.no_labels}
    _require_classes(profile, classes)
    _require_events(profile, classes, profile.counts)
    advice = advise(profile)
    if advice.n_events < MIN_EVENTS:
        raise InputError(f"--target: {advice.n_events} events have one; {MIN_EVENTS} are needed.")
    if not advice.features:
        reasons = ". ".join(left_out_lines(advice))[:1000]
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
