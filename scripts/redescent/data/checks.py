"""What the data must pass before any study trains."""

from collections.abc import Iterable, Sequence

import numpy as np

from redescent import store
from redescent.data.copies import copies_in
from redescent.data.demands import Demand, SampleRequest
from redescent.data.markers import is_no_label
from redescent.data.screening import screen
from redescent.data.signal import signal_index
from redescent.data.sources import Data
from redescent.data.splits import Population, allot, populations
from redescent.data.weights import weights_of
from redescent.errors import InputError

FEWEST_DISTINCT_ROWS = 30


def _fits(request: SampleRequest, classes: Sequence[Population]) -> bool:
    return all(c.needed(sizes) <= len(c.rows) for c, sizes in allot(request, classes))


def _sizes_that_fit(request: SampleRequest, classes: Sequence[Population]) -> str:
    """Advises the largest training set that fits, or else three sets that shrink together."""

    def shrunk(keys: Sequence[str]) -> dict[str, int]:
        low, high = 0.0, 1.0
        for _ in range(12):
            middle = (low + high) / 2
            sizes = {key: int(middle * getattr(request, key)) for key in keys}
            fits = _fits(request.model_copy(update=sizes), classes)
            low, high = (middle, high) if fits else (low, middle)
        return {key: int(low * getattr(request, key)) for key in keys}

    sizes = shrunk(["n_train"])
    if sizes["n_train"] < request.n_train / 4:
        sizes = shrunk(["n_train", "n_validation", "n_test"])
    if any(0 in own for _, own in allot(request.model_copy(update=sizes), classes)):
        return "Add files."
    return f"Add files, or set {', '.join(f'`{key}: {n}`' for key, n in sizes.items())}."


def _check_sizes(request: SampleRequest, demand: Demand, classes: Sequence[Population]) -> None:
    data = demand.data
    names = {store.shard(source.id): source.class_name for source in data.sources}
    for population, sizes in allot(request, classes):
        name = population.label or names[population.shard]
        if 0 in sizes:
            setting = f"n_{sizes._fields[sizes.index(0)]}"
            raise InputError(
                f"{demand.setting}.{setting}: the class {name!r} would get none of these "
                f"{getattr(request, setting):,} events. Raise `{setting}`."
            )
        if (needed := population.needed(sizes)) > len(population.rows):
            holder = f"the class {name!r} of " if name else ""
            spare = needed - sum(sizes) if population.grouped else 0
            lost = f", and {spare:,} that are copies of held-out ones or share their `group`"
            raise InputError(
                f"{demand.setting}.n_train: {holder}the data set {data.name!r} has "
                f"{len(population.rows):,} {data.selection.kind}, and {needed:,} are "
                f"needed: {sizes.train:,} to train, {sizes.validation:,} to validate and "
                f"{sizes.test:,} to test{lost if spare else ''}. "
                f"{_sizes_that_fit(request, classes)}"
                f"{' To remove a class, set it to null.' if name else ''}"
            )


def _check_weights(request: SampleRequest, demand: Demand, classes: Sequence[Population]) -> None:
    rng = np.random.default_rng(0)
    drawn = [population.split(sizes, rng) for population, sizes in allot(request, classes)]
    try:
        weights_of(classes, drawn, request.balanced)
    except InputError as error:
        raise InputError(f"datasets.{demand.data.name}.{error}") from None


def _check_labels(data: Data, classes: Sequence[Population]) -> None:
    selection, column = data.selection, data.selection.label
    assert column
    for population in classes:
        is_suspect = selection.kind == "events" and not selection.has_no_markers(column)
        if is_suspect and is_no_label(str(population.label)):
            raise InputError(
                f"datasets.{data.name}.missing: {len(population.rows):,} events have the label "
                f"{population.label!r}, which usually means that they have none. Leave them out by "
                f"adding {{{column!r}: {population.label!r}}} to `missing`. If it is a class, add "
                f"{{{column!r}: []}}."
            )
    if len(classes) < 2:
        raise InputError(
            f"datasets.{data.name}.label: every event has the label {classes[0].label!r}. "
            "Choose a column with two classes or more."
        )
    signal_index([str(population.label) for population in classes], data.signal, data.name)


def _check_data(data: Data, demands: Iterable[Demand]) -> None:
    shards = [store.shard(source.id) for source in data.sources]
    classes = populations(shards)
    if data.selection.label:
        _check_labels(data, classes)
    screen(data, classes)
    if n_copies := copies_in(shards).count:
        n_distinct = sum(len(population.rows) for population in classes) - n_copies
        print(f"{data.name}: {n_copies:,} rows repeat another, and stay in the same set with it")
        if n_distinct < min(FEWEST_DISTINCT_ROWS, n_copies):
            raise InputError(
                f"datasets.{data.name}.features: they give only {n_distinct} different rows. "
                "Identical rows stay in one set, so there are too few to split. Add features."
            )
    for demand in demands:
        for request in demand.samples:
            _check_sizes(request, demand, classes)
            if data.selection.weight:
                _check_weights(request, demand, classes)


def check(demands: Sequence[Demand]) -> None:
    for name, data in {demand.data.name: demand.data for demand in demands}.items():
        _check_data(data, (demand for demand in demands if demand.data.name == name))
