"""Divides the rows of shards into training, validation and test sets that share no event."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np

from redescent import store
from redescent.data.shards import Rows
from redescent.errors import InputError
from redescent.settings import Classification, Learning
from redescent.specs import Demand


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
    keys: np.typing.NDArray[np.uint64]

    @classmethod
    def of(cls, shard: Path, label: str | None, rows: Rows, events: Rows) -> "Population":
        # The SplitMix64 finaliser is one to one, so only rows of one event share a key.
        keys = events.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            keys = (keys ^ (keys >> np.uint64(shift))) * np.uint64(factor)
        order = np.argsort(keys, kind="stable")
        return cls(shard, label, rows[order], keys[order])

    def _next_event(self, taken: int) -> int:
        """Where the first event starts that has no row among the first `taken`."""
        if not 0 < taken <= len(self.keys):
            return taken
        return int(np.searchsorted(self.keys, self.keys[taken - 1], side="right"))

    def _starts(self, sizes: Sizes) -> tuple[int, int]:
        validation = self._next_event(sizes.test)
        return validation, self._next_event(validation + sizes.validation)

    def needed(self, sizes: Sizes) -> int:
        return self._starts(sizes)[1] + sizes.train

    def shrunk(self, sizes: Sizes) -> Sizes:
        """A short class gives all that it has, and is equally rare in each of the three sets."""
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


def populations(shards: Sequence[Path]) -> list[Population]:
    """One per shard, or one per label, by name, for a shard with a label column."""
    found = []
    for path in shards:
        with h5py.File(path, "r") as shard:
            if "event" in shard:
                events = shard["event"][:]
                found.append(Population.of(path, None, np.arange(len(events)), events))
                continue
            classes = {None: np.arange(len(shard["features"]))}
            if "label" in shard:
                labels, names = shard["label"][:], list(shard.attrs["classes"])
                classes = {n: np.flatnonzero(labels == names.index(n)) for n in sorted(names)}
            for label, rows in classes.items():
                found.append(Population.of(path, label, rows, np.arange(len(rows))))
    return found


def apportion(total: int, weights: Sequence[int]) -> list[int]:
    """Whole shares of `total`, by the method of largest remainders."""
    quotas = [divmod(total * weight, sum(weights)) for weight in weights]
    left = total - sum(share for share, _ in quotas)
    raised = set(sorted(range(len(quotas)), key=lambda i: -quotas[i][1])[:left])
    return [share + (i in raised) for i, (share, _) in enumerate(quotas)]


def sizes_by_class(settings: Learning, classes: Sequence[Population]) -> list[Sizes]:
    """All three sets follow the same prior: equal shares, or those of the files."""
    balanced = isinstance(settings, Classification) and settings.balanced
    prior = [1 if balanced else len(population.rows) for population in classes]
    n_train, held_out = settings.n_train, (settings.n_validation, settings.n_test)
    if settings.n_train_is_ceiling:
        # No more than the richest class can give its share of, beside the held-out sets.
        richest = max(len(c.rows) * sum(prior) // p for c, p in zip(classes, prior, strict=True))
        n_train = min(n_train, max(richest - sum(held_out), len(classes)))
    sizes = map(Sizes, *(apportion(n, prior) for n in (n_train, *held_out)))
    if settings.n_train_is_ceiling and richest > sum(held_out):
        return list(map(Population.shrunk, classes, sizes))
    return list(sizes)


def check_demand(demand: Demand) -> None:
    data = demand.data
    classes = populations([store.shard(source.id) for source in data.sources])
    kind = data.sources[0].selection.kind
    if kind == "events" and len(classes) < 2:
        raise InputError(
            f"datasets.{data.name}.label: every event has the label {classes[0].label!r}. "
            "Choose a column with two classes or more."
        )
    names = {store.shard(source.id): source.class_name for source in data.sources}
    for settings in demand.points:
        assert isinstance(settings, Learning)
        for population, sizes in zip(classes, sizes_by_class(settings, classes), strict=True):
            name = population.label or names[population.shard]
            if 0 in sizes:
                setting = f"n_{sizes._fields[sizes.index(0)]}"
                raise InputError(
                    f"{demand.setting}.{setting}: the class {name!r} would get none of these "
                    f"{getattr(settings, setting):,} events. Raise `{setting}`."
                )
            if (needed := population.needed(sizes)) > len(population.rows):
                holder = f"the class {name!r} of " if name else ""
                raise InputError(
                    f"{demand.setting}.n_train: {holder}the data set {data.name!r} has "
                    f"{len(population.rows):,} {kind}, and {needed:,} are needed: "
                    f"{sizes.train:,} to train, {sizes.validation:,} to validate and "
                    f"{sizes.test:,} to test. Lower `n_train`, `n_validation` or `n_test`, "
                    f"or add files.{' To remove a class, set it to null.' if name else ''}"
                )
