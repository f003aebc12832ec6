"""The runs of each study, and which of them are left."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

from redescent import store
from redescent.config import Config, Study
from redescent.errors import InputError
from redescent.runs import Run
from redescent.settings import Learning
from redescent.sources import Data, Source, resolve
from redescent.specs import source_ids
from redescent.usercode import find_code


@dataclass(frozen=True)
class Grid:
    """A study with its data and its own networks found, which is what names its runs."""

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
        points = [point.model_dump(exclude={"model_digest"}) for point in self.study.points]
        return tuple(key for key in points[0] if len({point[key] for point in points}) > 1)

    def title(self, seeds: Sequence[Run]) -> str:
        """Of runs that differ only in their seed."""
        values = {key: getattr(seeds[0].settings, key) for key in self.swept}
        point = [f"{key} {value}" for key, value in values.items() if value is not None]
        return ", ".join([self.name, *point, "seed " + " ".join(str(run.seed) for run in seeds)])


def _with_code(study: Study, setting: str) -> Study:
    code = cache(lambda model: find_code(model, setting))
    points = tuple(
        point.model_copy(update={"model_digest": code(point.model).digest})
        if isinstance(point, Learning) and point.model
        else point
        for point in study.points
    )
    return replace(study, points=points)


def grids_of(config: Config) -> dict[str, Grid]:
    """The chosen studies, and those others whose tables stand and whose files are in reach."""
    data = cache(lambda name: resolve(name, config.datasets[name]))
    grids = {}
    for name, study in config.studies.items():
        if name in config.chosen or store.tables(config.suite, name).exists():
            try:
                dataset = study.layout.dataset
                found = _with_code(study, f"suites.{config.suite}.{name}.model")
                grids[name] = Grid(name, found, None if dataset is None else data(dataset))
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
