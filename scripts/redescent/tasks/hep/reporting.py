"""What classification and regression share in their tables, verdicts and figures."""

import math
from collections.abc import Callable, Iterator, Sequence
from statistics import median
from typing import Any

from redescent.tasks.base import WIDTH, Quantity, Requirement, Row
from redescent.tasks.panels import Line

_HAS_WEIGHTS = Requirement(lambda run: (run.get("n_test_effective") or 0) > 0, "a `weight`")
EPOCH = Quantity("epoch", "epoch")
AXES = (
    WIDTH,
    Quantity("n_train", "training set size"),
    Quantity("label_noise", "label noise", logarithmic=False),
)
LOSSES = (
    Quantity("train_loss", "training loss"),
    Quantity("validation_loss", "validation loss"),
    Quantity("test_loss", "test loss"),
    Quantity("early_stopped_test_loss", "early-stopped test loss"),
    Quantity("early_stopped_epoch", "epoch of the lowest validation loss"),
    Quantity("best_test_loss", "lowest test loss"),
    Quantity("best_epoch", "epoch of the lowest test loss"),
)
# Both are empty where rows have no weights.
EFFECTIVE_NUMBERS = tuple(
    Quantity(f"n_{split}_effective", f"effective size of the {name} set", requires=_HAS_WEIGHTS)
    for split, name in (("train", "training"), ("test", "test"))
)
LAST_EPOCH = Line("test_loss", "vermilion", "last epoch", marker="o")
STOPPED_ON_VALIDATION = Line("early_stopped_test_loss", "blue", "stopped early on validation data")
STOPPED_ON_TEST = Line("best_test_loss", "green", "stopped early on test data", style="--")

WORDING: dict[str, Callable[[Any], str]] = {"n_train": "training set {:,.0f}".format}
ADVICE_TO_INTERPOLATE = "raise `epochs` or `width`, or lower `n_train`"
STOP_EARLY = {"early_stopped_test_loss": "stop training early, at the lowest validation loss"}
# Hard tasks leave little to gain, so even a small gain in the training loss counts as learning.
LEAST_GAIN = 0.01


def has_stalled(run: Row, first: Row, loss_of_guessing: float) -> bool:
    """Whether the training loss ends hardly below where it began, or below that of guessing."""
    start = min(first.get("train_loss", math.inf), loss_of_guessing)
    return bool(run["train_loss"] > (1 - LEAST_GAIN) * start)


def implied_settings(settings: Row) -> Row:
    model = "transformer" if "heads" in settings else "mlp"
    return {"label_noise": 0.0, "weight_decay": 0.0, "model": model}


def name_of_rows(run: Row) -> str:
    """What the run's rows are called."""
    return "jets" if run["model"] == "transformer" or run["inputs"] == "tracks" else "events"


def footnote(run: Row) -> str | None:
    weighted = f"The {name_of_rows(run)} are weighted." if _HAS_WEIGHTS.is_met(run) else None
    return " ".join(filter(None, [_shortfall(run), weighted])) or None


def remarks(runs: Sequence[Row]) -> Iterator[str]:
    for n_train, n_test in dict.fromkeys((run["n_train_used"], run["n_test"]) for run in runs):
        alike = [r for r in runs if (r["n_train_used"], r["n_test"]) == (n_train, n_test)]
        if weighted := [*filter(_HAS_WEIGHTS.is_met, alike)]:
            train, test = (median(run[q.name] for run in weighted) for q in EFFECTIVE_NUMBERS)
            yield (
                f"The {name_of_rows(runs[0])} are weighted: their effective number is "
                f"{train:,.0f} of {n_train:,} in training, and {test:,.0f} of {n_test:,} in the "
                "test set."
            )


def _shortfall(run: Row) -> str | None:
    """Says so if a ceiling on `n_train` was not reached."""
    if run["n_train_used"] >= run["n_train"]:
        return None
    had = f"The data hold {run['n_train_used']:,} of the {run['n_train']:,} asked for training"
    rarest = f", {run['n_train_rarest']:,} in the rarest class" if "n_train_rarest" in run else ""
    return f"{had}{rarest}."
