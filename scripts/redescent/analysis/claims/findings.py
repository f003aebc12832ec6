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
from redescent.analysis.summary import enough_seeds, healthy
from redescent.analysis.sweeps import Sweep, pooled
from redescent.analysis.tables import Tables
from redescent.specs import Scope


def _comparable(sweep: Sweep) -> Sweep:
    """Only the seeds that all widths have, and no width where only the lucky runs are left."""
    runs = sweep.runs
    runs = runs[runs.groupby("seed")["width"].transform("size") == runs["width"].nunique()]
    is_judged = enough_seeds(runs, "width")
    runs = runs.assign(status=runs["status"].where(is_judged, "diverged"))
    # The narrowest networks often fail, and the curve then begins after them.
    if is_judged.any():
        runs = runs[runs["width"] >= runs["width"][is_judged].min()]
    curves = sweep.curves[sweep.curves["run"].isin(runs["run"])]
    status = curves["run"].map(runs.set_index("run")["status"])
    return Sweep(sweep.name, runs, curves.assign(status=status))


def _sweeps_for(claim: Claim, suite: Suite) -> list[Sweep]:
    """Each run with its study's scope. There are none unless the suite has every kind."""
    found: list[Tables] = []
    for kind in claim.needs:
        studies = [
            replace(study.tables, runs=runs.assign(scope=study.standing.scope))
            for study in suite.of_figure(kind.figure)
            if not (runs := study.tables.runs.query(kind.query)).empty
        ]
        if not studies or not kind.suffice(pd.concat(tables.runs for tables in studies)):
            return []
        found += studies
    return pooled(found)


def _judge(claim: Claim, sweeps: Sequence[Sweep], suite: Suite) -> Evidence:
    if suite.name == "smoke":
        return Evidence("not_tested", remark="The smoke suite tests only that the workflow runs.")
    if not sweeps:
        return Evidence("not_tested", remark="The suite lacks a study that it needs.")
    if _n_seeds(sweeps) < MIN_SEEDS:
        return Evidence("not_tested", remark=f"It needs {MIN_SEEDS} seeds.")
    sweeps = list(map(_comparable, sweeps))
    for _, runs, _ in sweeps:
        if healthy(runs)["width"].max() != runs["width"].max():
            return Evidence("inconclusive", remark="Most runs of a widest network have failed.")
    return claim.test(sweeps, suite.minimum_effect)


def _n_seeds(sweeps: Sequence[Sweep]) -> int:
    return min((int(sweep.runs.groupby("width").size().min()) for sweep in sweeps), default=0)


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
    sweeps = _sweeps_for(claim, suite)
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
        "seeds": _n_seeds(sweeps),
        "failed_runs": sum(len(sweep.runs) - len(healthy(sweep.runs)) for sweep in sweeps),
        "evidence": _in_words(evidence),
    }


def findings(suite: Suite) -> pd.DataFrame:
    return pd.DataFrame(
        {"id": claim.id, "document": document.DOCUMENT, **_row(claim, suite)}
        for document in (hep, nqs)
        for claim in document.CLAIMS
    )
