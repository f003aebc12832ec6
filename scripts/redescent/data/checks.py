"""What the data must pass before any study trains."""

from collections.abc import Iterable, Sequence

from redescent import store
from redescent.data.datasets import EventSelection
from redescent.data.demands import Demand, SampleRequest
from redescent.data.leaks import refuse_leaks
from redescent.data.sources import Data
from redescent.data.splits import Population, allot, populations
from redescent.errors import InputError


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
            lost = f", and {spare:,} that share a `group` with held-out ones" if spare else ""
            raise InputError(
                f"{demand.setting}.n_train: {holder}the data set {data.name!r} has "
                f"{len(population.rows):,} {data.sources[0].selection.kind}, and {needed:,} are "
                f"needed: {sizes.train:,} to train, {sizes.validation:,} to validate and "
                f"{sizes.test:,} to test{lost}. Lower `n_train`, `n_validation` or `n_test`, "
                f"or add files.{' To remove a class, set it to null.' if name else ''}"
            )


def _check_data(data: Data, demands: Iterable[Demand]) -> None:
    classes = populations([store.shard(source.id) for source in data.sources])
    selection = data.sources[0].selection
    if isinstance(selection, EventSelection):
        if selection.label and len(classes) < 2:
            raise InputError(
                f"datasets.{data.name}.label: every event has the label {classes[0].label!r}. "
                "Choose a column with two classes or more."
            )
        refuse_leaks(data, classes)
    for demand in demands:
        for request in demand.samples:
            _check_sizes(request, demand, classes)


def check(demands: Sequence[Demand]) -> None:
    for name, data in {demand.data.name: demand.data for demand in demands}.items():
        _check_data(data, (demand for demand in demands if demand.data.name == name))
