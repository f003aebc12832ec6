"""Losses, the checks that a referee would ask for, and early stopping."""

import math

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from torch import Tensor

from redescent.data.samples import Jets
from redescent.runs import Metrics


def cross_entropy(logits: Tensor, labels: Tensor) -> float:
    return torch.nn.functional.cross_entropy(logits, labels).item()


def error_rate(logits: Tensor, labels: Tensor) -> float:
    return (logits.argmax(dim=1) != labels).double().mean().item()


def fit_temperature(logits: Tensor, labels: Tensor) -> float:
    """The divisor of the logits that gives the least loss, which takes out overconfidence."""
    best = minimize_scalar(
        lambda log_t: cross_entropy(logits / math.exp(log_t), labels),
        bounds=(math.log(1e-2), math.log(1e6)),
        options={"xatol": 1e-3},
    )
    return math.exp(best.x)


def baseline_loss(train: Jets, test: Jets) -> float:
    """The test loss of four parameters: a parabola in log Σ pT of the tracks, and their count."""

    def terms(jets: Jets) -> np.typing.NDArray[np.float64]:
        log_sum = np.log(jets.sum_pt.astype(np.float64))
        return np.column_stack([np.ones_like(log_sum), log_sum, log_sum**2, np.log(jets.n_tracks)])

    coefficients = np.linalg.lstsq(terms(train), train.target)[0]
    return float(np.mean((terms(test) @ coefficients - test.target) ** 2))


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
