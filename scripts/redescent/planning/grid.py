"""The runs of each study, and which of them are left."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain

from redescent import store
from redescent.data.sources import Data, Source, resolve, source_ids
from redescent.errors import InputError
from redescent.machine.cost import Work
from redescent.planning.studies import Config, Study
from redescent.planning.upgrade import announce_outdated_runs, examine_stored_runs
from redescent.specs.runs import Run
from redescent.store.reference import reference_runs
from redescent.tasks.base import Settings
from redescent.tasks.usercode import find_code


@dataclass(frozen=True)
class Grid:
    """A study whose data and user's code have been found and hashed, so its runs have names."""

    name: str
    study: Study
    data: Data | None
    # The runs of the reference results, if the user wants those used.
    reference: Container[str] = ()

    @cached_property
    def runs(self) -> list[list[Run]]:
        """The seeds of each point of the sweep."""
        shards, options = source_ids(self.data), self.study.options
        seeds = range(options.first_seed, options.first_seed + options.seeds)
        recent = (name for name in options.metric or () if self.study.task.quantity(name).is_recent)
        needs = next(recent, None)
        return [[Run(point, seed, shards, needs) for seed in seeds] for point in self.study.points]

    @cached_property
    def pending(self) -> list[list[Run]]:
        lacking = ([run for run in seeds if run.id not in self.reference] for seeds in self.runs)
        unfinished = ([run for run in seeds if not run.finished] for seeds in lacking)
        return [seeds for seeds in unfinished if seeds]

    @cached_property
    def borrowed(self) -> tuple[str, ...]:
        """The runs that only the reference results have."""
        runs = chain(*self.runs)
        return tuple(run.id for run in runs if run.id in self.reference and not run.finished)

    @cached_property
    def swept(self) -> tuple[str, ...]:
        hashes = set(self.study.task.settings.user_code.values())
        points = [point.model_dump(exclude=hashes) for point in self.study.points]
        return tuple(key for key in points[0] if len({point[key] for point in points}) > 1)

    def work(self, settings: Settings) -> Work:
        return self.study.task.work(settings, self.data)

    def title(self, seeds: Sequence[Run]) -> str:
        """A name for runs that differ only in their seed, for logs and for `status`."""
        values = {key: getattr(seeds[0].settings, key) for key in self.swept}
        point = [f"{key} {value}" for key, value in values.items() if value is not None]
        return ", ".join([self.name, *point, "seed " + " ".join(str(run.seed) for run in seeds)])


def _with_code_hashes(study: Study, where: str) -> Study:
    """Notes in each point the hash of the user's source that it names."""
    hash_of = cache(lambda key, function: find_code(function, f"{where}.{key}").digest)

    def completed(point: Settings) -> Settings:
        named = point.user_functions
        hashes = {point.user_code[key]: hash_of(key, function) for key, function in named.items()}
        return point.model_copy(update=hashes) if hashes else point

    return replace(study, points=tuple(map(completed, study.points)))


def grids_of(config: Config) -> dict[str, Grid]:
    """The chosen studies, and the others that have tables, if their files can be found."""
    data = cache(lambda name: resolve(name, config.datasets[name]))
    grids, reference = {}, reference_runs() if config.use_reference else {}
    for name, study in config.studies.items():
        if name in config.chosen or store.tables(config.suite, name).exists():
            try:
                dataset = study.options.dataset
                found = _with_code_hashes(study, f"suites.{config.suite}.{name}")
                grid = Grid(name, found, None if dataset is None else data(dataset), reference)
                if grid.data:
                    examine_stored_runs(grid.data, chain(*grid.runs), config.access)
                announce_outdated_runs(name, chain(*grid.pending))
                grids[name] = grid
            except InputError:
                if name in config.chosen:
                    raise
    return grids


def unread_sources(unfinished: Iterable[Grid]) -> list[Source]:
    """The sources of these studies that have no shard yet, each once."""
    sources = [source for grid in unfinished if grid.data for source in grid.data.sources]
    # If two data sets share a source, the one with a local folder is used.
    sources.sort(key=lambda source: bool(source.remote and source.remote.folder))
    by_id = {source.id: source for source in sources}
    return [source for name, source in by_id.items() if not store.shard(name).exists()]
