"""What a task provides to train one run."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np

from redescent.store.records import Metrics, Status

# A network whose outputs vary less than this over its inputs is dead.
DEAD_SPREAD = 1e-4

Summary = dict[str, float | str]
Arrays = Mapping[str, np.typing.NDArray[Any]]
# Takes the steps from the first number up to the second, for one seed or for a group of them.
Advance = Callable[[int, int], None]


class Trainer(Protocol):
    """Its random numbers depend only on the seed and the step, so that resuming is exact."""

    n_params: int
    device_name: str
    steps: int
    # The largest number of times that the run is evaluated.
    evaluations: int
    # The size of the training set: by class, as one number, or empty if there is no such set.
    train_counts: list[int]

    def advance(self, start: int, stop: int) -> None:
        """Take the steps from `start` up to `stop`, and wait for the device to finish them."""

    def evaluate(self, step: int) -> Metrics:
        """One row of the curves. A value that is not finite means that the run has diverged."""

    def summarise(self, curves: list[Metrics]) -> tuple[Status, Summary]:
        """The status and the metrics of a run that has reached its last step."""

    def state(self) -> Arrays:
        """The arrays of a checkpoint. Their names and their order inside are a stored format."""

    def restore(self, state: Arrays) -> None: ...

    def weights(self) -> Arrays:
        """A matrix of the shape (inputs + 1, outputs) for each layer. Its last row is the bias."""


def final_row(curves: list[Metrics]) -> Metrics:
    """The metrics of the last evaluation."""
    return {name: value for name, value in curves[-1].items() if name not in ("step", "epoch")}
