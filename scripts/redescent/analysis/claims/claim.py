"""A claim, with the sweeps that it is about and the test that decides it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from redescent.analysis.claims.evidence import Evidence, every, peaks_by_width
from redescent.analysis.sweeps import Sweep
from redescent.tasks.base import Row

# Takes the sweeps by width, and the minimum effect of a peak.
Test = Callable[[Sequence[Sweep], float], Evidence]


@dataclass(frozen=True)
class Selection:
    """Some of the sweeps in the studies of a document's figure."""

    figure: str
    has_settings: Callable[[Row], bool] = lambda settings: True
    # Whether these sweeps together cover all that the claim speaks of.
    are_enough: Callable[[Sequence[Sweep]], bool] = lambda sweeps: True


@dataclass(frozen=True)
class Claim:
    """It is tested only if the suite has sweeps for each selection that it needs."""

    id: str
    statement: str
    needs: Sequence[Selection]
    test: Test


def all_peak(y: str) -> Test:
    """The test that this metric has a peak by width in every sweep."""
    return lambda sweeps, minimum_effect: every(peaks_by_width(sweeps, y, minimum_effect))
