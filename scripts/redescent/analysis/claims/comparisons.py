"""Tests that values are below others, or below a limit. All compare geometric means."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from redescent.analysis.claims.evidence import Evidence, Finding, every, strength
from redescent.analysis.curves import Curve
from redescent.analysis.means import Floats, means_of
from redescent.analysis.peak import CONFIDENCE, MIN_SEEDS
from redescent.analysis.phrases import number

# A value further from a limit than this factor counts as if it were just that far. Otherwise the
# scatter among values that are all far below the limit would widen the interval to include it.
FAR_BEYOND = 10


def _is_negative(
    name: str, measure: str, logs: Floats, weights: Floats, is_paired: bool = False
) -> Evidence:
    """Student's or Welch's test on a weighted sum of the means of `logs`, (seeds, places)."""
    if not logs.size or np.isfinite(logs).sum(axis=0).min() < MIN_SEEDS:
        return Evidence("inconclusive", name, remark="Too few of the runs to compare ended well.")
    mean, error, freedom = means_of(logs, is_paired).weighted_sum(weights)
    margin = stdtrit(freedom, (1 + CONFIDENCE) / 2) * error
    with np.errstate(over="ignore"):
        effect, low, high = np.exp([mean, mean - margin, mean + margin])
    finding: Finding = "holds" if high < 1 else "fails" if low > 1 else "inconclusive"
    p_value = 2 * stdtr(freedom, -abs(mean) / error)
    return Evidence(
        finding, name, measure, effect, low, high, "", strength(1 - CONFIDENCE, p_value)
    )


def lower(
    name: str, measure: str, these: pd.DataFrame, those: pd.DataFrame, is_paired: bool = False
) -> Evidence:
    """Whether these are lower than those, on average over their columns."""
    logs = np.log(pd.concat([these, those], axis=1).to_numpy())
    weights = np.array(
        [*(1 / these.shape[1] for _ in these), *(-1 / those.shape[1] for _ in those)]
    )
    evidence = _is_negative(name, measure, logs, weights, is_paired)
    spans_one = evidence.low <= 1 <= evidence.high
    return evidence.noting("Its interval includes 1.") if spans_one else evidence


def lower_at(name: str, measure: str, curve: Curve, place: float, other: float) -> Evidence:
    """Whether the curve is lower at one place than at another."""
    if place == other or not {place, other} <= {*curve.places}:
        return Evidence("inconclusive", name, remark=f"{name} lacks two places to compare.")
    values = curve.floored
    evidence = lower(name, measure, values[[place]], values[[other]], curve.over_time)
    return evidence.noting(f"It compares {curve.x} {number(place)} with {number(other)}.")


def below(name: str, measure: str, values: "pd.Series[float]", limit: float) -> Evidence:
    """Whether the values are below the limit. The interval that is given is their range."""
    logs = np.log((values / limit).clip(1 / FAR_BEYOND, FAR_BEYOND).to_numpy())
    evidence = _is_negative(name, f"{measure}, against {limit:g}", logs[:, None], np.ones(1))
    if math.isnan(evidence.effect):
        return evidence
    evidence = replace(evidence, effect=values.median(), low=values.min(), high=values.max())
    is_open = evidence.finding == "inconclusive"
    return evidence.noting(f"The seeds lie too close to {limit:g}.") if is_open else evidence


def below_at_each_place(name: str, measure: str, curve: Curve, limit: float) -> Iterator[Evidence]:
    for place, values in curve.floored.items():
        yield below(name, f"{measure} at {curve.x} {place}", values, limit)


def ends_lower(name: str, measure: str, curve: Curve, threshold: float | None) -> Evidence:
    """Whether the last place beats every one before the interpolation threshold."""
    if threshold is None:
        return Evidence("inconclusive", name, remark="The training set is never fitted.")
    counts = curve.values.count()
    if not (classical := [p for p in curve.places if p < threshold and counts[p] >= MIN_SEEDS]):
        remark = "The training set is fitted from the start, so there is no classical regime."
        return Evidence("inconclusive", name, remark=remark)
    parts = {place: lower_at(name, measure, curve, curve.places[-1], place) for place in classical}
    overall = every(parts.values()).as_one()
    best = max(parts.values(), key=lambda part: part.effect)
    # The effect is that against the best classical place, unless another one decides.
    return replace(best, strength=overall.strength) if best.finding == overall.finding else overall
