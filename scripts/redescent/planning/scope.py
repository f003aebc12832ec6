"""How much a study can say about the documents. That follows from its settings and data alone."""

from functools import cache

import yaml

from redescent import bundle
from redescent.data.sources import resolve, source_ids
from redescent.figures.registry import FIGURES
from redescent.planning.grid import Grid
from redescent.planning.studies import Config, load
from redescent.specs.products import Scope


@cache
def _paper() -> Config:
    return load(yaml.safe_load(bundle.CONFIG.read_bytes()) | {"suite": "paper"})


def scope_of(grid: Grid) -> Scope:
    """`paper` needs all settings and the data of a study in the suite `paper`, with any seeds."""
    if grid.data and grid.data.is_bundled_simulation:
        return "simulated"
    if (figure := grid.study.options.figure) and FIGURES[figure].is_miniature:
        return "miniature"
    for study in _paper().studies.values():
        if set(study.points) == set(grid.study.points):
            name = study.options.dataset
            data = None if name is None else resolve(name, _paper().datasets[name])
            if source_ids(data) == source_ids(grid.data):
                return "paper"
    return "miniature"
