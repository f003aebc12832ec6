"""The table claims.csv."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, get_args

import pandas as pd

from redescent.analysis.claims import hep, nqs
from redescent.analysis.claims.claim import Claim
from redescent.analysis.claims.evidence import VERBS, Evidence
from redescent.analysis.peak import MIN_SEEDS
from redescent.analysis.suite import Suite
from redescent.analysis.sweeps import Sweep, pooled
from redescent.analysis.tables import Tables
from redescent.specs import Scope


def _tables_for(claim: Claim, suite: Suite) -> list[Tables] | None:
    """The runs that a claim is about, each with its study's scope; None if a kind is absent."""
    found: list[Tables] = []
    for kind in claim.needs:
        n_before = len(found)
        for study in suite.of_figure(kind.figure):
            runs = study.tables.runs.query(kind.query).assign(scope=study.standing.scope)
            if not runs.empty:
                found.append(replace(study.tables, runs=runs))
        if len(found) == n_before:
            return None
    return found


def _judge(claim: Claim, sweeps: Sequence[Sweep], suite: Suite) -> Evidence:
    if suite.name == "smoke":
        return Evidence("not_tested", remark="The smoke suite tests only that the workflow runs.")
    if not sweeps:
        return Evidence("not_tested", remark="The suite lacks a study that it needs.")
    if min(sweep.runs["seed"].nunique() for sweep in sweeps) < MIN_SEEDS:
        return Evidence("not_tested", remark=f"It needs {MIN_SEEDS} seeds.")
    return claim.test(sweeps, suite.minimum_effect)


def _in_words(evidence: Evidence) -> str:
    sentences = []
    if evidence.parts:
        counts = Counter(part.finding for part in evidence.parts)
        shares = (f"{VERBS[finding]} on {n}" for finding, n in sorted(counts.items()))
        sentences.append(f"Of {len(evidence.parts)} curves it {', '.join(shares)}.")
    if evidence.curve and evidence.measure:
        sentences.append(f"The effect is for {evidence.curve}.")
    return " ".join(filter(None, [*sentences, evidence.remark]))


def _row(claim: Claim, suite: Suite) -> dict[str, Any]:
    sweeps = pooled(_tables_for(claim, suite) or [])
    evidence = _judge(claim, sweeps, suite)
    scopes = {scope for sweep in sweeps for scope in sweep.runs["scope"]}
    untested = "paper" if suite.name == "paper" else "miniature"
    return {
        "claim": claim.words,
        "finding": evidence.finding,
        "scope": max(scopes, key=get_args(Scope).index, default=untested),
        "effect": evidence.effect,
        "effect_low": evidence.low,
        "effect_high": evidence.high,
        "measure": evidence.measure,
        "seeds": min((sweep.runs["seed"].nunique() for sweep in sweeps), default=0),
        "evidence": _in_words(evidence),
    }


def findings(suite: Suite) -> pd.DataFrame:
    return pd.DataFrame(
        {"id": claim.id, "document": document.DOCUMENT, **_row(claim, suite)}
        for document in (hep, nqs)
        for claim in document.CLAIMS
    )
