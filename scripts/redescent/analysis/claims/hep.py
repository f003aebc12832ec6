"""The claims of Vigl and Heinrich's paper. Its early stopping chooses on the test set."""

from collections.abc import Iterator, Sequence

from redescent.analysis.claims.claim import Claim, Kind, Test
from redescent.analysis.claims.evidence import (
    Evidence,
    below,
    ends_lower,
    every,
    peaks,
    peaks_near,
    some,
)
from redescent.analysis.summary import INTERPOLATION_LIMIT, interpolation_threshold
from redescent.analysis.sweeps import Sweep

DOCUMENT = "Vigl and Heinrich"
JETS = Kind("hep_fig1_jet_pt")
BALANCED = Kind("hep_fig2_class_prior", "balanced")
UNBALANCED = Kind("hep_fig2_class_prior", "not balanced")
SHALLOW = Kind("hep_fig3_early_stopping", "depth < 8")
DEEP = Kind("hep_fig3_early_stopping", "depth >= 8")


def _interpolates(sweeps: Sequence[Sweep], _: float) -> Evidence:
    def widest(sweep: Sweep) -> Evidence:
        least = sweep.by_epoch(sweep.runs["width"].max(), "train_loss").min(axis=1)
        measure = f"least training loss of the widest network, against {INTERPOLATION_LIMIT}"
        return below(sweep.name, measure, least, INTERPOLATION_LIMIT)

    return every(map(widest, sweeps))


def _peaks_by_width(y: str) -> Test:
    return lambda sweeps, least: every(peaks(s.name, s.by_width(y), least) for s in sweeps)


def _stopping_removes_the_peak(sweeps: Sequence[Sweep], least: float) -> Evidence:
    stopped = some(peaks(s.name, s.by_width("best_test_loss"), least) for s in sweeps).negated()
    if (
        stopped.finding == "holds"
        and _peaks_by_width("test_loss")(sweeps, least).finding != "holds"
    ):
        return Evidence("inconclusive", remark="No peak is confirmed at the last epoch either.")
    return stopped


def _peaks_at_the_threshold(sweeps: Sequence[Sweep], least: float) -> Evidence:
    def test(sweep: Sweep) -> Evidence:
        if (threshold := interpolation_threshold(sweep.runs)) is None:
            return Evidence("inconclusive", sweep.name, remark="The training set is never fitted.")
        measure = "width of the peak over the interpolation threshold"
        return peaks_near(sweep.name, measure, sweep.by_width("test_loss"), threshold, least)

    return every(map(test, sweeps))


def _named(*parts: str) -> str:
    return ", ".join(filter(None, parts))


def _peaks_by_epoch(sweeps: Sequence[Sweep], least: float) -> Evidence:
    return some(
        peaks(_named(sweep.name, f"width {width}"), sweep.by_epoch(width, "test_loss"), least)
        for sweep in sweeps
        for width in sweep.runs["width"].unique()
    )


def _gains_by_width(sweeps: Sequence[Sweep], y: str) -> Iterator[Evidence]:
    measure = "test loss of the widest network over the best classical one"
    for sweep in sweeps:
        threshold = interpolation_threshold(sweep.runs)
        yield ends_lower(sweep.name, measure, sweep.by_width(y), threshold)


def _gains_by_epoch(sweeps: Sequence[Sweep]) -> Iterator[Evidence]:
    measure = "last test loss of the widest network over its best before interpolation"
    for sweep in sweeps:
        widest = sweep.runs["width"].max()
        fit = sweep.by_epoch(widest, "train_loss").median()
        threshold = min(fit.index[fit < INTERPOLATION_LIMIT], default=None)
        test_loss = sweep.by_epoch(widest, "test_loss")
        yield ends_lower(_named(sweep.name, "the epochs"), measure, test_loss, threshold)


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
        _peaks_by_width("test_loss"),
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
        lambda sweeps, least: _peaks_by_epoch(sweeps, least).negated(),
    ),
    Claim(
        "mlp_model_wise",
        "Trained long enough, both MLPs show model-wise double descent.",
        [SHALLOW, DEEP],
        _peaks_by_width("test_loss"),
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
        _peaks_by_width("best_test_loss"),
    ),
    Claim(
        "mlp_stopping_gain",
        "Stopped early, overparameterised MLPs outperform the classical regime.",
        [SHALLOW, DEEP],
        lambda sweeps, _: every(_gains_by_width(sweeps, "best_test_loss")),
    ),
)
