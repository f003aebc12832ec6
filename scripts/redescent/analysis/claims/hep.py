"""The claims of Vigl and Heinrich's paper. Its early stopping chooses on the test set."""

from collections.abc import Iterator, Sequence

from redescent.analysis.claims.claim import Claim, Selection, all_peak
from redescent.analysis.claims.evidence import (
    Evidence,
    below,
    ends_lower,
    every,
    name_of,
    peaks,
    peaks_by_width,
    peaks_near,
    some,
)
from redescent.analysis.sweeps import INTERPOLATION_LIMIT, Sweep

DOCUMENT = "Vigl and Heinrich"
# The paper's two MLPs have 3 and 16 layers.
DEEP_FROM = 8
JETS = Selection("hep_fig1_jet_pt")
BALANCED = Selection("hep_fig2_class_prior", lambda settings: settings["balanced"])
UNBALANCED = Selection("hep_fig2_class_prior", lambda settings: not settings["balanced"])
# A user's own network has no depth, and is neither.
SHALLOW = Selection("hep_fig3_early_stopping", lambda s: 0 < (s["depth"] or 0) < DEEP_FROM)
DEEP = Selection("hep_fig3_early_stopping", lambda s: (s["depth"] or 0) >= DEEP_FROM)


def _interpolates(sweeps: Sequence[Sweep], _: float) -> Evidence:
    def test(sweep: Sweep) -> Evidence:
        lowest = sweep.widest.curve("train_loss", "epoch").floored.min(axis=1)
        measure = f"lowest training loss of the widest network, against {INTERPOLATION_LIMIT}"
        return below(name_of(sweep), measure, lowest, INTERPOLATION_LIMIT)

    return every(map(test, sweeps))


def _stopping_removes_the_peak(sweeps: Sequence[Sweep], minimum_effect: float) -> Evidence:
    stopped = some(peaks_by_width(sweeps, "best_test_loss", minimum_effect)).negated()
    at_the_end = every(peaks_by_width(sweeps, "test_loss", minimum_effect))
    if stopped.finding == "holds" and at_the_end.finding != "holds":
        return Evidence("inconclusive", remark="No peak is confirmed at the last epoch either.")
    return stopped


def _peaks_at_the_threshold(sweeps: Sequence[Sweep], minimum_effect: float) -> Evidence:
    def test(sweep: Sweep) -> Evidence:
        name, curve = name_of(sweep), sweep.curve("test_loss")
        if (threshold := sweep.interpolation_threshold()) is None:
            return Evidence("inconclusive", name, remark="The training set is never fitted.")
        measure = "width of the peak divided by the interpolation threshold"
        ratios = [width / threshold for width in curve.places]
        return peaks_near(name, measure, curve, ratios, minimum_effect)

    return every(map(test, sweeps))


def _peaks_by_epoch(sweeps: Sequence[Sweep], minimum_effect: float) -> Evidence:
    """Whether any width has a peak. The widths are those of the curve by width."""
    networks = (s.at("width", width) for s in sweeps for width in s.curve("test_loss").places)
    return some(peaks(name_of(n), n.curve("test_loss", "epoch"), minimum_effect) for n in networks)


def _gains_by_width(sweeps: Sequence[Sweep], y: str) -> Iterator[Evidence]:
    measure = "test loss of the widest network divided by that of the best classical one"
    for sweep in sweeps:
        yield ends_lower(name_of(sweep), measure, sweep.curve(y), sweep.interpolation_threshold())


def _gains_by_epoch(sweeps: Sequence[Sweep]) -> Iterator[Evidence]:
    measure = "last test loss of the widest network divided by its best before interpolation"
    for widest in (sweep.widest for sweep in sweeps):
        curve = widest.curve("test_loss", "epoch")
        yield ends_lower(name_of(widest), measure, curve, widest.interpolation_threshold("epoch"))


CLAIMS = (
    Claim(
        "jet_interpolation",
        "Jet pT: large transformers reach the interpolation threshold.",
        [JETS],
        _interpolates,
    ),
    Claim(
        "jet_model_wise",
        "Jet pT: the test loss shows model-wise double descent.",
        [JETS],
        all_peak("test_loss"),
    ),
    Claim(
        "jet_peak_place",
        "Jet pT: the test loss peaks at the interpolation threshold.",
        [JETS],
        _peaks_at_the_threshold,
    ),
    Claim(
        "jet_epoch_wise",
        "Jet pT: the test loss shows epoch-wise double descent.",
        [JETS],
        _peaks_by_epoch,
    ),
    Claim(
        "jet_no_gain",
        "Jet pT: neither second descent outperforms the classical regime.",
        [JETS],
        lambda s, _: some([*_gains_by_width(s, "test_loss"), *_gains_by_epoch(s)]).negated(),
    ),
    Claim(
        "prior_unbalanced",
        "Unbalanced classes show epoch-wise double descent.",
        [UNBALANCED],
        _peaks_by_epoch,
    ),
    Claim(
        "prior_balanced",
        "Balanced classes show no epoch-wise double descent.",
        [BALANCED],
        lambda sweeps, minimum_effect: _peaks_by_epoch(sweeps, minimum_effect).negated(),
    ),
    Claim(
        "mlp_model_wise",
        "Trained long enough, both MLPs show model-wise double descent.",
        [SHALLOW, DEEP],
        all_peak("test_loss"),
    ),
    Claim(
        "mlp_no_final_gain",
        "At the last epoch, neither MLP outperforms the classical regime.",
        [SHALLOW, DEEP],
        lambda sweeps, _: some(_gains_by_width(sweeps, "test_loss")).negated(),
    ),
    Claim(
        "mlp_stopping_removes_peak",
        "On the small data set, early stopping removes the peak.",
        [SHALLOW],
        _stopping_removes_the_peak,
    ),
    Claim(
        "mlp_stopping_keeps_peak",
        "On the large data set, a peak remains under early stopping.",
        [DEEP],
        all_peak("best_test_loss"),
    ),
    Claim(
        "mlp_stopping_gain",
        "Stopped early, overparameterised MLPs outperform the classical regime.",
        [SHALLOW, DEEP],
        lambda sweeps, _: every(_gains_by_width(sweeps, "best_test_loss")),
    ),
)
