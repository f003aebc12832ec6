"""Settings with the defaults that planning gives them, and samples made of arrays."""

from types import SimpleNamespace

from redescent.data.samples import Sample, Split
from redescent.tasks.hep.classification.task import Classification
from redescent.tasks.hep.regression.task import Regression
from redescent.tasks.hep.settings import complete


def classification(kind="events", **given):
    return Classification(**complete(given, SimpleNamespace(kind=kind)))


def regression(kind="jets", **given):
    return Regression(**complete(given, SimpleNamespace(kind=kind)))


def sample_of(inputs, answers, weights=None):
    """The same rows in all three sets."""
    labels = [""] * (1 + answers.max()) if answers.dtype.kind == "i" else ()
    return Sample([Split(inputs, answers, weights)] * 3, labels)
