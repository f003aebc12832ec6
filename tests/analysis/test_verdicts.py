"""Verdicts, claims and figures agree about the same runs. These are the demo's reference runs."""

import dataclasses
import io
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

from redescent import bundle
from redescent.analysis.claims.findings import findings
from redescent.analysis.reference import reference_suites
from redescent.analysis.suite import Study, Suite
from redescent.analysis.tables import Tables, read_tables
from redescent.analysis.verdicts import judge_curves, verdict_table
from redescent.cli.main import main
from redescent.figures.draw import draw
from redescent.specs.products import Standing

FIGURE = "hep_fig3_early_stopping"


@pytest.fixture
def shallow():
    return read_tables(bundle.REFERENCE / "demo" / "tables" / "mlp_shallow")


def part(tables, name, chosen):
    runs = tables.runs[chosen]
    study = tables.study.model_copy(update={"name": name})
    return Tables(study, runs, tables.curves[tables.curves.run.isin(runs.run)])


def with_diverged(tables, width, n_seeds):
    runs = tables.runs.copy()
    failed = (runs.width == width) & runs.seed.between(1, n_seeds)
    runs.loc[failed, ["status", "test_loss"]] = "diverged", np.nan
    return dataclasses.replace(tables, runs=runs)


def answers(*studies):
    return verdict_table(curve for curve in judge_curves(studies, 0.1) if curve.is_main)


def finding(*studies):
    """Of the claim that the test loss peaks by width."""
    standing = Standing(place=0, figure="hep_fig1_jet_pt", scope="paper")
    suite = Suite("demo", {t.study.name: Study(t, standing, {}) for t in studies}, 0.1)
    return findings(suite).set_index("id").finding["jet_model_wise"]


def drawn(*studies):
    return dict(draw(*studies, name=FIGURE).axes[0].lines[0].get_xydata())


@pytest.mark.parametrize("last", [2, 12, 64])
def test_splitting_a_study_changes_no_verdict_claim_or_figure(shallow, last):
    is_narrow = shallow.runs.width <= last
    halves = part(shallow, "narrow", is_narrow), part(shallow, "wide", ~is_narrow)
    whole, split = answers(shallow), answers(*halves)
    assert split[["study", "verdict", "peak_at"]].to_numpy().tolist() == [
        ["narrow, wide", "peak", 20]
    ]
    pd.testing.assert_frame_equal(split.drop(columns="study"), whole.drop(columns="study"))
    assert (finding(*halves), drawn(*halves)) == ("holds", drawn(shallow))


@pytest.mark.parametrize("n_seeds", [1, 3, 5, 8])
def test_a_wider_network_with_fewer_seeds_hides_no_peak(shallow, n_seeds):
    runs = shallow.runs
    wide = part(shallow, "wide", (runs.width == 128) & (runs.seed < n_seeds))
    assert list(answers(part(shallow, "narrow", runs.width < 128), wide).verdict) == ["peak"]


def test_more_seeds_at_one_width_hide_no_peak(shallow):
    at_peak = shallow.runs[shallow.runs.width == 20]
    copies = [at_peak.assign(seed=at_peak.seed + n, run=at_peak.run + str(n)) for n in (10, 20, 30)]
    runs = pd.concat(copies, ignore_index=True)
    study = shallow.study.model_copy(update={"name": "more"})
    more = Tables(study, runs, runs[["run", "seed", "status", "test_loss"]].assign(step=1, epoch=1))
    assert (answers(shallow, more).verdict.item(), finding(shallow, more)) == ("peak", "holds")


def test_the_widest_dense_networks_are_in_a_verdict():
    folder = bundle.REFERENCE / "paper" / "tables"
    studies = [read_tables(folder / name) for name in ("gauge_3x3_dense", "gauge_3x3_dense_wide")]
    curves = [c for c in judge_curves(studies, 0.1) if c.is_main]
    joined = {
        c.row["curve"]: c.judgement.curve.places[-2:] for c in curves if "_wide" in c.row["study"]
    }
    assert joined == {f"coupling critical, optimizer {o}": [512, 768] for o in ("sgd", "sr")}
    assert len(curves) == 6


def test_where_most_seeds_diverged_nothing_is_known(shallow, capsys):
    three = part(shallow, "three", shallow.runs.width.isin([5, 20, 128]))
    half, most = with_diverged(three, 20, 5), with_diverged(three, 20, 6)
    assert (answers(most).verdict.item(), finding(most)) == ("inconclusive", "inconclusive")
    assert np.isnan(drawn(most)[20])
    assert (answers(half).verdict.item(), finding(half)) == ("peak", "holds")
    assert drawn(half)[20] > 10

    most.runs.to_csv("runs.csv")
    main(["descent", "runs.csv", "--format", "csv"])
    printed = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert printed[["verdict", "missing"]].to_numpy().tolist() == [["inconclusive", 6]]


def test_a_curve_whose_widest_network_failed_keeps_a_peak_but_rules_none_out(shallow):
    peaked = with_diverged(shallow, 128, 6)
    assert (answers(peaked).verdict.item(), finding(peaked)) == ("peak", "holds")
    falling = part(shallow, "falling", shallow.runs.width >= 20)
    assert answers(falling).verdict.item() == "no_peak"
    # All of these networks fit their training set, so the paper's peak would lie before them.
    assert finding(falling) == "inconclusive"
    short = with_diverged(falling, 128, 6)
    assert (answers(short).verdict.item(), finding(short)) == ("inconclusive", "inconclusive")


def test_a_sweep_that_ends_before_the_peak_is_rising(shallow):
    narrow = part(shallow, "narrow", shallow.runs.width <= 12)
    assert (answers(narrow).verdict.item(), finding(narrow)) == ("rising", "inconclusive")


def renumbered(tables, new_seeds):
    """Each run gets a seed of its own, which it keeps in all studies that share it."""
    keys = [k for k in tables.task.settings.model_fields if k not in tables.task.neutral_settings]
    points = tables.runs[[*keys, "seed"]].fillna(0).itertuples(index=False)
    seeds = pd.Series([new_seeds[point] for point in points], tables.runs.run)
    runs, curves = (t.assign(seed=t.run.map(seeds)) for t in (tables.runs, tables.curves))
    return Tables(tables.study, runs.sort_values("seed", ignore_index=True), curves)


@pytest.mark.parametrize("name", ["demo", "paper"])
def test_shuffling_and_renumbering_the_seeds_changes_nothing_in_the_reference(name):
    def results(suite):
        verdicts = verdict_table(judge_curves([s.tables for s in suite.studies.values()], 0.1))
        claims = findings(suite)[["id", "finding", "excluded_height"]]
        return verdicts.sort_values(["study", "curve", "x", "y"], ignore_index=True), claims

    (suite,) = (suite for suite in reference_suites(bundle.REFERENCE) if suite.name == name)
    new_seeds = defaultdict(np.random.default_rng(0).permutation(10**5).tolist().pop)
    studies = {
        name: dataclasses.replace(study, tables=renumbered(study.tables, new_seeds))
        for name, study in suite.studies.items()
    }
    shuffled = results(dataclasses.replace(suite, studies=studies))
    for found, expected in zip(shuffled, results(suite), strict=True):
        pd.testing.assert_frame_equal(found, expected, check_exact=True)
