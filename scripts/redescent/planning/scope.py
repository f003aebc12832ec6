"""How much a study can say about the documents. That follows from its settings and data alone."""

from functools import cache

import yaml

from redescent import bundle
from redescent.data.sources import resolve, source_ids
from redescent.figures.registry import FIGURES
from redescent.planning.grid import Grid
from redescent.planning.studies import Config, Study, load
from redescent.specs.products import Scope


@cache
def _paper() -> Config:
    return load(yaml.safe_load(bundle.CONFIG.read_bytes()) | {"suite": "paper"})


def _sources(study: Study) -> tuple[str, ...]:
    name = study.options.dataset
    return source_ids(None if name is None else resolve(name, _paper().datasets[name]))


def scope_of(grid: Grid) -> Scope:
    """`paper` needs all settings and the data of a study in the suite `paper`, with any seeds."""
    if grid.data and grid.data.is_bundled_simulation:
        return "simulated"
    if (figure := grid.study.options.figure) and FIGURES[figure].is_miniature:
        return "miniature"
    on_its_data = [
        study for study in _paper().studies.values() if _sources(study) == source_ids(grid.data)
    ]
    if any(set(study.points) == set(grid.study.points) for study in on_its_data):
        return "paper"
    return "miniature" if on_its_data else "other_data"
