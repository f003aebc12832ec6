"""The claims of Merber and Ashmore's poster about the gauge theory."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from redescent.analysis.claims.claim import Claim, Selection, Test, on_each
from redescent.analysis.claims.comparisons import below_at_each_place, lower, lower_at
from redescent.analysis.claims.evidence import VERBS, Evidence, every, name_of, some
from redescent.analysis.claims.peaks import has_no_peak
from redescent.analysis.curves import Curve, curve_of
from redescent.analysis.phrases import counted, number
from redescent.analysis.sweeps import Sweep
from redescent.tasks.base import Row
from redescent.tasks.nqs.settings import CRITICAL_COUPLING

# The poster gives no numbers for "accurately", "machine precision" and "no double descent".
ACCURATE_INFIDELITY = 0.01
ROUNDING = 1e-10
DENIED_HEIGHT = 2
ON_THE_MARGIN = (
    f"It is judged against a peak of height {DENIED_HEIGHT}, which is below that of Moss "
    "et al.’s peak. This margin was chosen after the seeds 0 to 9 were seen."
)
OPTIMIZERS = {"sgd": "plain gradient descent", "sr": "SR", "adam": "Adam"}


def _span_the_transition(sweeps: Sequence[Sweep]) -> bool:
    offsets = (round(sweep.settings["coupling"] - CRITICAL_COUPLING, 3) for sweep in sweeps)
    return {*map(np.sign, offsets)} == {-1, 0, 1}


def having(**wanted: object) -> Callable[[Row], bool]:
    return lambda run: all(run[key] == value for key, value in wanted.items())


SMALL, LARGE = ("nqs_small_lattice",), ("nqs_3x3",)
SMALL_INVARIANT = Selection(SMALL, having(network="invariant"))
SMALL_DENSE = Selection(SMALL, having(network="dense"))
LARGE_INVARIANT = Selection(LARGE, having(network="invariant", lattice=3), _span_the_transition)
LARGE_DENSE = Selection(LARGE, having(network="dense", lattice=3), _span_the_transition)


def _by_the_posters_rule(sweeps: Sequence[Sweep], test: Callable[[Sweep], Evidence]) -> Evidence:
    """Plain gradient descent decides for a system, unless it was not run there or has stalled."""
    systems, trained_by = defaultdict(list), defaultdict(list)
    for sweep in sweeps:
        systems[tuple(map(sweep.settings.get, ("lattice", "coupling", "network")))].append(sweep)
        trained_by[sweep.settings["optimizer"]].append(sweep)
    deciding, replaced = [], []
    for alike in systems.values():
        plain = [sweep for sweep in alike if sweep.settings["optimizer"] == "sgd"]
        others = [sweep for sweep in alike if sweep.settings["optimizer"] != "sgd"]
        stalled = [sweep for sweep in plain if others and sweep.curve("energy").has_stalled]
        deciding += [s for s in plain if all(s is not other for other in stalled)] or others
        replaced += stalled
    evidence = every(map(test, deciding))
    if replaced:
        curves = counted(len(replaced), "curve")
        evidence = evidence.noting(
            f"Plain gradient descent stalled on {curves}, so the other optimisers decide there."
        )
    for optimizer, own in trained_by.items():
        if optimizer != "sgd" and "sgd" in trained_by:
            other = every(map(test, own))
            remark = f"With {OPTIMIZERS[optimizer]} alone, the claim {VERBS[other.finding]}"
            if other.finding == "fails":
                remark += f", with an effect of {number(other.effect)} for {other.curve}"
            evidence = evidence.noting(f"{remark}.")
    return evidence


def _each(test: Callable[[Sweep], Evidence]) -> Test:
    return lambda sweeps, _: _by_the_posters_rule(sweeps, test)


def _improves(sweep: Sweep) -> Evidence:
    """The widest network must beat the narrowest, and no width between them may beat it."""
    curve = sweep.curve("relative_error")
    measure = "energy error of the widest network divided by that of a narrower one"
    overall, *steps = (
        lower_at(name_of(sweep), measure, curve, curve.places[-1], width) for width in curve.places
    )
    reversal = every([overall, *steps]).as_one()
    if reversal.finding != "fails":
        return overall
    if overall.finding == "holds":
        fall = number(1 / overall.effect)
        return reversal.noting(
            f"From the narrowest to the widest, the error still falls {fall}-fold."
        )
    return reversal


def _never_peaks(sweep: Sweep) -> Evidence:
    return has_no_peak(name_of(sweep), sweep.curve("relative_error"), DENIED_HEIGHT - 1)


def _obeys_gauss(sweep: Sweep) -> Evidence:
    curve, measure = sweep.curve("gauss_violation"), "violation of Gauss’s law"
    return every(below_at_each_place(name_of(sweep), measure, curve, ROUNDING)).as_one()


def _is_accurate(sweep: Sweep) -> Evidence:
    """Whether any width is."""
    curve = sweep.curve("infidelity")
    widths = list(below_at_each_place(name_of(sweep), "infidelity", curve, ACCURATE_INFIDELITY))
    # Among widths that are equally certain, the most accurate is the one to show.
    return some(sorted(widths, key=lambda width: np.nan_to_num(width.effect))).as_one()


def _errors_after(sweep: Sweep, y: str, steps: int) -> Curve:
    """By width, at each run's last evaluation within so many steps. The rate is constant."""
    rows = sweep.evaluations[sweep.evaluations["step"] <= steps].sort_values("step")
    return curve_of(rows.drop_duplicates("run", keep="last"), "width", y)


def _is_worse(dense: Sweep, invariant: Sweep, y: str) -> Evidence:
    steps = min(invariant.settings["steps"], dense.settings["steps"])
    these, those = (
        _errors_after(sweep, y, steps).floored.dropna(axis=1, how="all")
        for sweep in (invariant, dense)
    )
    measure = (
        f"{dense.task.quantity(y).label} of the invariant network divided by that of the dense "
        f"one, over all widths after {steps} steps"
    )
    return lower(name_of(dense), measure, *these.align(those, join="inner", axis=1))


def _dense_is_worse(sweeps: Sequence[Sweep], _: float) -> Evidence:
    def method(sweep: Sweep) -> tuple[object, ...]:
        keys = "lattice", "coupling", "optimizer", "samples", "depth"
        return tuple(map(sweep.settings.get, keys))

    def compared(dense: Sweep, invariant: Sweep) -> Evidence:
        is_measured = all(s.task.measured(s.settings, ["infidelity"]) for s in (dense, invariant))
        if (
            invariant.is_cut_short
            or dense.is_cut_short
            or not dense.task.measured(dense.settings, ["relative_error"])
        ):
            return Evidence("inconclusive", name_of(dense))
        energy = _is_worse(dense, invariant, "relative_error")
        if energy.finding == "fails" and is_measured:
            state = _is_worse(dense, invariant, "infidelity")
            if state.finding == "holds":
                ratio = number(1 / state.effect)
                return energy.noting(
                    f"But the dense network’s infidelity is {ratio} times as high there."
                )
        return energy

    partners = defaultdict(list)
    for sweep in sweeps:
        if sweep.settings["network"] == "invariant":
            partners[method(sweep)].append(sweep)
    paired = [s for s in sweeps if s.settings["network"] == "dense" and method(s) in partners]
    if not paired:
        return Evidence("not_tested", remark="The two networks were not trained in the same way.")
    return _by_the_posters_rule(
        paired, lambda dense: every(compared(dense, p) for p in partners[method(dense)]).as_one()
    )


def _dense_is_inaccurate(claim_id: str, optimizer: str) -> Claim:
    return Claim(
        claim_id,
        f"Trained by {OPTIMIZERS[optimizer]}, the dense network cannot model the ground state "
        "accurately.",
        [Selection((*SMALL, *LARGE), having(network="dense", optimizer=optimizer))],
        on_each(lambda sweep, _: _is_accurate(sweep).negated()),
        caveat="The poster gives only a schematic rule for training, so each optimiser has a row.",
    )


def _no_double_descent(claim_id: str, statement: str, needs: Selection) -> Claim:
    return Claim(claim_id, statement, [needs], _each(_never_peaks), caveat=ON_THE_MARGIN)


CLAIMS = (
    Claim(
        "small_energy_falls",
        "Small lattice: larger networks reach a lower energy.",
        [SMALL_INVARIANT, SMALL_DENSE],
        _each(_improves),
    ),
    _no_double_descent(
        "small_invariant_no_peak",
        "Small lattice: the invariant network shows no double descent.",
        SMALL_INVARIANT,
    ),
    _no_double_descent(
        "small_dense_no_peak",
        "Small lattice: the dense network shows no double descent.",
        SMALL_DENSE,
    ),
    Claim(
        "small_dense_worse",
        "Small lattice: the dense network’s energy is worse overall.",
        [SMALL_INVARIANT, SMALL_DENSE],
        _dense_is_worse,
    ),
    Claim(
        "gauge_symmetry",
        "In all cases, the invariant network preserves gauge symmetry to machine precision.",
        [SMALL_INVARIANT, LARGE_INVARIANT],
        _each(_obeys_gauss),
        depends_on_size=False,
        caveat="The poster says “in all cases” before it turns to the dense network.",
    ),
    Claim(
        "dense_gauge_symmetry",
        "The dense network, too, preserves gauge symmetry to machine precision.",
        [SMALL_DENSE, LARGE_DENSE],
        _each(_obeys_gauss),
        depends_on_size=False,
        caveat="The poster may not mean this: it says only that the results are “similar”.",
    ),
    Claim(
        "3x3_invariant_energy_falls",
        "3×3, across the transition: larger invariant networks reach a lower energy.",
        [LARGE_INVARIANT],
        _each(_improves),
    ),
    Claim(
        "3x3_dense_energy_falls",
        "3×3, across the transition: larger dense networks reach a lower energy.",
        [LARGE_DENSE],
        _each(_improves),
    ),
    _no_double_descent(
        "3x3_invariant_no_peak",
        "3×3, across the transition: the invariant network shows no double descent.",
        LARGE_INVARIANT,
    ),
    _no_double_descent(
        "3x3_dense_no_peak",
        "3×3, across the transition: the dense network shows no double descent.",
        LARGE_DENSE,
    ),
    Claim(
        "3x3_dense_worse",
        "3×3, across the transition: the dense network’s energy is worse overall.",
        [LARGE_INVARIANT, LARGE_DENSE],
        _dense_is_worse,
    ),
    Claim(
        "invariant_accurate",
        "The invariant network models the ground state well.",
        [SMALL_INVARIANT, LARGE_INVARIANT],
        _each(_is_accurate),
    ),
    _dense_is_inaccurate("dense_inaccurate", "sgd"),
    _dense_is_inaccurate("dense_inaccurate_sr", "sr"),
    _dense_is_inaccurate("dense_inaccurate_adam", "adam"),
)
