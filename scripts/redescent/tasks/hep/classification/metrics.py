"""The metrics of a classifier. `logits` is (classes, events), and `labels` is (events,).

`weights` is (events,) too. Some may be negative, which could take a metric out of its range.
"""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from redescent.data.weights import effective_number
from redescent.tasks.hep.learner import mean_loss

LOG_TEMPERATURES = (math.log(1e-2), math.log(1e6))
TEMPERATURE_TOLERANCE = 1e-3

Doubles = NDArray[np.float64]


def cross_entropy(logits: Tensor, labels: Tensor, weights: Tensor | None = None) -> float:
    return mean_loss(-logits.log_softmax(0).gather(0, labels[None])[0], weights)


def error_rate(logits: Tensor, labels: Tensor, weights: Tensor | None = None) -> float:
    return min(mean_loss((logits.max(0).indices != labels).double(), weights), 1)


def log_odds(logits: Tensor) -> Tensor:
    """Of each class against all others. The probabilities of a confident network would tie at 1."""
    top, best = logits.max(0, keepdim=True)
    log_p = logits.log_softmax(0)
    rest = logits.scatter(0, best, -math.inf).logsumexp(0, keepdim=True)
    return (log_p - torch.log1p(-log_p.exp())).scatter_(0, best, top - rest)


def auc_and_rejection(
    score: Doubles, is_signal: NDArray[np.bool_], weights: Doubles, efficiency: float
) -> tuple[float, float]:
    """From the ROC curve. The rejection is at most the effective number of background events."""
    order = np.argsort(-score)
    signal = (weights * is_signal)[order]
    background = weights[order] - signal
    # No threshold can fall between equal scores.
    ends = np.flatnonzero(np.diff(score[order], append=np.inf))
    passing, faking = (np.append(0, np.cumsum(w)[ends] / w.sum()) for w in (signal, background))
    auc = np.diff(faking) @ (passing[1:] + passing[:-1]) / 2
    after = 1 + np.argmax(passing[1:] >= efficiency)
    fake_rate = np.interp(efficiency, passing[after - 1 : after + 1], faking[after - 1 : after + 1])
    least = 1 / effective_number(background)
    return float(np.clip(auc, 0, 1)), float(1 / np.clip(fake_rate, least, 1))


def fit_temperature(logits: Tensor, labels: Tensor, weights: Tensor | None = None) -> float:
    """The divisor of the logits that gives the lowest loss. It removes overconfidence.

    The loss is convex in 1 / T, so its slope has one root. Newton's method finds it, and where
    that would leave the interval known to hold the root, the interval is halved.
    """
    margins = logits - logits.gather(0, labels[None])
    (low, high), log_t = LOG_TEMPERATURES, 0.0
    while True:
        weighted = (margins * math.exp(-log_t)).softmax(0).mul_(margins)
        mean = weighted.sum(0)
        terms = torch.stack([mean, (weighted * margins).sum(0) - mean * mean])
        slope, curvature = (terms if weights is None else terms * weights).sum(1).tolist()
        low, high = (log_t, high) if slope > 0 else (low, log_t)
        step = slope * math.exp(log_t) / curvature if curvature > 0 else math.inf
        if not (abs(step) < 1 and low <= log_t + step <= high):
            step = (low + high) / 2 - log_t
        log_t += step
        if abs(step) < TEMPERATURE_TOLERANCE:
            return math.exp(log_t)
