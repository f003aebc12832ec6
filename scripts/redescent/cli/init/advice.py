"""What `redescent init` makes of a user's columns, and the first study that it proposes."""

import itertools
import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from redescent.cli.init.profile import Profile
from redescent.data import cells, leaks
from redescent.errors import InputError
from redescent.machine.cost import dense_parameters

_EVENT_NUMBER = r"^(event|evt)$|(event|evt) ?(number|num|no|nr|id)\b"
# Matched against the words of a name, in lower case and with spaces between them.
_SUSPECTS = {
    "looks like a weight": r"weight|(x|cross) ?sec|scale ?factor|\b(wgt|wt|sf)\b"
    + r"|\bk ?fac(tor)?\b|filt(er)? ?eff",
    "looks like an identifier": _EVENT_NUMBER
    + r"|(?<!pdg )\b(id|index|idx|uuid|dsid|mcid)\b|^(run|lumi|entry|row|seed|unnamed \d+)$"
    + r"|(run|lumi|luminosity|channel) ?(number|num|no|nr|id|block)\b",
    "looks like a label": r"label|truth|\b(class|target|true|gen|mc)\b"
    + r"|^(is ?)?(signal|sig|background|bkg)$|^(process|sample)$",
    "looks like a score": r"score|bdt|xgb|\bn ?n ?out"
    + r"|\b(dnn|nn|mva|prob|proba|probability|pred|prediction)\b",
}
# Stricter than the check before training, which draws another sample and must not stop this one.
LEAK_LIMIT = 1.5 * leaks.LIMIT
MIN_EVENTS = 10
MIN_GROUPS = 30
STEPS = 6000
# The widths, as multiples of the one that has a parameter for each training event.
WIDTH_FACTORS = (1 / 8, 1 / 4, 1 / 2, 0.7, 1, 1.4, 2, 4, 8, 16)


@dataclass(frozen=True)
class Advice:
    features: list[str]
    left_out: dict[str, str]
    missing: list[float]
    group: str | None
    # The number of events in the rarest class, or of all that have a target.
    n_events: int


def _words(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)).lower()


def _by_name(name: str) -> str | None:
    return next((why for why, words in _SUSPECTS.items() if re.search(words, _words(name))), None)


def _suspicion(name: str, profile: Profile) -> str | None:
    column = profile.columns[name]
    if reason := _by_name(name):
        return reason
    if column.is_constant:
        return "constant"
    return "counts the rows" if column.counts_up and column.n_rows >= 2 * MIN_EVENTS else None


def _markers(names: list[str], profile: Profile) -> list[float]:
    found = {text for name in names for text in profile.columns[name].markers}
    return [float(text) for text in sorted(found)]


def _group(profile: Profile) -> str | None:
    """The column of an event number that several rows share, as the jets of one event do."""
    for name, column in profile.columns.items():
        if re.search(_EVENT_NUMBER, _words(name)) and "nan" not in column.special:
            n_distinct = len(np.unique(sample := profile.sample[name]))
            if n_distinct >= MIN_GROUPS and (column.n_repeats or n_distinct < len(sample)):
                return name
    return None


def advise(profile: Profile) -> Advice:
    target, sample = profile.target, profile.sample
    suspicions = {name: _suspicion(name, profile) for name in profile.columns if name != target}
    candidates = [name for name, reason in suspicions.items() if not reason]
    answers = [target] if target else []
    missing, group = _markers([*candidates, *answers], profile), _group(profile)

    def as_read(name: str) -> cells.Doubles:
        return np.where(cells.is_marker(sample[name], missing), np.nan, sample[name])

    answer = as_read(target) if target else profile.classes
    known = ~np.isnan(answer)
    n_events = min(profile.counts.values())
    if target:
        n_events = n_events * int(known.sum()) // len(known)
        if len(np.unique(answer[known])) < 2:
            raise InputError(f"--target: {target!r} does not vary. Choose another column.")
    groups = sample[group][known] if group else None
    for name in candidates:
        feature = cells.singles(as_read(name)[known])
        if leaks.disagreement(feature, answer[known], groups) <= LEAK_LIMIT:
            suspicions[name] = f"alone gives the {'target' if target else 'label'} away"
    features = [name for name, reason in suspicions.items() if not reason]
    left_out = {name: reason for name, reason in suspicions.items() if reason}
    left_out |= {name: _by_name(name) or reason for name, reason in profile.left_out.items()}
    return Advice(features, left_out, _markers([*features, *answers], profile), group, n_events)


def first_study(n_events: int, n_features: int, n_outputs: int) -> dict[str, Any]:
    """A training set small enough to be fitted exactly, and widths around the first that can.

    It takes at most a third of the events, so that different seeds draw different ones.
    """
    wanted = min(max(512, 8 * n_features), 2048)
    n_train = n_outputs * min(max(2, wanted // n_outputs), n_events // 3)
    threshold = next(
        width
        for width in itertools.count(1)
        if dense_parameters(n_features, width, width, width, n_outputs) >= n_train
    )
    # Most networks of width 1 are dead from the start.
    widths = {max(2, round(factor * max(threshold, 4))) for factor in WIDTH_FACTORS}
    return {
        "n_train": n_train,
        "n_validation": n_outputs * min(math.ceil(1000 / n_outputs), n_events // 8),
        "n_test": n_outputs * min(math.ceil(4000 / n_outputs), 2 * n_events // 5),
        "width": sorted(widths),
        "epochs": STEPS // math.ceil(n_train / 128),
    }
