"""The panels from which a task composes its row of a figure. figures/panels.py draws them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

Colour = Literal["blue", "vermilion", "green", "purple", "orange", "sky", "black"]


@dataclass(frozen=True)
class Line:
    """The median of a metric over the seeds. `style` and `marker` are Matplotlib's."""

    metric: str
    colour: Colour
    label: str = ""
    style: str = "-"
    marker: str = ""
    # A baseline is drawn thin, and without the range of its seeds.
    is_baseline: bool = False


@dataclass(frozen=True)
class Landmark:
    """A vertical line at a number of parameters, such as the dimension of a Hilbert space."""

    n_params: float
    label: str
    style: str = ":"


@dataclass(frozen=True)
class Published:
    """Values of a panel's first metric that others have published, by width."""

    values: Mapping[int, float]
    label: str


@dataclass(frozen=True)
class FinalPanel:
    """Metrics at the end of training, along the sweep. Failed runs are marked on the first line."""

    lines: Sequence[Line]
    # Of the vertical axis, in place of the label of the first line's metric.
    label: str | None = None
    # Whether the horizontal axis counts parameters, so that unlike networks can be compared.
    by_parameters: bool = False
    landmarks: Sequence[Landmark] = ()
    published: Published | None = None


@dataclass(frozen=True)
class TrainingPanel:
    """A metric over the course of training, for a few values of the swept setting."""

    metric: str


Panel = FinalPanel | TrainingPanel
