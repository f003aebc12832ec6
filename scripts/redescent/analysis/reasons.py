"""Says in one sentence why a curve got its verdict, and what would decide an open one."""

import math
from dataclasses import dataclass

from redescent.analysis.curves import FLOOR, Curve
from redescent.analysis.peak import LOOKS, MIN_PLACES, MIN_SEEDS, Finding
from redescent.analysis.phrases import bound, counted, listed, number, peak_above
from redescent.config import MINIMUM_EFFECT
from redescent.tasks.base import WIDTH


@dataclass(frozen=True)
class Reason:
    """Both parts are clauses with no full stop. The second starts in lower case."""

    observation: str
    advice: str = ""
    # Whether runs that diverged or collapsed are what keeps the verdict open.
    blames_failures: bool = False
    # Whether nothing but the scatter of the seeds does.
    blames_scatter: bool = False

    @property
    def sentence(self) -> str:
        return "; ".join(filter(None, [self.observation, self.advice])) + "."


def _peak(curve: Curve, found: Finding) -> Reason:
    best = found.candidate
    before, peak, after = (number(curve.places[i]) for i in best.indices)
    text = (
        f"The curve peaks at {curve.x} {peak}, where it is {number(best.height)} times as high as "
        f"the higher of its valleys at {before} and {after}"
    )
    between = curve.geometric_mean.iloc[best.indices[0] : best.indices[2]]
    if between.isna().any():
        gaps = listed(between.index[between.isna()])
        text += f", but its top may be at {curve.x} {gaps}, where most runs have no value"
    elif (top := between.idxmax()) != curve.places[best.indices[1]]:
        text += f", but its top may be at {curve.x} {number(top)}, where the seeds scatter more"
    return Reason(text)


def _no_peak(curve: Curve, found: Finding) -> Reason:
    first, last = (number(curve.places[i]) for i in (0, found.columns[-1]))
    text = f"From {curve.x} {first} to {last}, {peak_above(found.excluded_height)} is ruled out"
    if found.final_rise >= 1 + MINIMUM_EFFECT:
        text += f", although the curve ends {number(found.final_rise)} times as high as its lowest"
    return Reason(text)


def _rising(curve: Curve, found: Finding) -> Reason:
    further = "wider networks" if curve.x == WIDTH.name else f"higher values of {curve.x}"
    further = "longer training" if curve.over_time else further
    return Reason(
        f"There is no peak so far, but the curve is still rising at {curve.x} "
        f"{number(curve.places[found.columns[-1]])}, where it is {number(found.final_rise)} times "
        "as high as its lowest",
        f"extend the curve with {further}, as a peak may lie beyond",
    )


def _failures(curve: Curve) -> Reason:
    where = f"at {curve.x} {listed(curve.unknown_places)}"
    if curve.values.isna().all(axis=None):
        where = f"at every {curve.x}"
    if curve.has_stalled:
        return Reason(
            f"Most runs stalled {where}, and learned next to nothing",
            "train them for longer, or with another learning rate or optimiser",
        )
    observation = f"Most runs failed {where}, so the curve is unknown there"
    return Reason(observation, "make those runs again", blames_failures=True)


def _too_few_seeds(curve: Curve) -> Reason:
    counts = curve.values.count()
    sparse = counts[counts < MIN_SEEDS]
    where = f" at {curve.x} {listed(sparse.index)}" if len(sparse) < len(counts) else ""
    if curve.over_time and len(curve.values) >= MIN_SEEDS:
        advice = f"evaluate all runs at the same values of {curve.x}"
    else:
        advice = f"{LOOKS[0]} seeds decide a clear case, and {LOOKS[1]} decide most"
    return Reason(
        f"The test needs at least {MIN_SEEDS} seeds with a value, and has "
        f"{'' if sparse.nunique() == 1 else 'at most '}{sparse.max()}{where}",
        advice,
    )


def _scatter(curve: Curve, found: Finding) -> Reason:
    best = found.candidate
    text = "The seeds scatter too much to confirm a peak or to rule one out"
    where = f"of height {number(best.height)} at {curve.x} {number(curve.places[best.indices[1]])}"
    allowed = bound(found.excluded_height)
    if best.height >= 1 + found.minimum_effect:
        text = f"A peak {where} may be chance"
    elif found.p_value < found.level:
        text = f"A bump {where} is too low to count as a peak, but the seeds allow one of {allowed}"
    elif found.excluded_height < math.inf:
        falls = " and falls to rounding" if curve.summary["median"].iloc[-1] < FLOOR else ""
        text = f"The curve shows no peak{falls}, but the seeds still allow one of height {allowed}"
    if found.outlook is None:
        advice = f"not even {LOOKS[-1]} seeds would decide it at this minimum effect"
    else:
        n_seeds, verdict = found.outlook
        outcome = {
            "peak": "confirm it",
            "no_peak": "rule it out",
            "rising": "show a rise at its end",
        }
        advice = f"about {n_seeds} seeds would {outcome[verdict]}, if the curve keeps its shape"
    return Reason(text, advice, blames_scatter=True)


def reason_for(curve: Curve, found: Finding | None) -> Reason:
    if found and found.verdict != "inconclusive":
        say = {"peak": _peak, "no_peak": _no_peak, "rising": _rising}[found.verdict]
        return say(curve, found)
    if curve.has_gaps or (curve.unknown_places and len(curve.places) < MIN_PLACES):
        return _failures(curve)
    if len(curve.places) < MIN_PLACES:
        has = counted(len(curve.places), "value")
        return Reason(f"The curve has {has} of {curve.x}", f"the test needs at least {MIN_PLACES}")
    if found is None or len(found.columns) < found.n_places:
        return _too_few_seeds(curve)
    if not found.sees_all:
        last = f"{curve.x} {number(curve.places[-1])}"
        return Reason(
            f"No peak is confirmed up to {last}, and too few runs go on from there",
            "train all runs equally long, or judge only that range",
        )
    return _scatter(curve, found)
