"""Simple fits that a network has to beat."""

import numpy as np

from redescent.data.samples import Jets, Measurements
from redescent.tasks.hep.cost import MAX_SCORED_TRAIN


def jet_fit_loss(train: Jets, test: Jets) -> float:
    """The test loss of a parabola in log Σ pT of the tracks, plus the log of their number."""

    def terms(jets: Jets) -> np.typing.NDArray[np.float64]:
        log_sum = np.log(jets.sum_pt.astype(np.float64))
        return np.column_stack([np.ones_like(log_sum), log_sum, log_sum**2, np.log(jets.n_tracks)])

    coefficients = np.linalg.lstsq(terms(train), train.target)[0]
    return float(np.mean((terms(test) @ coefficients - test.target) ** 2))


def linear_fit_loss(train: Measurements, test: Measurements) -> float:
    """The test loss of a least-squares fit that is linear in the features."""

    def terms(features: np.typing.NDArray[np.float32]) -> np.typing.NDArray[np.float64]:
        return np.column_stack([np.ones(len(features)), features])

    fitted = slice(MAX_SCORED_TRAIN)
    # A feature that is the sum of others is so only to single precision, hence `rcond`.
    weights = np.linalg.lstsq(terms(train.features[fitted]), train.target[fitted], rcond=1e-6)[0]
    return float(np.mean((terms(test.features) @ weights - test.target) ** 2))
