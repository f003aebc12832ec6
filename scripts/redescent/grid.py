"""The runs of each study, and which of them are left."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from redescent import store
from redescent.config import Config, Study
from redescent.errors import InputError
from redescent.runs import Run
from redescent.sources import Data, Source, resolve
from redescent.specs import source_ids


@dataclass(frozen=True)
class Grid:
    """A study with its data found, which is what names its runs."""

    name: str
    study: Study
    data: Data | None

    @cached_property
    def runs(self) -> list[list[Run]]:
        """The seeds of each point of the sweep."""
        shards, seeds = source_ids(self.data), range(self.study.layout.seeds)
        return [[Run(point, seed, shards) for seed in seeds] for point in self.study.points]

    @cached_property
    def pending(self) -> list[list[Run]]:
        unfinished = ([run for run in seeds if not run.finished] for seeds in self.runs)
        return [seeds for seeds in unfinished if seeds]

    @cached_property
    def swept(self) -> tuple[str, ...]:
        points = [point.model_dump() for point in self.study.points]
        return tuple(key for key in points[0] if len({point[key] for point in points}) > 1)

    def title(self, seeds: Sequence[Run]) -> str:
        """Of runs that differ only in their seed."""
        point = [f"{key} {getattr(seeds[0].settings, key)}" for key in self.swept]
        return ", ".join([self.name, *point, "seed " + " ".join(str(run.seed) for run in seeds)])


def grids_of(config: Config) -> dict[str, Grid]:
    """The chosen studies, and those others whose tables stand and whose files are in reach."""
    data = cache(lambda name: resolve(name, config.datasets[name]))
    grids = {}
    for name, study in config.studies.items():
        if name in config.chosen or store.tables(config.suite, name).exists():
            try:
                dataset = study.layout.dataset
                grids[name] = Grid(name, study, None if dataset is None else data(dataset))
            except InputError:
                if name in config.chosen:
                    raise
    return grids


def unread_sources(unfinished: Iterable[Grid]) -> list[Source]:
    """The sources that these studies await, each once."""
    sources = [source for grid in unfinished if grid.data for source in grid.data.sources]
    # Of two data sets that share a source, the one with a folder has the say.
    sources.sort(key=lambda source: bool(source.remote and source.remote.folder))
    by_id = {source.id: source for source in sources}
    return [source for name, source in by_id.items() if not store.shard(name).exists()]
