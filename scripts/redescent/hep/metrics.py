"""Losses, the checks that a referee would ask for, and early stopping."""

import math

import numpy as np
from torch import Tensor

from redescent.cost import MAX_SCORED_TRAIN
from redescent.data.samples import Jets, Measurements
from redescent.runs import Metrics

LOG_TEMPERATURES = (math.log(1e-2), math.log(1e6))
TEMPERATURE_TOLERANCE = 1e-3


def cross_entropy(logits: Tensor, labels: Tensor) -> float:
    """Here and below, logits have a row per class."""
    return -logits.log_softmax(0).gather(0, labels[None]).mean().item()


def error_rate(logits: Tensor, labels: Tensor) -> float:
    return (logits.max(0).indices != labels).double().mean().item()


def fit_temperature(logits: Tensor, labels: Tensor) -> float:
    """The divisor of the logits that gives the least loss, which takes out overconfidence.

    The loss is convex in 1 / T, so its slope has one root. Newton's method finds it, and where
    that would leave the interval known to hold the root, the interval is halved.
    """
    margins = logits - logits.gather(0, labels[None])
    (low, high), log_t = LOG_TEMPERATURES, 0.0
    while True:
        weighted = (margins * math.exp(-log_t)).softmax(0).mul_(margins)
        mean = weighted.sum(0)
        slope = mean.sum().item()
        curvature = ((weighted * margins).sum() - mean @ mean).item()
        low, high = (log_t, high) if slope > 0 else (low, log_t)
        step = slope * math.exp(log_t) / curvature if curvature > 0 else math.inf
        if not (abs(step) < 1 and low <= log_t + step <= high):
            step = (low + high) / 2 - log_t
        log_t += step
        if abs(step) < TEMPERATURE_TOLERANCE:
            return math.exp(log_t)


def baseline_loss(train: Jets, test: Jets) -> float:
    """The test loss of four parameters: a parabola in log Σ pT of the tracks, and their count."""

    def terms(jets: Jets) -> np.typing.NDArray[np.float64]:
        log_sum = np.log(jets.sum_pt.astype(np.float64))
        return np.column_stack([np.ones_like(log_sum), log_sum, log_sum**2, np.log(jets.n_tracks)])

    coefficients = np.linalg.lstsq(terms(train), train.target)[0]
    return float(np.mean((terms(test) @ coefficients - test.target) ** 2))


def linear_loss(train: Measurements, test: Measurements) -> float:
    """The test loss of a least-squares fit that is linear in the features."""

    def terms(features: np.typing.NDArray[np.float32]) -> np.typing.NDArray[np.float64]:
        return np.column_stack([np.ones(len(features)), features])

    fitted = slice(MAX_SCORED_TRAIN)
    # Features that are sums of others are so only to single precision.
    weights = np.linalg.lstsq(terms(train.features[fitted]), train.target[fitted], rcond=1e-6)[0]
    return float(np.mean((terms(test.features) @ weights - test.target) ** 2))


def early_stopping(curves: list[Metrics]) -> Metrics:
    """By the validation loss, and by the test loss itself, which is the paper's rule."""
    stopped = min(curves, key=lambda row: row["validation_loss"])
    best = min(curves, key=lambda row: row["test_loss"])
    return {
        "early_stopped_test_loss": stopped["test_loss"],
        "early_stopped_epoch": stopped["epoch"],
        "best_test_loss": best["test_loss"],
        "best_epoch": best["epoch"],
    }
