"""The table claims.csv."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

import pandas as pd

from redescent.analysis.claims import hep, nqs
from redescent.analysis.claims.claim import Claim
from redescent.analysis.claims.evidence import Evidence
from redescent.analysis.curves import has_failed
from redescent.analysis.peak import MIN_SEEDS
from redescent.analysis.suite import Suite
from redescent.analysis.sweeps import Sweep, sweeps_of
from redescent.specs.products import Scope


def _sweeps_by_figure(suite: Suite) -> dict[str, list[Sweep]]:
    figures = {study.standing.figure for study in suite.studies.values() if study.standing.figure}
    return {name: sweeps_of([study.tables for study in suite.of_figure(name)]) for name in figures}


def _sweeps_for(claim: Claim, by_figure: Mapping[str, list[Sweep]]) -> list[Sweep]:
    """All that the claim needs, or none if the suite lacks a part."""
    found: list[Sweep] = []
    for needed in claim.needs:
        sweeps = [s for s in by_figure.get(needed.figure, ()) if needed.has_settings(s.settings)]
        if not sweeps or not needed.are_enough(sweeps):
            return []
        found += sweeps
    return found


def _judge(claim: Claim, sweeps: Sequence[Sweep], suite: Suite) -> Evidence:
    if suite.name == "smoke":
        return Evidence("not_tested", remark="The smoke suite tests only that the workflow runs.")
    if not sweeps:
        return Evidence("not_tested", remark="The suite lacks a study that this claim needs.")
    if _n_seeds(sweeps) < MIN_SEEDS:
        return Evidence("not_tested", remark=f"The test needs at least {MIN_SEEDS} seeds.")
    evidence = claim.test(sweeps, suite.minimum_effect)
    if evidence.finding == "inconclusive" and any(sweep.is_cut_short for sweep in sweeps):
        remark = f"{evidence.remark} Most runs of a widest network have failed."
        return replace(evidence, remark=remark.strip())
    return evidence


def _n_seeds(sweeps: Sequence[Sweep]) -> int:
    return min((int(sweep.runs.groupby("width").size().min()) for sweep in sweeps), default=0)


def _tally(evidence: Evidence) -> str:
    counts: Counter[str] = Counter(part.finding for part in evidence.parts)
    if counts["holds"] == len(evidence.parts):
        return f"The claim holds on all {len(evidence.parts)} curves."
    verbs = {"holds": "holds on", "fails": "fails on", "inconclusive": "is undecided on"}
    *first, last = (
        f"{verb} {counts[finding]}" for finding, verb in verbs.items() if counts[finding]
    )
    shares = f"{', '.join(first)} and {last}" if first else last
    needs = "must hold on all of them" if evidence.needs_all else "needs only one of them"
    return f"The claim is tested on {len(evidence.parts)} curves and {needs}. It {shares}."


def _in_words(evidence: Evidence) -> str:
    sentences = [_tally(evidence)] if evidence.parts else []
    if evidence.curve and evidence.measure:
        sentences.append(f"The effect shown is that of {evidence.curve}.")
    return " ".join(filter(None, [*sentences, evidence.remark]))


def _row(claim: Claim, sweeps: Sequence[Sweep], suite: Suite) -> dict[str, Any]:
    evidence = _judge(claim, sweeps, suite)
    scopes = {suite.studies[name].standing.scope for sweep in sweeps for name in sweep.studies}
    untested = "paper" if suite.name == "paper" else "miniature"
    return {
        "claim": claim.statement,
        "finding": evidence.finding,
        "scope": max(scopes, key=get_args(Scope).index, default=untested),
        "effect": evidence.effect,
        "effect_low": evidence.low,
        "effect_high": evidence.high,
        "measure": evidence.measure,
        "seeds": _n_seeds(sweeps),
        "failed_runs": sum(int(has_failed(sweep.runs).sum()) for sweep in sweeps),
        "evidence": _in_words(evidence),
    }


def findings(suite: Suite) -> pd.DataFrame:
    by_figure = _sweeps_by_figure(suite)
    return pd.DataFrame(
        {"id": claim.id, "document": document.DOCUMENT}
        | _row(claim, _sweeps_for(claim, by_figure), suite)
        for document in (hep, nqs)
        for claim in document.CLAIMS
    )
