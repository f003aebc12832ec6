"""Simple fits that a network has to beat."""

import numpy as np
from numpy.typing import NDArray

from redescent.data.samples import Jets, Split
from redescent.tasks.hep.cost import MAX_SCORED_TRAIN


def _terms(split: Split, rows: slice) -> NDArray[np.float64]:
    """The features; or for jets a parabola in log Σ pT of the tracks, and their log number."""
    if not isinstance(jets := split.inputs, Jets):
        return np.column_stack([np.ones(len(jets[rows])), jets[rows]])
    assert jets.sum_pt is not None
    log_sum, log_number = np.log(jets.sum_pt[rows], dtype=float), np.log(jets.n_tracks[rows])
    return np.column_stack([np.ones_like(log_sum), log_sum, log_sum**2, log_number])


def baseline_loss(train: Split, test: Split) -> float:
    """The test loss of a least-squares fit."""
    on_jets = isinstance(train.inputs, Jets)
    fitted = slice(None if on_jets else MAX_SCORED_TRAIN)
    terms, target = _terms(train, fitted), train.answers[fitted]
    root = np.ones(len(terms)) if train.weights is None else np.sqrt(train.weights[fitted])
    # A feature that is the sum of others is so only to single precision.
    rcond = None if on_jets else 1e-6
    coefficients = np.linalg.lstsq(terms * root[:, None], target * root, rcond)[0]
    residuals = _terms(test, slice(None)) @ coefficients - test.answers
    return max(0, float(np.average(residuals**2, weights=test.weights)))
