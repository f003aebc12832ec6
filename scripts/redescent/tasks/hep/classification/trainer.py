"""Trains a classifier of events."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from redescent.data.samples import Events, draw_events
from redescent.data.shards import Rows
from redescent.machine import Processor
from redescent.store.records import Metrics
from redescent.tasks.hep.classification import metrics
from redescent.tasks.hep.classification.task import Classification
from redescent.tasks.hep.inputs import EventInputs
from redescent.tasks.hep.learner import (
    SPLITS,
    TEST,
    TRAIN,
    VALIDATION,
    Learner,
    event_network,
    torch_device,
)
from redescent.tasks.trainer import Trainer


class Classes:
    """The objective: the class of each event."""

    def __init__(self, labels: Sequence[Rows], n_classes: int, device: torch.device) -> None:
        self.train_counts: list[int] = np.bincount(labels[TRAIN], minlength=n_classes).tolist()
        self.baselines = {"guessing_error": 1 - max(self.train_counts) / len(labels[TRAIN])}
        self.labels = [torch.from_numpy(part).to(device) for part in labels]
        self.one_hot = torch.eye(n_classes, device=device)

    def answers(self, rows: Tensor) -> Tensor:
        return self.one_hot.index_select(0, self.labels[TRAIN].index_select(0, rows))

    def score(self, outputs: list[Tensor]) -> Metrics:
        row = {}
        for name, logits, labels in zip(SPLITS, outputs, self.labels, strict=True):
            row[f"{name}_loss"] = metrics.cross_entropy(logits, labels[: logits.shape[1]])
            row[f"{name}_error"] = metrics.error_rate(logits, labels[: logits.shape[1]])
        temperature = metrics.fit_temperature(outputs[VALIDATION], self.labels[VALIDATION])
        scaled = metrics.cross_entropy(outputs[TEST] / temperature, self.labels[TEST])
        return {**row, "temperature": temperature, "scaled_test_loss": scaled}


def event_classifier(
    settings: Classification,
    seed: int,
    splits: Sequence[Events],
    n_classes: int,
    device: torch.device,
) -> Learner[Tensor]:
    inputs = EventInputs([split.features for split in splits], device)
    objective = Classes([split.labels for split in splits], n_classes, device)
    network = event_network(settings, seed, splits[TRAIN].features, n_classes, device)
    return Learner(settings, seed, inputs, objective, network)


def make_trainer(
    settings: Classification, seed: int, processor: Processor, *shards: Path
) -> Trainer:
    device = torch_device(processor)
    splits, n_classes = draw_events(settings.sample(), seed, shards)
    return event_classifier(settings, seed, splits, n_classes, device)
