"""Divides the rows of shards into training, validation and test sets that share no event."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from redescent.data.copies import Keys, events_with_copies, scrambled
from redescent.data.demands import SampleRequest
from redescent.data.shards import Rows, n_rows

# A row is very common if it and its copies are more than this share of the data.
COMMON_SHARE = 0.01


class Sizes(NamedTuple):
    train: int
    validation: int
    test: int


@dataclass(frozen=True)
class Population:
    """The rows of one class, or all jets, in a scrambled order that keeps each event together."""

    shard: Path
    label: str | None
    rows: Rows
    # One for each row, in rising order. Rows of the same event have the same key.
    keys: np.typing.NDArray[np.unsignedinteger[Any]]
    # The keys are those of a `group` column or of copies, which other classes may share.
    grouped: bool = False

    @classmethod
    def of(
        cls, shard: Path, label: str | None, rows: Rows, keys: Keys, grouped: bool = False
    ) -> "Population":
        order = np.argsort(keys, kind="stable")
        return cls(shard, label, rows[order], keys[order], grouped)

    def _next_event(self, taken: int) -> int:
        """Where the first event starts that has no row among the first `taken`."""
        if not 0 < taken <= len(self.keys):
            return taken
        return int(np.searchsorted(self.keys, self.keys[taken - 1], side="right"))

    def _starts(self, sizes: Sizes) -> tuple[int, int]:
        """Where the validation rows start, and where those for training do. Test rows are first."""
        validation = self._next_event(sizes.test)
        return validation, self._next_event(validation + sizes.validation)

    def needed(self, sizes: Sizes) -> int:
        """How many rows these sets take, with those that are skipped to keep events whole."""
        return self._starts(sizes)[1] + sizes.train

    def capped(self, sizes: Sizes) -> Sizes:
        """These sizes, with the training set cut down to the rows that are left for it."""
        left = len(self.rows) - self._starts(sizes)[1]
        return sizes._replace(train=min(sizes.train, max(1, left)))

    def shrunk(self, sizes: Sizes) -> Sizes:
        """If the class is too small for these sizes, all three shrink by the same factor."""
        if self.needed(sizes) <= len(self.rows):
            return sizes
        fraction = min(1, len(self.rows) / sum(sizes))
        validation, test = (max(1, round(fraction * n)) for n in sizes[1:])
        left = len(self.rows) - self._starts(Sizes(0, validation, test))[1]
        # Rounding must leave something to train on.
        taken = min(max(0, 1 - left), test - 1)
        return Sizes(max(1, min(sizes.train, left)), validation, test - taken)

    def split(self, sizes: Sizes, rng: np.random.Generator) -> tuple[Rows, Rows, Rows]:
        """All seeds share the validation and test rows; each draws its own from the rest."""
        validation, pool = self._starts(sizes)
        return (
            rng.permutation(self.rows[pool:])[: sizes.train],
            self.rows[validation : validation + sizes.validation],
            self.rows[: sizes.test],
        )


def _keys_of_copies(shards: Sequence[Path]) -> list[Keys] | None:
    """A row with very many copies would fill a test set alone, so it gets one of the last keys."""
    if not (events := events_with_copies(shards)):
        return None
    distinct, counts = np.unique(np.concatenate(events), return_counts=True)
    common = distinct[counts > max(1, COMMON_SHARE * counts.sum())]
    half = np.uint64(2**63)
    return [scrambled(own) % half + half * np.isin(own, common) for own in events]


def populations(shards: Sequence[Path]) -> list[Population]:
    """A population for each shard; or for each label of a shard, in the order of their names."""
    found, of_copies = [], _keys_of_copies(shards)
    for number, path in enumerate(shards):
        with h5py.File(path, "r") as shard:
            keys = of_copies[number] if of_copies else None
            if keys is None and (column := {"event", "group"} & {*shard}):
                keys = scrambled(shard[column.pop()][:])
            classes = {None: np.arange(n_rows(shard))}
            if "label" in shard:
                labels, names = shard["label"][:], list(shard.attrs["classes"])
                classes = {n: np.flatnonzero(labels == names.index(n)) for n in sorted(names)}
                # All jets of a label may have been unusable.
                classes = {name: rows for name, rows in classes.items() if len(rows)}
            # Jets with a target are one population, which shares its keys with no other.
            grouped = keys is not None and "event" not in shard
            for label, rows in classes.items():
                own = scrambled(np.arange(len(rows))) if keys is None else keys[rows]
                found.append(Population.of(path, label, rows, own, grouped))
    return found


def apportion(total: int, weights: Sequence[int]) -> list[int]:
    """Whole shares of `total`, by the method of largest remainders."""
    quotas = [divmod(total * weight, sum(weights)) for weight in weights]
    left = total - sum(share for share, _ in quotas)
    raised = set(sorted(range(len(quotas)), key=lambda i: -quotas[i][1])[:left])
    return [share + (i in raised) for i, (share, _) in enumerate(quotas)]


def sizes_by_class(request: SampleRequest, classes: Sequence[Population]) -> list[Sizes]:
    """All three sets follow the same prior: equal shares, or those of the files."""
    prior = [1 if request.balanced else len(population.rows) for population in classes]
    n_train, held_out = request.n_train, (request.n_validation, request.n_test)
    if request.n_train_is_ceiling:
        # The training set shrinks until at least one class can supply its share.
        richest = max(len(c.rows) * sum(prior) // p for c, p in zip(classes, prior, strict=True))
        n_train = min(n_train, max(richest - sum(held_out), len(classes)))
    sizes = map(Sizes, *(apportion(n, prior) for n in (n_train, *held_out)))
    if request.n_train_is_ceiling and richest > sum(held_out):
        return list(map(Population.shrunk, classes, sizes))
    return list(sizes)


def _by_group(classes: Sequence[Population], sizes: Sequence[Sizes]) -> list[Population]:
    """Puts all rows of a group into one set, whatever their class. Keys then number the sets."""
    test, validation, train = range(3)
    keys, group = np.unique(np.concatenate([c.keys for c in classes]), return_inverse=True)
    groups = np.split(group, np.cumsum([len(c.rows) for c in classes])[:-1])
    sets = np.full(len(keys), train, np.uint8)
    for held_out, counts in (
        (test, [n.test for n in sizes]),
        (validation, [n.validation for n in sizes]),
    ):
        for own, count in zip(groups, counts, strict=True):
            lacking = max(0, count - int(np.sum(sets[own] == held_out)))
            sets[own[sets[own] == train][:lacking]] = held_out
    arranged = []
    for population, own in zip(classes, groups, strict=True):
        order = np.argsort(sets[own], kind="stable")
        arranged.append(replace(population, rows=population.rows[order], keys=sets[own][order]))
    return arranged


def allot(request: SampleRequest, classes: Sequence[Population]) -> list[tuple[Population, Sizes]]:
    """Pairs each class, in the order in which it will be split, with the sizes of its sets."""
    sizes = sizes_by_class(request, classes)
    if classes[0].grouped:
        classes = _by_group(classes, sizes)
        if request.n_train_is_ceiling:
            sizes = list(map(Population.capped, classes, sizes))
    return list(zip(classes, sizes, strict=True))
