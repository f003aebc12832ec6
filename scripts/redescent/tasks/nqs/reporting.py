"""What the quantum tasks share in their tables and figures."""

import math
from collections.abc import Callable
from typing import Any

from redescent.tasks.base import ComputedData, Quantity, Requirement
from redescent.tasks.nqs.settings import CRITICAL_COUPLING
from redescent.tasks.panels import FinalPanel, Landmark, Line, Published

TRAININGS = {
    "top": "top configurations",
    "fixed_sample": "fixed sample",
    "fresh_samples": "fresh samples",
    "vmc": "VMC",
}
# A run has stalled if it went less than this share of the way from its start to the exact state.
LEAST_PROGRESS = 0.05
EXACT_STATE = ComputedData("simulated data (an exact ground state)")


def _coupling(value: float) -> str:
    is_critical = math.isclose(value, CRITICAL_COUPLING, rel_tol=1e-5)
    return f"$g = g_c = {value:.3f}$" if is_critical else f"$g = {value:g}$"


WORDING: dict[str, Callable[[Any], str]] = {
    "coupling": _coupling,
    "lattice": "{0}×{0}".format,
    "training": TRAININGS.__getitem__,
    "sites": "{} sites".format,
    "n_train": "training set of {:,.0f}".format,
    "steps_per_sample": "redrawn every {:,.0f} steps".format,
}


def state_metrics(
    exact_energy: Requirement | None = None, overlap: Requirement | None = None
) -> tuple[Quantity, ...]:
    """The metrics of a state, given what it takes to know the exact energy and the overlap."""
    return (
        Quantity("energy", "energy", logarithmic=False),
        Quantity("exact_energy", "exact energy", logarithmic=False, requires=exact_energy),
        Quantity("relative_error", "relative energy error", requires=exact_energy),
        Quantity("infidelity", "infidelity", requires=overlap),
    )


def fit_metrics(training_set: Requirement | None = None) -> tuple[Quantity, ...]:
    """The metrics of a fit to an exact state."""
    return (
        Quantity("train_loss", "training loss", requires=training_set),
        Quantity("test_loss", "test loss", requires=training_set),
        *state_metrics(),
    )


def fit_panel(metric: str, *landmarks: Landmark, published: Published | None = None) -> FinalPanel:
    """The test loss is drawn with the training loss, and any other metric alone."""
    if metric != "test_loss":
        lines = [Line(metric, "green", marker="o")]
        return FinalPanel(lines, landmarks=landmarks, published=published)
    lines = [
        Line("test_loss", "vermilion", "test", marker="o"),
        Line("train_loss", "blue", "training", marker="s"),
    ]
    return FinalPanel(lines, label="loss", landmarks=landmarks, published=published)
