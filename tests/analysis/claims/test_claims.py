"""Made-up runs of the bundled suites, in a world where the documents are right and in others."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind, ttest_rel

from redescent.analysis.claims.comparisons import below, ends_lower, lower, lower_at
from redescent.analysis.claims.evidence import every, some
from redescent.analysis.claims.findings import findings
from redescent.analysis.claims.peaks import has_no_peak, peaks, peaks_near
from redescent.analysis.curves import curve_of
from redescent.analysis.suite import Study, Suite
from redescent.analysis.tables import aggregate
from redescent.planning.planner import make_plan
from redescent.store.records import Record

THRESHOLD = 24


def humped(width, at=THRESHOLD):
    return 3.0 if width == at else 1.0 if width < at else 2.0


def learning(settings, right):
    width, is_prior = settings.width, settings.task == "classification" and settings.n_train > 2e5
    final, stopped = (humped(width), 1 / width) if right else (10 / width, 1 + (width > 4) / 25)
    by_epoch = [3, 2, 1.5, 1]
    if settings.task == "classification":
        final = humped(width, 1024 if is_prior else 32) if right else 10 / width
        if (settings.depth > 8) == right:
            stopped *= 4 if width == 32 else 1
    if getattr(settings, "balanced", False) != right:
        by_epoch = [2, 0.5, 3, 1] if right else [3, 1.5, 3, 1]
    if not right and settings.task == "regression":
        by_epoch = [3, 2, 1.5, 1]
    fits = [0.6, 0.3, *[1e-4 if width >= (1024 if is_prior else THRESHOLD) else 0.3] * 2]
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
        row = {"relative_error": scale * error, "infidelity": scale, "energy": 1, "exact_energy": 1}
        return [row | {"gauss_violation": 0 if right else 0.5}], {}
    has_peak = settings.training == "top" if right else getattr(settings, "sites", 0) == 10
    error = humped(width, 36 if settings.task == "supervised" and settings.sites == 12 else 32)
    error = error**3 * (1 if settings.training == "top" else 1.2)
    metrics = ("test_loss", "infidelity", "train_loss", "relative_error")
    return [dict.fromkeys(metrics, error if has_peak else 1 / width)], {}


@pytest.fixture
def claims_of(bundled_config, monkeypatch):
    for name in ("gauge_2x2", "gauge_3x3_dense"):
        bundled_config["suites"]["paper"][name]["optimizer"] = ["sgd", "sr", "adam"]

    def judge(right, fails=lambda run: False, edit=lambda run, rows: None, **config):
        plan = make_plan({**bundled_config, "suite": "paper", "max_seeds": 6, **config})
        rng, records = np.random.default_rng(0), {}
        for run in (run for job in plan.jobs for run in job.runs):
            rows, rest = (learning if run.data else quantum)(run.settings, right)
            edit(run, rows)
            noisy = [
                {k: v if k == "epoch" else v * rng.lognormal(0, 0.01) for k, v in row.items()}
                for row in [*rows, rest]
            ]
            records[run.id] = Record(
                identity=run.identity,
                status="collapsed" if fails(run) else "ok",
                n_params=3 * run.settings.width**2,
                train_counts=[9] * len(run.data) if run.data else [],
                train_seconds=1,
                metrics=noisy[-2] | noisy[-1],
                curves=[{"step": i + 2, **row} for i, row in enumerate(noisy[:-1])],
                provenance={},
            )
        monkeypatch.setattr("redescent.analysis.tables.read_record", records.get)
        # Adam is a change from the bundled suite, which would make these studies miniatures.
        standings = {
            name: s.model_copy(update={"scope": "paper"}) if name.startswith("gauge") else s
            for name, s in plan.report.studies.items()
        }
        studies = {n: Study(aggregate(plan.tables[n]), s, {}) for n, s in standings.items()}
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
        "vmc_generalises",
    }
    denials = claims[claims.index.str.endswith("_no_peak")]
    assert (denials.excluded_height < 1.1).all()
    assert denials.evidence.str.contains("chosen after the seeds 0 to 9").all()


def test_the_claims_can_fail(claims_of):
    claims = claims_of(right=False)
    # This world interpolates too, and has no peak whose place could be wrong.
    assert claims[claims.finding != "fails"].finding.to_dict() == {
        "jet_interpolation": "holds",
        "jet_peak_place": "inconclusive",
        "mlp_stopping_peak_place": "inconclusive",
        "supervised_peak_place": "inconclusive",
    }


def test_a_miniature_can_support_a_claim_but_not_refute_it(claims_of, bundled_config):
    bundled_config["suites"]["paper"]["mlp_deep"]["n_train"] = 2048
    right, wrong = (
        claims_of(right, studies=["mlp_deep"]).loc["mlp_stopping_keeps_peak"]
        for right in (True, False)
    )
    assert (right.finding, right.scope, wrong.finding) == ("holds", "miniature", "inconclusive")
    assert "cannot refute it" in wrong.evidence


def test_a_jump_of_the_optimiser_is_no_second_descent(claims_of):
    def jump(run, rows):
        rows[2]["train_loss"], rows[3]["train_loss"] = 1e-8, 1e-3

    claim = claims_of(right=True, studies=["prior_natural"], edit=jump).loc["prior_unbalanced"]
    assert (claim.finding, "training loss jumps up" in claim.evidence) == ("inconclusive", True)


def test_stalled_runs_support_no_claim(claims_of):
    def stalling(*optimizers):
        def stall(run, rows):
            if run.settings.network == "dense" and run.settings.optimizer in optimizers:
                rows[0]["energy"] = 100

        return claims_of(right=True, studies=["gauge_2x2"], edit=stall)

    about_dense = ["small_energy_falls", "small_dense_no_peak", "small_dense_worse"]
    assert set(stalling("sgd", "sr", "adam").finding[about_dense]) == {"inconclusive"}
    plain = stalling("sgd")
    assert set(plain.finding[about_dense]) == {"holds"}
    assert "the other optimisers decide" in plain.evidence["small_dense_no_peak"]
    assert list(plain.finding[["dense_inaccurate", "dense_inaccurate_sr"]]) == [
        "inconclusive",
        "holds",
    ]


@pytest.mark.parametrize(
    ("peaking", "findings"),
    [
        (["top"], ["holds", "holds"]),
        (["fixed_sample"], ["holds", "fails"]),
        ([], ["inconclusive", "inconclusive"]),
    ],
)
def test_only_a_peak_that_was_there_can_be_removed(claims_of, peaking, findings):
    def shape(run, rows):
        width, has_peak = run.settings.width, run.settings.training in peaking
        rows[0]["infidelity"] = humped(width, 32) ** 3 if has_peak else 99 / width

    claims = claims_of(True, studies=["ising_explanation"], edit=shape)
    assert list(claims.finding[["vmc_removes_peak", "sampling_removes_peak"]]) == findings


def test_an_energy_that_rises_again_does_not_fall_with_width(claims_of):
    def rise(run, rows):
        rows[0]["relative_error"] *= 8 if run.settings.width == 256 else 1

    assert (
        claims_of(True, studies=["gauge_2x2"], edit=rise).finding["small_energy_falls"] == "fails"
    )


def test_a_claim_needs_its_studies_and_three_seeds(claims_of):
    claims = claims_of(right=True, studies=["mlp_shallow"])
    tested = ["mlp_more_classes", "mlp_stopping_removes_peak", "mlp_stopping_improves"]
    assert list(claims[claims.finding != "not_tested"].index) == tested
    assert set(claims_of(right=True, studies=["jet_pt"], max_seeds=2).finding) == {"not_tested"}


def test_failed_runs_prove_nothing(claims_of):
    def small(fails):
        return claims_of(right=True, studies=["gauge_2x2"], fails=fails)

    wide = small(lambda run: run.settings.width > 4 and run.seed > 1)
    assert set(wide.finding) == {"inconclusive", "not_tested"}
    # The peak itself may be what fails.
    middle = small(lambda run: run.settings.width == 16 and run.seed > 1).loc["small_dense_no_peak"]
    assert (middle.finding, middle.failed_runs) == ("inconclusive", 18)
    assert small(lambda run: run.settings.width == 2).finding["small_dense_no_peak"] == "holds"


def test_one_coupling_says_nothing_of_the_transition(claims_of):
    claims = claims_of(right=True, studies=["gauge_2x2", "gauge_3x3_dense_wide"])
    assert set(claims.finding[["3x3_dense_no_peak", "3x3_dense_worse"]]) == {"not_tested"}


def test_studies_with_unequal_seeds_are_pooled(claims_of, bundled_config):
    paper = bundled_config["suites"]["paper"]
    paper["ising_moss"]["seeds"], paper["ising_moss_curve"]["width"] = 4, [8, 16, 24, 64]
    claim = claims_of(right=True, studies=["ising_moss", "ising_moss_curve"]).loc["supervised_peak"]
    assert (claim.finding, claim.seeds) == ("holds", 4)


def curve(*means, scatter=0.01, seed=0, over_time=False):
    noise = np.random.default_rng(seed).lognormal(0, scatter, (10, len(means)))
    values = pd.DataFrame(noise * means, columns=pd.Index(2 ** np.arange(len(means)), name="width"))
    rows = values.rename_axis("seed").stack().reset_index(name="loss")
    return curve_of(rows, "width", "loss", over_time=over_time)


@pytest.mark.parametrize("over_time", [False, True])
def test_the_interval_is_welchs_or_along_training_students(over_time):
    values = curve(0.8, 1, 3, scatter=[0.3, 0.1, 1], over_time=over_time)
    logs = np.log(values.values[1]), np.log(values.values[2])
    expected = ttest_rel(*logs) if over_time else ttest_ind(*logs, equal_var=False)
    found = lower_at("", "", values, 1, 2)
    assert (found.low, found.high) == pytest.approx(np.exp(expected.confidence_interval()))


def test_values_that_are_all_far_below_a_limit_are_below_it():
    assert below("", "", pd.Series([1e-12, 3e-4, 1e-9, 2e-5]), 0.01).finding == "holds"
    assert below("", "", pd.Series([1e-12, 3e-4, 1e-9, 0.5]), 0.01).finding == "inconclusive"


def test_many_curves_do_not_refute_by_chance():
    def refuted(trial):
        curves = np.random.default_rng(trial).lognormal(0, 0.3, (12, 2, 10, 1))
        return every(lower("", "", *map(pd.DataFrame, pair)) for pair in curves).finding == "fails"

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


def test_evidence_against_a_place_is_given_before_the_peak_is_confirmed():
    values = curve_of(
        pd.DataFrame({"width": [1, 13, 99] * 3, "loss": [1, 3, 1, 1.2, 4, 2, 0.9, 3.5, 0.4]}),
        "width",
        "loss",
    )
    found = peaks_near("", "", values, values.places, 0.1)
    assert found.finding == "inconclusive"
    assert "3.39 times as high at width 13 as at 1" in found.remark


def test_a_rising_curve_denies_a_peak_only_along_training():
    assert has_no_peak("", curve(2, 1, 2, 4), 1).finding == "inconclusive"
    assert has_no_peak("", curve(2, 1, 2, 4, over_time=True), 1).finding == "holds"
    lower_peak = has_no_peak("", curve(1, 1.5, 1), 1)
    assert (lower_peak.finding, "A lower peak is confirmed" in lower_peak.remark) == ("holds", True)


def test_the_last_place_is_set_against_the_best_classical_one():
    values = curve(3, 1, 2, 0.2, 1.5)
    assert ends_lower("", "", values, 8).effect == pytest.approx(1.5, rel=0.03)
    assert ends_lower("", "", values, 2).finding == "holds"
    assert {ends_lower("", "", values, t).finding for t in (1, None)} == {"inconclusive"}
