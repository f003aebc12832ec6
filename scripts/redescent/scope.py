"""How much a study can say about the documents. Its name and its suite's name have no say."""

from functools import cache

import yaml

from redescent import bundle
from redescent.config import Config, load
from redescent.grid import Grid
from redescent.sources import resolve
from redescent.specs import Scope, source_ids


@cache
def _paper() -> Config:
    return load(yaml.safe_load(bundle.CONFIG.read_bytes()) | {"suite": "paper"})


def scope_of(grid: Grid) -> Scope:
    """`paper` takes all settings and the data of a bundled study. Fewer seeds only say less."""
    if grid.data and grid.data.credit.startswith("simulated data"):
        return "simulated"
    # The test of the poster's explanation is a miniature in any suite.
    if grid.study.layout.figure == "nqs_explanation":
        return "miniature"
    for study in _paper().studies.values():
        if set(study.points) == set(grid.study.points):
            name = study.layout.dataset
            data = None if name is None else resolve(name, _paper().datasets[name])
            if source_ids(data) == source_ids(grid.data):
                return "paper"
    return "miniature"
