"""The claims of Merber and Ashmore's poster, with those that it reports of Moss et al."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from redescent.analysis.claims.claim import Claim, Kind, Test
from redescent.analysis.claims.evidence import VERBS, Evidence, below, every, peaks, peaks_near
from redescent.analysis.sweeps import Sweep
from redescent.settings import CRITICAL_COUPLING, Supervised

DOCUMENT = "Merber and Ashmore"
# The poster gives no numbers for "accurately" and "machine precision".
ACCURATE_INFIDELITY = 0.01
ROUNDING = 1e-10


def _span_the_transition(runs: pd.DataFrame) -> bool:
    return {*np.sign((runs["coupling"] - CRITICAL_COUPLING).round(3))} == {-1, 0, 1}


SMALL_INVARIANT = Kind("nqs_small_lattice", "network == 'invariant'")
SMALL_DENSE = Kind("nqs_small_lattice", "network == 'dense'")
LARGE_INVARIANT = Kind("nqs_3x3", "network == 'invariant' and lattice == 3", _span_the_transition)
LARGE_DENSE = Kind("nqs_3x3", "network == 'dense' and lattice == 3", _span_the_transition)
MOSS = Kind("nqs_fig1_supervised", "training == 'top'")
STEPS = {
    "top": "the top configurations",
    "fixed_sample": "a fixed sample drawn by probability",
    "fresh_samples": "fresh samples at each step",
    "vmc": "minimising the energy",
}
TOWARDS_VMC = [Kind("nqs_explanation", f"training == '{training}'") for training in STEPS]


def _system(sweep: Sweep) -> tuple[object, ...]:
    return tuple(map(sweep.setting, ("lattice", "coupling", "network")))


def _by_the_posters_rule(test: Test) -> Test:
    """Plain gradient descent decides, where it was run. What SR does is told beside it."""

    def decide(sweeps: Sequence[Sweep], least: float) -> Evidence:
        plain = {_system(sweep) for sweep in sweeps if sweep.setting("optimizer") == "sgd"}
        deciding = [s for s in sweeps if s.setting("optimizer") == "sgd" or _system(s) not in plain]
        reconfigured = [sweep for sweep in sweeps if sweep.setting("optimizer") == "sr"]
        evidence = test(deciding, least)
        if not (plain and reconfigured):
            return evidence
        other = test(reconfigured, least)
        remark = f"Under SR it {VERBS[other.finding]} too."
        if other.finding != evidence.finding:
            remark = f"Under SR it {VERBS[other.finding]}."
        if other.finding == "fails":
            remark += f" The effect is then {other.effect:.3g}, for {other.curve}."
        return replace(evidence, remark=f"{evidence.remark} {remark}".strip())

    return decide


def _each(test: Callable[[Sweep, float], Evidence]) -> Test:
    return _by_the_posters_rule(lambda sweeps, least: every(test(s, least) for s in sweeps))


def _improves(sweep: Sweep, _: float) -> Evidence:
    errors = sweep.by_width("relative_error")
    if errors.shape[1] < 2:
        return Evidence("inconclusive", sweep.name, remark="It needs two widths.")
    measure = "energy error of the widest network over the narrowest"
    return below(sweep.name, measure, errors.iloc[:, -1] / errors.iloc[:, 0])


def _never_peaks(sweep: Sweep, least: float) -> Evidence:
    return peaks(sweep.name, sweep.by_width("relative_error"), least).negated()


def _obeys_gauss(sweep: Sweep, _: float) -> Evidence:
    worst = sweep.by_width("gauss_violation").max(axis=1)
    measure = f"worst violation of Gauss’s law over the widths, against {ROUNDING}"
    return below(sweep.name, measure, worst, ROUNDING)


def _is_accurate(sweep: Sweep, _: float) -> Evidence:
    measure = f"infidelity of the widest network, against {ACCURATE_INFIDELITY}"
    return below(sweep.name, measure, sweep.by_width("infidelity").iloc[:, -1], ACCURATE_INFIDELITY)


def _dense_is_worse(sweeps: Sequence[Sweep], _: float) -> Evidence:
    def compared(invariant: Sweep, dense: Sweep) -> Evidence:
        ratios = invariant.by_width("relative_error") / dense.by_width("relative_error")
        overall = ratios.prod(axis=1, min_count=1) ** (1 / ratios.count(axis=1))
        measure = "energy error of the invariant network over the dense one, across the widths"
        return below(dense.name, measure, overall)

    alike = ("lattice", "coupling", "optimizer", "steps", "samples", "depth")
    pairs = [
        compared(invariant, dense)
        for invariant in sweeps
        for dense in sweeps
        if (invariant.setting("network"), dense.setting("network")) == ("invariant", "dense")
        and all(invariant.setting(key) == dense.setting(key) for key in alike)
    ]
    return every(pairs) if pairs else Evidence("not_tested", remark="No two were trained alike.")


def _peaks_at_the_dimension(sweep: Sweep, least: float) -> Evidence:
    sizes = sweep.runs.groupby("width")["n_params"].first().to_dict()
    losses = sweep.by_width("test_loss").rename(columns=sizes)
    measure = "parameters at the peak over the Hilbert dimension"
    return peaks_near(sweep.name, measure, losses, 2 ** sweep.setting("sites"), least)


def _removes_the_peak(training: str) -> Test:
    """By the infidelity, as fresh samples leave no test set."""

    def test(sweeps: Sequence[Sweep], least: float) -> Evidence:
        others = [key for key in Supervised.model_fields if not key.startswith("train")]
        grids = {frozenset(s.runs[others].itertuples(index=False)) for s in sweeps}
        if len(sweeps) != len(STEPS) or len(grids) != 1:
            return Evidence("not_tested", remark="The curves must differ in `training` alone.")
        errors = {sweep.setting("training"): sweep.by_width("infidelity") for sweep in sweeps}
        found = {step: peaks(f"training {step}", errors[step], least) for step in STEPS}
        if found["top"].finding != "holds":
            return Evidence("inconclusive", remark=f"No peak is confirmed with {STEPS['top']}.")
        if errors[training].median().min() > errors["top"].median().max():
            return Evidence("inconclusive", remark=f"Too little is learnt with {STEPS[training]}.")
        words = {"holds": "a peak", "fails": "no peak", "inconclusive": "inconclusive"}
        chain = "; ".join(f"{STEPS[step]}, {words[e.finding]}" for step, e in found.items())
        evidence = found[training].negated()
        return replace(evidence, remark=f"{evidence.remark} Step by step: {chain}.".strip())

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
        _each(lambda sweep, least: _is_accurate(sweep, least).negated()),
    ),
    Claim(
        "supervised_peak",
        "Under supervised training, as by Moss et al., a quantum state shows double descent.",
        [MOSS],
        lambda sweeps, least: every(peaks(s.name, s.by_width("test_loss"), least) for s in sweeps),
    ),
    Claim(
        "supervised_peak_place",
        "That peak is roughly where the parameters equal the Hilbert dimension.",
        [MOSS],
        lambda sweeps, least: every(_peaks_at_the_dimension(s, least) for s in sweeps),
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
