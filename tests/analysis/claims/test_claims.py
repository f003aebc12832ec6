"""Made-up runs of the bundled suites, in a world where the documents are right and in others."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_1samp

from redescent.analysis.claims.evidence import below, ends_lower, every, peaks, peaks_near, some
from redescent.analysis.claims.findings import findings
from redescent.analysis.curves import curve_of
from redescent.analysis.suite import Study, Suite
from redescent.analysis.tables import aggregate
from redescent.planning.planner import make_plan
from redescent.store.records import Record

THRESHOLD = 24


def humped(width, at=THRESHOLD):
    return 3.0 if width == at else 1.0 if width < at else 2.0


def learning(settings, right):
    width = settings.width
    final = humped(width) if right and settings.task == "regression" else 10 / width
    stopped = 1 / width if right else width
    by_epoch = [3, 2, 1.5, 1]
    if settings.task == "classification":
        final = humped(width, 32) if right else 10 / width
        if (settings.depth > 8) == right:
            stopped *= 4 if width == 32 else 1
    if getattr(settings, "balanced", False) != right:
        by_epoch = [2, 0.5, 3, 1] if right else [3, 1.5, 3, 1]
    fits = [0.3, 0.3, *[1e-4 if width >= THRESHOLD else 0.3] * 2]
    rows = [
        {"epoch": i + 1, "test_loss": final * factor, "train_loss": fit, "train_error": fit}
        for i, (factor, fit) in enumerate(zip(by_epoch, fits, strict=True))
    ]
    return rows, {"best_test_loss": stopped, "guessing_error": 0.5}


def quantum(settings, right):
    width = settings.width
    if settings.task == "vmc":
        is_good = (settings.network == "invariant") == right
        error = 1 / width if right else width * (9 if width == 16 else 1)
        scale = 1e-5 if is_good else 0.1
        row = {"relative_error": scale * error, "infidelity": scale}
        return [row | {"gauss_violation": 0 if right else 0.5}], {}
    has_peak = settings.training == "top" if right else getattr(settings, "sites", 0) == 10
    error = humped(width, 36 if settings.task == "supervised" and settings.sites == 12 else 32)
    return [dict.fromkeys(("test_loss", "infidelity"), error if has_peak else 1 / width)], {}


@pytest.fixture
def claims_of(bundled_config, monkeypatch):
    def judge(right, fails=lambda run: False, **config):
        plan = make_plan({**bundled_config, "suite": "paper", "max_seeds": 6, **config})
        rng, records = np.random.default_rng(0), {}
        for run in (run for job in plan.jobs for run in job.runs):
            rows, rest = (learning if run.data else quantum)(run.settings, right)
            noisy = [
                {k: v if k == "epoch" else v * rng.lognormal(0, 0.01) for k, v in row.items()}
                for row in [*rows, rest]
            ]
            records[run.id] = Record(
                identity=run.identity,
                status="collapsed" if fails(run) else "ok",
                n_params=3 * run.settings.width**2,
                train_counts=[],
                train_seconds=1,
                metrics=noisy[-2] | noisy[-1],
                curves=[{"step": i, **row} for i, row in enumerate(noisy[:-1])],
                provenance={},
            )
        monkeypatch.setattr("redescent.analysis.tables.read_record", records.get)
        standings = plan.report.studies.items()
        studies = {name: Study(aggregate(plan.tables[name]), s, {}) for name, s in standings}
        return findings(Suite(plan.report.suite, studies, 0.1)).set_index("id")

    return judge


def test_every_claim_can_hold(claims_of):
    claims = claims_of(right=True)
    assert claims[claims.finding != "holds"].evidence.to_dict() == {}
    assert claims.loc["jet_model_wise", "effect"] == pytest.approx(3 / 2, rel=0.05)
    assert ((claims.effect_low <= claims.effect) & (claims.effect <= claims.effect_high)).all()
    assert set(claims[claims.scope != "paper"].index) == {
        "vmc_removes_peak",
        "sampling_removes_peak",
    }


def test_the_claims_can_fail(claims_of):
    claims = claims_of(right=False)
    # This world interpolates too, and has no peak whose place could be wrong.
    assert claims[claims.finding != "fails"].finding.to_dict() == {
        "jet_interpolation": "holds",
        "jet_peak_place": "inconclusive",
        "supervised_peak_place": "inconclusive",
    }


def test_a_claim_needs_its_studies_and_three_seeds(claims_of):
    claims = claims_of(right=True, studies=["mlp_shallow"])
    assert list(claims[claims.finding != "not_tested"].index) == ["mlp_stopping_removes_peak"]
    assert set(claims_of(right=True, studies=["jet_pt"], max_seeds=2).finding) == {"not_tested"}


def test_failed_runs_prove_nothing(claims_of):
    def small(fails):
        return claims_of(right=True, studies=["gauge_2x2"], fails=fails)

    wide = small(lambda run: run.settings.width > 4 and run.seed > 1)
    assert set(wide.finding) == {"inconclusive", "not_tested"}
    # The peak itself may be what fails.
    middle = small(lambda run: run.settings.width == 16 and run.seed > 1).loc["small_dense_no_peak"]
    assert (middle.finding, middle.failed_runs) == ("inconclusive", 8)
    assert small(lambda run: run.settings.width == 2).finding["small_dense_no_peak"] == "holds"


def test_one_coupling_says_nothing_of_the_transition(claims_of):
    claims = claims_of(right=True, studies=["gauge_2x2", "gauge_3x3_dense_wide"])
    assert set(claims.finding[["3x3_dense_no_peak", "dense_inaccurate"]]) == {"not_tested"}


def test_studies_with_unequal_seeds_are_pooled(claims_of, bundled_config):
    paper = bundled_config["suites"]["paper"]
    paper["ising_moss"]["seeds"], paper["ising_moss_curve"]["width"] = 4, [8, 16, 24, 64]
    claim = claims_of(right=True, studies=["ising_moss", "ising_moss_curve"]).loc["supervised_peak"]
    assert (claim.finding, claim.seeds) == ("holds", 4)


def curve(*means, scatter=0.01, seed=0):
    noise = np.random.default_rng(seed).lognormal(0, scatter, (10, len(means)))
    values = pd.DataFrame(noise * means, columns=pd.Index(2 ** np.arange(len(means)), name="width"))
    return curve_of(values.rename_axis("seed").stack().reset_index(name="loss"), "width", "loss")


def test_the_interval_is_students():
    ratios = curve(0.8, scatter=0.3).values[1]
    expected = ttest_1samp(np.log(ratios), 0).confidence_interval()
    found = below("", "", ratios)
    assert (found.low, found.high) == pytest.approx(np.exp(expected))


def test_many_curves_do_not_refute_by_chance():
    def refuted(trial):
        curves = (curve(1, scatter=0.3, seed=[trial, i]).values[1] for i in range(12))
        return every(below("", "", ratios) for ratios in curves).finding == "fails"

    # Uncorrected, a quarter would be.
    assert np.mean([refuted(trial) for trial in range(200)]) <= 0.05


def test_one_clear_curve_decides():
    flat, humps = (peaks("", curve(1, top, 1), 0.1) for top in (1, 2))
    noisy = peaks("", curve(1, 1, 1, scatter=1), 0.1)
    assert some([flat, noisy, humps]).finding == "holds"
    assert some([flat, noisy]).finding == every([humps, noisy]).finding == "inconclusive"
    assert some([flat, flat]).finding == every([humps, flat]).finding == "fails"


def test_a_place_is_known_only_to_its_neighbours():
    values = curve(1, 1, 1, 3, 2, 2)
    near, unsure, far = (
        peaks_near("", "", values, np.divide(values.places, place), 0.1) for place in (8, 3, 1)
    )
    assert (near.effect, near.low, near.high) == (1, 0.5, 2)
    assert [e.finding for e in (near, unsure, far)] == ["holds", "inconclusive", "fails"]


def test_the_last_place_is_set_against_the_best_classical_one():
    values = curve(3, 1, 2, 0.2, 1.5)
    assert ends_lower("", "", values, 8).effect == pytest.approx(1.5, rel=0.03)
    assert ends_lower("", "", values, 2).finding == "holds"
    assert {ends_lower("", "", values, t).finding for t in (1, None)} == {"inconclusive"}
