"""What `redescent init` makes of a user's columns, and the first study that it proposes."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from redescent.cli.init import behaviour, names
from redescent.cli.init.profile import Profile
from redescent.data import cells
from redescent.data.copies import fingerprints
from redescent.data.leaks import Sample, Values, lone_leaks
from redescent.data.markers import markers_in
from redescent.errors import InputError
from redescent.machine.cost import dense_parameters

# Stricter than the check before training, which draws another sample and must not stop this one.
LEAK_TOLERANCE = 1.5
# A class of this size gives 13 events to train on and 16 to test.
MIN_EVENTS = 40
# Rows are related if they are so many times closer to each other than to other rows.
RELATED = 2.5
STEPS = 6000
# The widths, as multiples of the one that has a parameter for each training event.
WIDTH_FACTORS = (1 / 8, 1 / 4, 1 / 2, 0.7, 1, 1.4, 2, 4, 8, 16)


@dataclass(frozen=True)
class Advice:
    features: list[str]
    left_out: dict[str, str]
    missing: dict[str, list[float | str]]
    group: str | None
    weight: str | None
    # The number of events in the rarest class, or of all that have a target.
    n_events: int
    # For each class, how many different rows its sample has.
    n_distinct: Counter[int]
    remarks: Sequence[str] = ()


class Proposal(NamedTuple):
    """The settings of the data set that `advice` does not hold, and those of the first study."""

    dataset: dict[str, Any]
    advice: Advice
    study: dict[str, Any]


def _suspicion(name: str, profile: Profile) -> str | None:
    column = profile.columns[name]
    if reason := names.suspicion(name):
        return reason
    if column.is_constant:
        return "constant"
    return "counts the rows" if column.counts_up and column.n_rows >= 20 else None


def _markers(name: str, profile: Profile) -> list[float]:
    column, sample = profile.columns[name], profile.sample[name]
    ends = np.setdiff1d(cells.singles([column.low, column.high]), cells.singles(sample))
    return [*markers_in(np.r_[sample, ends]), *map(float, sorted(column.not_finite))]


def _distinct_rows(columns: list[Values], n_rows: int) -> Values:
    table = cells.singles(np.stack(columns, axis=1)) if columns else np.zeros((n_rows, 1), "f4")
    return np.unique(fingerprints(table), return_index=True)[1]


def _group(
    profile: Profile, identifiers: dict[str, Values], values: dict[str, Values]
) -> str | None:
    """The column that ties related rows together, as the number of an event does for its jets."""
    for name, numbers in identifiers.items():
        n_distinct = len(np.unique(numbers))
        # The sample of a long file may hold no two rows of one event.
        repeats = n_distinct < len(numbers) or (
            name in profile.columns and profile.columns[name].n_repeats
        )
        is_whole = np.isfinite(numbers).all()
        if (
            names.numbers_events(name)
            and is_whole
            and repeats
            and n_distinct >= behaviour.MIN_GROUPS
        ):
            return name
    # Exact copies agree in every column, and stay together without a group.
    rows = _distinct_rows([*values.values()], len(profile.classes))
    ranked = [*values][: behaviour.MOST_COLUMNS - 1]
    candidates = [
        name
        for name, numbers in identifiers.items()
        if not names.numbers_samples(name) and behaviour.may_number_events(numbers[rows])
    ]
    if not candidates:
        return None
    ranks = behaviour.ranks_of([profile.classes[rows], *(values[name][rows] for name in ranked)])
    likeness = {name: behaviour.likeness(identifiers[name][rows], ranks) for name in candidates}
    related = [name for name in candidates if likeness[name] >= RELATED]
    return max(related, key=lambda name: (name not in values, likeness[name]), default=None)


def _weight(profile: Profile, candidates: list[str]) -> str | None:
    """The column that is most plainly named as the whole weight, among those that can be one."""

    def can_weigh(name: str) -> bool:
        column, values = profile.columns[name], profile.sample[name]
        totals = np.bincount(profile.classes, values)[np.unique(profile.classes)]
        return not (column.not_finite or column.is_constant) and bool((totals > 0).all())

    return next(filter(can_weigh, names.whole_weights(candidates)), None)


def advise(profile: Profile) -> Advice:
    target, sample = profile.target, profile.sample
    reasons = {name: _suspicion(name, profile) for name in profile.columns if name != target}
    candidates = [name for name, reason in reasons.items() if not reason]
    markers = {name: _markers(name, profile) for name in filter(None, [*candidates, target])}
    values = {
        name: np.where(cells.is_marker(sample[name], own), np.nan, sample[name])
        for name, own in markers.items()
    }
    answer = values[target] if target else profile.classes
    known = ~np.isnan(answer)
    n_events = min(profile.counts.values())
    if target:
        n_events = n_events * int(known.sum()) // len(known)
        if len(np.unique(answer[known])) < 2:
            raise InputError(f"--target: {target!r} does not vary. Choose another column.")

    identifiers = {name: sample[name] for name in reasons} | profile.coded_texts
    if group := _group(profile, identifiers, values):
        reasons[group] = "the group"
    candidates = [name for name in candidates if name != group]
    rows = _distinct_rows([values[name] for name in candidates], len(answer))
    if candidates:
        features = cells.singles(np.stack([values[name] for name in candidates], axis=1))
        tested = Sample(features, answer, identifiers[group] if group else fingerprints(features))
        for column in lone_leaks(tested.rows(known), LEAK_TOLERANCE):
            reasons[candidates[column]] = f"alone gives the {'target' if target else 'label'} away"
    for name in candidates:
        # Related rows share their values, which says nothing about weights.
        own = np.unique(identifiers[group], return_index=True)[1] if group else rows
        if not reasons[name] and behaviour.is_weight(values[name][own], profile.classes[own]):
            reasons[name] = "behaves like a weight"

    chosen = [name for name, reason in reasons.items() if not reason]
    left_out = {name: names.suspicion(name) or reason for name, reason in profile.left_out.items()}
    left_out = {name: reason for name, reason in reasons.items() if reason} | left_out
    weight = _weight(profile, [name for name in reasons if name not in chosen])
    left_out = {name: reason for name, reason in left_out.items() if name not in (group, weight)}
    missing: dict[str, list[float | str]] = {
        name: [*markers[name]] for name in filter(None, [*chosen, target]) if markers[name]
    }
    if profile.label and profile.no_labels:
        missing[profile.label] = [*profile.no_labels]
    n_distinct = Counter(profile.classes[rows[known[rows]]].tolist())
    return Advice(chosen, left_out, missing, group, weight, n_events, n_distinct)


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
        **sizes(n_train, n_events, n_outputs),
        "width": sorted(widths),
        "epochs": STEPS // math.ceil(n_train / 128),
    }


def sizes(n_train: int, n_events: int, n_outputs: int) -> dict[str, int]:
    """Of the three sets, where the rarest class has `n_events`."""
    return {
        "n_train": n_train,
        "n_validation": n_outputs * min(math.ceil(1000 / n_outputs), n_events // 8),
        "n_test": n_outputs * min(math.ceil(4000 / n_outputs), 2 * n_events // 5),
    }
