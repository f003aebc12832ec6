"""What Merber and Ashmore's poster reports of Moss et al., and how it explains the difference."""

from collections.abc import Callable, Mapping, Sequence

from redescent.analysis.claims.claim import Claim, Selection, Test, all_peak, on_each
from redescent.analysis.claims.comparisons import lower
from redescent.analysis.claims.evidence import Evidence, name_of
from redescent.analysis.claims.gauge import DENIED_HEIGHT, ON_THE_MARGIN, having
from redescent.analysis.claims.peaks import has_no_peak, peaks_near
from redescent.analysis.descent import Judgement
from redescent.analysis.phrases import listed
from redescent.analysis.sweeps import Sweep
from redescent.tasks.nqs.supervised.task import WITH_TRAINING_SET, Supervised

MOSS = Selection(("nqs_fig1_supervised",), having(training="top"))
STEPS = {
    "top": "the top configurations",
    "fixed_sample": "a fixed sample drawn by probability",
    "fresh_samples": "fresh samples at each step",
    "vmc": "minimisation of the energy",
}
OF_A_STEP = ("training", "train_fraction", "n_train")
TOWARDS_VMC = [Selection(("nqs_explanation",), having(training=training)) for training in STEPS]


def _peaks_at_the_dimension(sweep: Sweep, minimum_effect: float) -> Evidence:
    curve, dimension = sweep.curve("test_loss"), 2 ** sweep.settings["sites"]
    ratios = [sweep.n_params[width] / dimension for width in curve.places]
    measure = "parameters at the peak divided by the Hilbert dimension"
    return peaks_near(name_of(sweep), measure, curve, ratios, minimum_effect)


def _on_the_steps(test: Callable[[Mapping[str, Sweep], float], Evidence]) -> Test:
    """These tests look at the infidelity, as fresh samples leave no test set."""

    def checked(sweeps: Sequence[Sweep], minimum_effect: float) -> Evidence:
        others = [key for key in Supervised.model_fields if key not in OF_A_STEP]
        grids = {frozenset(s.runs[others].fillna(0).itertuples(index=False)) for s in sweeps}
        if len(sweeps) != len(STEPS) or len(grids) != 1:
            return Evidence("not_tested", remark="The curves must differ in `training` alone.")
        return test({sweep.settings["training"]: sweep for sweep in sweeps}, minimum_effect)

    return checked


def _removes_the_peak(training: str, before: Sequence[str]) -> Test:
    """It holds if one of the fits `before` has a peak and `training` has none."""

    def test(by_step: Mapping[str, Sweep], minimum_effect: float) -> Evidence:
        curves = {step: by_step[step].curve("infidelity") for step in STEPS}
        found = {s: has_no_peak(name_of(by_step[s]), curves[s], DENIED_HEIGHT - 1) for s in STEPS}
        evidence = found[training]
        if curves[training].summary["median"].min() > curves["top"].summary["median"].max():
            evidence = evidence.undecided(f"Too little is learnt with {STEPS[training]}.")
        has_a_peak = any(Judgement(curves[s], minimum_effect).verdict == "peak" for s in before)
        if evidence.finding != "fails" and not has_a_peak:
            fits = " or ".join(STEPS[step] for step in before)
            evidence = evidence.undecided(
                f"The claim needs a peak with {fits}, and none is confirmed there."
            )
        words = {"holds": "there is no peak", "fails": "there is a peak"}
        steps = (
            f"with {STEPS[s]} {words.get(e.finding, 'it is undecided')}" for s, e in found.items()
        )
        return evidence.noting(f"Step by step: {'; '.join(steps)}.")

    return _on_the_steps(test)


def _vmc_generalises(by_step: Mapping[str, Sweep], _: float) -> Evidence:
    vmc, name = by_step["vmc"], name_of(by_step["vmc"])
    small = vmc.n_params.index[vmc.n_params < 2 ** vmc.settings["sites"]]
    if small.empty:
        return Evidence(
            "not_tested", remark="No network has fewer parameters than there are states."
        )
    these, those = (
        by_step[s].curve("infidelity").floored.reindex(columns=small) for s in ("vmc", "top")
    )
    evidence = lower(name, "infidelity under VMC divided by that of the fit", these, those)
    return evidence.noting(f"The widths with fewer parameters than states are {listed(small)}.")


CLAIMS = (
    Claim(
        "supervised_peak",
        "Under supervised training, as by Moss et al., a quantum state shows double descent.",
        [MOSS],
        all_peak("test_loss"),
    ),
    Claim(
        "supervised_peak_place",
        "That peak is roughly where the parameters equal the Hilbert dimension.",
        [MOSS],
        on_each(_peaks_at_the_dimension),
    ),
    # The poster's explanation holds for any size or for none, so our miniature can refute it.
    Claim(
        "vmc_removes_peak",
        "Where supervised training has a peak, variational Monte Carlo has none.",
        TOWARDS_VMC,
        _removes_the_peak("vmc", WITH_TRAINING_SET),
        depends_on_size=False,
        caveat=ON_THE_MARGIN,
    ),
    Claim(
        "sampling_removes_peak",
        "The cause is that configurations are drawn by probability, not from the top.",
        TOWARDS_VMC,
        _removes_the_peak("fixed_sample", ["top"]),
        depends_on_size=False,
        caveat=ON_THE_MARGIN,
    ),
    Claim(
        "vmc_generalises",
        "Without being overparameterised, a network generalises better under VMC than in the fit.",
        TOWARDS_VMC,
        _on_the_steps(_vmc_generalises),
        depends_on_size=False,
    ),
)
