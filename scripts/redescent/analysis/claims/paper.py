"""The claims of Vigl and Heinrich's paper. Its early stopping chooses on the test set."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from redescent.analysis.claims.claim import Claim, Selection, Test, all_peak, on_each
from redescent.analysis.claims.comparisons import below, ends_lower, lower_at
from redescent.analysis.claims.evidence import Evidence, every, name_of, some
from redescent.analysis.claims.peaks import has_no_peak, peaks, peaks_near
from redescent.analysis.descent import Judgement
from redescent.analysis.sweeps import INTERPOLATION_LIMIT, Sweep

# The paper's two MLPs have 3 and 16 layers.
DEEP_FROM = 8
# The optimiser has jumped if the training loss grows by this factor between two evaluations.
JUMP = 10
NEVER_FITTED = "The training set is never fitted."

PRIORS, MLPS = "hep_fig2_class_prior", "hep_fig3_early_stopping"
JETS = Selection(("hep_fig1_jet_pt",))
BALANCED = Selection((PRIORS,), lambda run: run["balanced"])
UNBALANCED = Selection((PRIORS,), lambda run: not run["balanced"])
# A user's own network has no depth, and is neither.
SHALLOW = Selection((MLPS,), lambda run: 0 < run["depth"] < DEEP_FROM)
DEEP = Selection((MLPS,), lambda run: run["depth"] >= DEEP_FROM)
FOUR_CLASSES = Selection((PRIORS, MLPS), lambda run: run["balanced"] and run["n_classes"] == 4)
MORE_CLASSES = Selection((MLPS,), lambda run: run["balanced"] and run["n_classes"] > 4)


def _interpolates(sweep: Sweep, _: float) -> Evidence:
    lowest = sweep.widest.curve("train_loss", "epoch").floored.min(axis=1)
    measure = "lowest training loss of the widest network"
    return below(name_of(sweep), measure, lowest, INTERPOLATION_LIMIT)


def _stopping_removes_the_peak(sweep: Sweep, minimum_effect: float) -> Evidence:
    stopped = has_no_peak(name_of(sweep), sweep.curve("best_test_loss"), minimum_effect)
    at_the_end = Judgement(sweep.curve("test_loss"), minimum_effect)
    if stopped.finding == "holds" and at_the_end.verdict != "peak":
        return stopped.undecided("But no peak is confirmed at the last epoch either.")
    return stopped


def _stopping_improves_steadily(sweep: Sweep, minimum_effect: float) -> Evidence:
    name, curve = name_of(sweep), sweep.curve("best_test_loss")
    if (threshold := sweep.interpolation_threshold()) is None:
        return Evidence("inconclusive", name, remark=NEVER_FITTED)
    measure = "early-stopped loss of the widest network divided by that at the threshold"
    improves = lower_at(name, measure, curve, curve.places[-1], threshold)
    steadily = replace(has_no_peak(name, curve, minimum_effect), excluded_height=None)
    return improves if steadily.finding == "holds" else every([improves, steadily]).as_one()


def _peaks_at_the_threshold(y: str) -> Test:
    def test(sweep: Sweep, minimum_effect: float) -> Evidence:
        name, curve = name_of(sweep), sweep.curve(y)
        if (threshold := sweep.interpolation_threshold()) is None:
            return Evidence("inconclusive", name, remark=NEVER_FITTED)
        measure = "width of the peak divided by the interpolation threshold"
        ratios = [width / threshold for width in curve.places]
        return peaks_near(name, measure, curve, ratios, minimum_effect)

    return on_each(test)


def _networks(sweeps: Sequence[Sweep]) -> Iterator[Sweep]:
    """The runs of each width that the curve by width has."""
    return (s.at("width", width) for s in sweeps for width in s.curve("test_loss").places)


def _falls_in_a_jump(network: Sweep, minimum_effect: float) -> bool:
    """Whether most of a peak's fall comes at evaluations where the training loss jumps up."""
    judged = Judgement(network.curve("test_loss", "epoch"), minimum_effect)
    if judged.verdict != "peak" or not judged.candidate:
        return False
    _, peak, after = judged.candidate.indices
    test, training = (
        np.diff(np.log(network.curve(y, "epoch").floored.to_numpy()[:, peak : after + 1]))
        for y in ("test_loss", "train_loss")
    )
    return bool(np.nansum(test[training > np.log(JUMP)]) < np.nansum(test) / 2)


def _by_epoch(network: Sweep, evidence: Evidence, minimum_effect: float) -> Evidence:
    if _falls_in_a_jump(network, minimum_effect):
        return evidence.undecided(
            "But it falls just where the training loss jumps up, which is an accident of the "
            "optimiser and no gradual second descent."
        )
    return evidence


def _descends_twice(network: Sweep, minimum_effect: float) -> Evidence:
    evidence = peaks(name_of(network), network.curve("test_loss", "epoch"), minimum_effect)
    return _by_epoch(network, evidence, minimum_effect)


def _descends_once(network: Sweep, minimum_effect: float) -> Evidence:
    evidence = has_no_peak(name_of(network), network.curve("test_loss", "epoch"), minimum_effect)
    return _by_epoch(network, evidence, minimum_effect)


def _descends_after_memorising(network: Sweep, minimum_effect: float) -> Evidence:
    peaked = _descends_twice(network, minimum_effect)
    if peaked.finding != "holds":
        return peaked
    name, curve = name_of(network), network.curve("test_loss", "epoch")
    if (threshold := network.interpolation_threshold("epoch")) is None:
        return Evidence("fails", name, remark=f"There is a second descent. {NEVER_FITTED}")
    measure = "last test loss divided by that when the training set is first fitted"
    falls = lower_at(name, measure, curve, curve.places[-1], threshold)
    return replace(falls, strength=min(falls.strength, peaked.strength))


def _gains_by_width(sweeps: Sequence[Sweep], y: str) -> Iterator[Evidence]:
    measure = "test loss of the widest network divided by that of a classical one"
    for sweep in sweeps:
        yield ends_lower(name_of(sweep), measure, sweep.curve(y), sweep.interpolation_threshold())


def _gains_by_epoch(sweeps: Sequence[Sweep]) -> Iterator[Evidence]:
    measure = "last test loss of the widest network divided by one before interpolation"
    for widest in (sweep.widest for sweep in sweeps):
        curve = widest.curve("test_loss", "epoch")
        yield ends_lower(name_of(widest), measure, curve, widest.interpolation_threshold("epoch"))


# Each is about ATLAS's data at some size, so no miniature can refute any of them.
CLAIMS = (
    Claim(
        "jet_interpolation",
        "Jet pT: large transformers reach the interpolation threshold.",
        [JETS],
        on_each(_interpolates),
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
        _peaks_at_the_threshold("test_loss"),
    ),
    Claim(
        "jet_epoch_wise",
        "Jet pT: the test loss shows epoch-wise double descent.",
        [JETS],
        lambda sweeps, effect: some(_descends_twice(n, effect) for n in _networks(sweeps)),
    ),
    Claim(
        "jet_epoch_after_memorising",
        "Jet pT: the second descent by epoch comes after the training set is memorised.",
        [JETS],
        lambda s, effect: some(_descends_after_memorising(n, effect) for n in _networks(s)),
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
        lambda sweeps, effect: some(_descends_twice(n, effect) for n in _networks(sweeps)),
        caveat="In the paper, and in the suites demo and paper, the unbalanced set also has "
        "several times the events and steps. There the prior cannot be shown to be the cause.",
    ),
    Claim(
        "prior_balanced",
        "Balanced classes show no epoch-wise double descent.",
        [BALANCED],
        lambda sweeps, effect: every(_descends_once(n, effect) for n in _networks(sweeps)),
    ),
    Claim(
        "mlp_model_wise",
        "Trained long enough, both MLPs show model-wise double descent.",
        [SHALLOW, DEEP],
        all_peak("test_loss"),
    ),
    Claim(
        "mlp_four_classes",
        "There is model-wise double descent with four balanced classes.",
        [FOUR_CLASSES],
        all_peak("test_loss"),
    ),
    Claim(
        "mlp_more_classes",
        "There is model-wise double descent with more balanced classes, 15 in the paper.",
        [MORE_CLASSES],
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
        on_each(_stopping_removes_the_peak),
    ),
    Claim(
        "mlp_stopping_improves",
        "On the small data set, the early-stopped loss improves steadily with width.",
        [SHALLOW],
        on_each(_stopping_improves_steadily),
    ),
    Claim(
        "mlp_stopping_keeps_peak",
        "On the large data set, a peak remains under early stopping.",
        [DEEP],
        all_peak("best_test_loss"),
    ),
    Claim(
        "mlp_stopping_peak_place",
        "That early-stopped peak is at the interpolation threshold.",
        [DEEP],
        _peaks_at_the_threshold("best_test_loss"),
    ),
    Claim(
        "mlp_stopping_gain",
        "Stopped early, overparameterised MLPs outperform the classical regime.",
        [SHALLOW, DEEP],
        lambda sweeps, _: every(_gains_by_width(sweeps, "best_test_loss")),
    ),
)
