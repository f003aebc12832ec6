"""A claim, with the sweeps that it is about and the test that decides it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from redescent.analysis.claims.evidence import Evidence, every, name_of
from redescent.analysis.claims.peaks import peaks
from redescent.analysis.sweeps import Sweep
from redescent.tasks.base import Row

# Takes the sweeps by width, and the minimum effect of a peak.
Test = Callable[[Sequence[Sweep], float], Evidence]


@dataclass(frozen=True)
class Selection:
    """Some of the sweeps in the studies of the documents' figures."""

    figures: tuple[str, ...]
    # Takes the row of one of a sweep's runs.
    includes: Callable[[Row], bool] = lambda run: True
    # Whether these sweeps together cover all that the claim speaks of.
    are_enough: Callable[[Sequence[Sweep]], bool] = lambda sweeps: True


@dataclass(frozen=True)
class Claim:
    """It is tested only if the suite has sweeps for each selection that it needs."""

    id: str
    statement: str
    needs: Sequence[Selection]
    test: Test
    # If it depends on the document's data or sizes, a miniature can support it but not refute it.
    depends_on_size: bool = True
    # What a reader must know of how it is tested, whatever the finding.
    caveat: str = ""


def on_each(test: Callable[[Sweep, float], Evidence]) -> Test:
    return lambda sweeps, minimum_effect: every(test(sweep, minimum_effect) for sweep in sweeps)


def all_peak(y: str) -> Test:
    """The test that this metric has a peak by width in every sweep."""

    def test(sweep: Sweep, minimum_effect: float) -> Evidence:
        curve = sweep.curve(y)
        evidence = peaks(name_of(sweep), curve, minimum_effect)
        is_refuted = evidence.finding == "fails" and sweep.task.interpolation
        if is_refuted and sweep.interpolation_threshold() not in curve.places[1:]:
            return evidence.undecided("But its widths do not span the interpolation threshold.")
        return evidence

    return on_each(test)
