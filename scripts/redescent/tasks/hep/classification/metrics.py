"""The metrics of a classifier. `logits` is (classes, events), and `labels` is (events,)."""

import math

from torch import Tensor

LOG_TEMPERATURES = (math.log(1e-2), math.log(1e6))
TEMPERATURE_TOLERANCE = 1e-3


def cross_entropy(logits: Tensor, labels: Tensor) -> float:
    return -logits.log_softmax(0).gather(0, labels[None]).mean().item()


def error_rate(logits: Tensor, labels: Tensor) -> float:
    return (logits.max(0).indices != labels).double().mean().item()


def fit_temperature(logits: Tensor, labels: Tensor) -> float:
    """The divisor of the logits that gives the lowest loss. It removes overconfidence.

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
