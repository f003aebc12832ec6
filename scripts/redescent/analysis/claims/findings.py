"""The table claims.csv."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args

import pandas as pd

from redescent.analysis.claims import gauge, ising, paper
from redescent.analysis.claims.claim import Claim
from redescent.analysis.claims.evidence import VERBS, Evidence, name_of
from redescent.analysis.curves import has_failed
from redescent.analysis.peak import MIN_PLACES, MIN_SEEDS
from redescent.analysis.phrases import capitalised, listed, peak_above
from redescent.analysis.suite import Suite
from redescent.analysis.sweeps import Sweep, sweeps_of
from redescent.specs.products import Scope
from redescent.tasks.base import PARAMETERS

DOCUMENTS = {
    "Vigl and Heinrich": paper.CLAIMS,
    "Merber and Ashmore": (*gauge.CLAIMS, *ising.CLAIMS),
}


def _sweeps_by_figure(suite: Suite) -> dict[str, list[Sweep]]:
    figures = {study.standing.figure for study in suite.studies.values() if study.standing.figure}
    return {name: sweeps_of([study.tables for study in suite.of_figure(name)]) for name in figures}


def _sweeps_for(claim: Claim, by_figure: Mapping[str, list[Sweep]]) -> list[Sweep]:
    """All that the claim needs, or none if the suite lacks a part."""
    found: list[Sweep] = []
    for needed in claim.needs:
        sweeps = [sweep for figure in needed.figures for sweep in by_figure.get(figure, ())]
        sweeps = [sweep for sweep in sweeps if needed.includes(sweep.rows[0])]
        if not sweeps or not needed.are_enough(sweeps):
            return []
        found += sweeps
    return found


def _judge(claim: Claim, sweeps: Sequence[Sweep], suite: Suite, scope: Scope) -> Evidence:
    if suite.name == "smoke":
        return Evidence("not_tested", remark="The smoke suite tests only that the workflow runs.")
    if not sweeps:
        return Evidence("not_tested", remark="The suite lacks a study that this claim needs.")
    if _n_seeds(sweeps) < MIN_SEEDS:
        return Evidence("not_tested", remark=f"The test needs at least {MIN_SEEDS} seeds.")
    evidence = claim.test(sweeps, suite.minimum_effect)
    if evidence.finding == "inconclusive":
        evidence = evidence.noting(*dict.fromkeys(c for s in sweeps for c in _shortcomings(s)))
    if evidence.finding == "fails" and claim.depends_on_size and scope != "paper":
        evidence = evidence.undecided(
            "But the claim depends on the document’s own data and sizes, so these runs cannot "
            "refute it."
        )
    return evidence if evidence.finding == "not_tested" else evidence.noting(claim.caveat)


def _shortcomings(sweep: Sweep) -> Iterator[str]:
    """Why a sweep may be unable to decide a claim."""
    task, name = sweep.task, name_of(sweep)
    widths = sweep.curve(PARAMETERS.name)
    if widths.has_stalled:
        yield f"In {name}, most runs stalled at width {listed(widths.unknown_places)}."
    elif widths.is_cut_short:
        yield f"In {name}, most runs of width {widths.places[-1]} have failed."
    elif len(widths.places) < MIN_PLACES:
        yield f"In {name}, fewer than {MIN_PLACES} widths have enough runs that ended well."
    metric = task.quantity(task.judged[0])
    if metric.requires and not task.measured(sweep.settings, task.judged):
        yield f"The {metric.label} of {name} needs {metric.requires.phrase}."


def _n_seeds(sweeps: Sequence[Sweep]) -> int:
    return min((int(sweep.runs.groupby("width").size().min()) for sweep in sweeps), default=0)


def _tally(evidence: Evidence) -> str:
    n, counts = len(evidence.parts), Counter(part.finding for part in evidence.parts)
    if len(counts) == 1:
        curves = "both curves" if n == 2 else f"all {n} curves"
        return f"The claim {VERBS[evidence.parts[0].finding]} on {curves}."
    *first, last = (f"{verb} on {counts[f]}" for f, verb in VERBS.items() if counts[f])
    needs = "must hold on all of them" if evidence.needs_all else "needs only one of them"
    return f"The claim is tested on {n} curves and {needs}. It {', '.join(first)} and {last}."


def _in_words(evidence: Evidence) -> str:
    sentences = [_tally(evidence)] if evidence.parts else []
    if evidence.parts and (excluded := evidence.excluded_height or math.inf) < math.inf:
        sentences.append(f"{capitalised(peak_above(excluded))} is ruled out on each of these.")
    if evidence.curve and not math.isnan(evidence.effect):
        sentences.append(f"The effect is measured on {evidence.curve}.")
    return " ".join(filter(None, [*sentences, evidence.remark]))


def _row(claim: Claim, sweeps: Sequence[Sweep], suite: Suite) -> dict[str, Any]:
    scopes = {suite.studies[name].standing.scope for sweep in sweeps for name in sweep.studies}
    untested: Scope = "paper" if suite.name == "paper" else "miniature"
    scope = max(scopes, key=get_args(Scope).index, default=untested)
    evidence = _judge(claim, sweeps, suite, scope)
    return {
        "claim": claim.statement,
        "finding": evidence.finding,
        "scope": scope,
        "effect": evidence.effect,
        "effect_low": evidence.low,
        "effect_high": evidence.high,
        "measure": evidence.measure,
        "seeds": _n_seeds(sweeps),
        "failed_runs": sum(int(has_failed(sweep.runs).sum()) for sweep in sweeps),
        "evidence": _in_words(evidence),
        "excluded_height": evidence.excluded_height or math.nan,
    }


def findings(suite: Suite) -> pd.DataFrame:
    by_figure = _sweeps_by_figure(suite)
    return pd.DataFrame(
        {"id": claim.id, "document": document} | _row(claim, _sweeps_for(claim, by_figure), suite)
        for document, claims in DOCUMENTS.items()
        for claim in claims
    )
