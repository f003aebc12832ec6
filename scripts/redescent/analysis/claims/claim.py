"""A claim, with the curves that it is about and the test that decides it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from redescent.analysis.claims.evidence import Evidence
from redescent.analysis.sweeps import Sweep

Test = Callable[[Sequence[Sweep], float], Evidence]


@dataclass(frozen=True)
class Kind:
    """The sweeps of the studies of a figure, as far as they pass a pandas query."""

    figure: str
    query: str = "width > 0"
    # Whether these runs are all that a claim speaks of.
    suffice: Callable[[pd.DataFrame], bool] = lambda runs: True


@dataclass(frozen=True)
class Claim:
    """It is tested only if the suite has each kind of sweep. `test` also gets the least peak."""

    id: str
    words: str
    needs: Sequence[Kind]
    test: Test
