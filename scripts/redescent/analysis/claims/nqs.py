"""The claims of Merber and Ashmore's poster, with those that it reports of Moss et al."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from redescent.analysis.claims.claim import Claim, Selection, Test, all_peak
from redescent.analysis.claims.evidence import (
    VERBS,
    Evidence,
    below,
    every,
    name_of,
    peaks,
    peaks_near,
)
from redescent.analysis.sweeps import Sweep
from redescent.tasks.base import Row
from redescent.tasks.nqs.settings import CRITICAL_COUPLING
from redescent.tasks.nqs.supervised.task import Supervised

DOCUMENT = "Merber and Ashmore"
# The poster gives no numbers for "accurately" and "machine precision".
ACCURATE_INFIDELITY = 0.01
ROUNDING = 1e-10


def _span_the_transition(sweeps: Sequence[Sweep]) -> bool:
    offsets = (round(sweep.settings["coupling"] - CRITICAL_COUPLING, 3) for sweep in sweeps)
    return {*map(np.sign, offsets)} == {-1, 0, 1}


def _with(**wanted: object) -> Callable[[Row], bool]:
    return lambda settings: all(settings[key] == value for key, value in wanted.items())


SMALL_INVARIANT = Selection("nqs_small_lattice", _with(network="invariant"))
SMALL_DENSE = Selection("nqs_small_lattice", _with(network="dense"))
LARGE_INVARIANT = Selection("nqs_3x3", _with(network="invariant", lattice=3), _span_the_transition)
LARGE_DENSE = Selection("nqs_3x3", _with(network="dense", lattice=3), _span_the_transition)
MOSS = Selection("nqs_fig1_supervised", _with(training="top"))
STEPS = {
    "top": "the top configurations",
    "fixed_sample": "a fixed sample drawn by probability",
    "fresh_samples": "fresh samples at each step",
    "vmc": "minimisation of the energy",
}
TOWARDS_VMC = [Selection("nqs_explanation", _with(training=training)) for training in STEPS]


def _system(sweep: Sweep) -> tuple[object, ...]:
    return tuple(sweep.settings[key] for key in ("lattice", "coupling", "network"))


def _by_the_posters_rule(test: Test) -> Test:
    """Plain gradient descent decides, where it was run. A remark adds the finding with SR."""

    def decide(sweeps: Sequence[Sweep], minimum_effect: float) -> Evidence:
        plain = {_system(sweep) for sweep in sweeps if sweep.settings["optimizer"] == "sgd"}
        deciding = [
            s for s in sweeps if s.settings["optimizer"] == "sgd" or _system(s) not in plain
        ]
        with_sr = [sweep for sweep in sweeps if sweep.settings["optimizer"] == "sr"]
        evidence = test(deciding, minimum_effect)
        if not (plain and with_sr):
            return evidence
        other = test(with_sr, minimum_effect)
        too = " too" if other.finding == evidence.finding else ""
        remark = (
            f"With SR in place of plain gradient descent, the claim {VERBS[other.finding]}{too}"
        )
        if other.finding == "fails":
            remark += f", with an effect of {other.effect:.3g} for {other.curve}"
        return replace(evidence, remark=f"{evidence.remark} {remark}.".strip())

    return decide


def _each(test: Callable[[Sweep, float], Evidence]) -> Test:
    return _by_the_posters_rule(lambda sweeps, effect: every(test(s, effect) for s in sweeps))


def _improves(sweep: Sweep, _: float) -> Evidence:
    errors = sweep.curve("relative_error").floored
    if errors.shape[1] < 2:
        return Evidence("inconclusive", name_of(sweep), remark="The test needs two widths.")
    measure = "energy error of the widest network divided by that of the narrowest"
    return below(name_of(sweep), measure, errors.iloc[:, -1] / errors.iloc[:, 0])


def _never_peaks(sweep: Sweep, minimum_effect: float) -> Evidence:
    return peaks(name_of(sweep), sweep.curve("relative_error"), minimum_effect).negated()


def _obeys_gauss(sweep: Sweep, _: float) -> Evidence:
    if sweep.is_cut_short:
        return Evidence("inconclusive", name_of(sweep))
    worst = sweep.curve("gauss_violation").floored.max(axis=1)
    measure = f"worst violation of Gauss’s law at any width, against {ROUNDING}"
    return below(name_of(sweep), measure, worst, ROUNDING)


def _is_accurate(sweep: Sweep, _: float) -> Evidence:
    measure = f"infidelity of the widest network, against {ACCURATE_INFIDELITY}"
    widest = sweep.curve("infidelity").floored.iloc[:, -1]
    return below(name_of(sweep), measure, widest, ACCURATE_INFIDELITY)


def _dense_is_worse(sweeps: Sequence[Sweep], _: float) -> Evidence:
    def compared(invariant: Sweep, dense: Sweep) -> Evidence:
        if invariant.is_cut_short or dense.is_cut_short:
            return Evidence("inconclusive", name_of(dense))
        ratios = invariant.curve("relative_error").floored / dense.curve("relative_error").floored
        overall = ratios.prod(axis=1, min_count=1) ** (1 / ratios.count(axis=1))
        measure = (
            "energy error of the invariant network divided by that of the dense one, at all widths"
        )
        return below(name_of(dense), measure, overall)

    alike = ("lattice", "coupling", "optimizer", "steps", "samples", "depth")
    pairs = [
        compared(invariant, dense)
        for invariant in sweeps
        for dense in sweeps
        if (invariant.settings["network"], dense.settings["network"]) == ("invariant", "dense")
        and all(invariant.settings[key] == dense.settings[key] for key in alike)
    ]
    if not pairs:
        return Evidence("not_tested", remark="The two networks were not trained in the same way.")
    return every(pairs)


def _peaks_at_the_dimension(sweep: Sweep, minimum_effect: float) -> Evidence:
    curve, dimension = sweep.curve("test_loss"), 2 ** sweep.settings["sites"]
    ratios = [sweep.n_params[width] / dimension for width in curve.places]
    measure = "parameters at the peak divided by the Hilbert dimension"
    return peaks_near(name_of(sweep), measure, curve, ratios, minimum_effect)


def _removes_the_peak(training: str) -> Test:
    """The test looks at the infidelity, as fresh samples leave no test set."""

    def test(sweeps: Sequence[Sweep], minimum_effect: float) -> Evidence:
        others = [key for key in Supervised.model_fields if not key.startswith("train")]
        grids = {frozenset(s.runs[others].itertuples(index=False)) for s in sweeps}
        if len(sweeps) != len(STEPS) or len(grids) != 1:
            return Evidence("not_tested", remark="The curves must differ in `training` alone.")
        by_step = {sweep.settings["training"]: sweep for sweep in sweeps}
        curves = {step: by_step[step].curve("infidelity") for step in STEPS}
        found = {
            step: peaks(name_of(by_step[step]), curves[step], minimum_effect) for step in STEPS
        }
        if found["top"].finding != "holds":
            return Evidence("inconclusive", remark=f"No peak is confirmed with {STEPS['top']}.")
        if curves[training].summary["median"].min() > curves["top"].summary["median"].max():
            return Evidence("inconclusive", remark=f"Too little is learnt with {STEPS[training]}.")
        words = {
            "holds": "there is a peak",
            "fails": "there is none",
            "inconclusive": "it is undecided",
        }
        steps = "; ".join(f"with {STEPS[step]} {words[e.finding]}" for step, e in found.items())
        evidence = found[training].negated()
        return replace(evidence, remark=f"{evidence.remark} Step by step: {steps}.".strip())

    return test


CLAIMS = (
    Claim(
        "small_energy_falls",
        "Small lattice: larger networks reach a lower energy.",
        [SMALL_INVARIANT, SMALL_DENSE],
        _each(_improves),
    ),
    Claim(
        "small_invariant_no_peak",
        "Small lattice: the invariant network shows no double descent.",
        [SMALL_INVARIANT],
        _each(_never_peaks),
    ),
    Claim(
        "small_dense_no_peak",
        "Small lattice: the dense network shows no double descent.",
        [SMALL_DENSE],
        _each(_never_peaks),
    ),
    Claim(
        "small_dense_worse",
        "Small lattice: the dense network is worse overall.",
        [SMALL_INVARIANT, SMALL_DENSE],
        _by_the_posters_rule(_dense_is_worse),
    ),
    Claim(
        "gauge_symmetry",
        "In all cases, gauge symmetry is preserved to machine precision.",
        [SMALL_INVARIANT, SMALL_DENSE, LARGE_INVARIANT, LARGE_DENSE],
        _each(_obeys_gauss),
    ),
    Claim(
        "3x3_invariant_no_peak",
        "3×3, across the transition: the invariant network shows no double descent.",
        [LARGE_INVARIANT],
        _each(_never_peaks),
    ),
    Claim(
        "3x3_dense_no_peak",
        "3×3, across the transition: the dense network shows no double descent.",
        [LARGE_DENSE],
        _each(_never_peaks),
    ),
    Claim(
        "invariant_accurate",
        "The invariant network models the ground state well.",
        [SMALL_INVARIANT, LARGE_INVARIANT],
        _each(_is_accurate),
    ),
    Claim(
        "dense_inaccurate",
        "The dense network cannot model the ground state accurately.",
        [SMALL_DENSE, LARGE_DENSE],
        _each(lambda sweep, minimum_effect: _is_accurate(sweep, minimum_effect).negated()),
    ),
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
        lambda sweeps, minimum_effect: every(
            _peaks_at_the_dimension(s, minimum_effect) for s in sweeps
        ),
    ),
    Claim(
        "vmc_removes_peak",
        "Where supervised training has a peak, variational Monte Carlo has none.",
        TOWARDS_VMC,
        _removes_the_peak("vmc"),
    ),
    Claim(
        "sampling_removes_peak",
        "The cause is that configurations are drawn by probability, not from the top.",
        TOWARDS_VMC,
        _removes_the_peak("fixed_sample"),
    ),
)
