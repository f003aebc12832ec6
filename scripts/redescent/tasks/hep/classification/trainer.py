"""Trains a classifier of events or of jets."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from redescent.data.samples import Sample, draw
from redescent.machine import Processor
from redescent.store.records import Metrics
from redescent.tasks.base import of_class
from redescent.tasks.hep.classification import metrics
from redescent.tasks.hep.classification.task import SIGNAL_EFFICIENCY, Classification
from redescent.tasks.hep.learner import SPLITS, TEST, TRAIN, VALIDATION, Learner, torch_device
from redescent.tasks.trainer import Summary, Trainer


class Classes:
    """The objective: the class of each row."""

    def __init__(self, sample: Sample, efficiency: float, device: torch.device) -> None:
        train, self.test = sample.splits[TRAIN], sample.splits[TEST]
        self.n_outputs, self.efficiency = len(sample.labels), efficiency
        self.train_counts: list[int] = np.bincount(train.answers, None, self.n_outputs).tolist()
        totals = np.bincount(train.answers, train.weights)
        self.baselines: Summary = {"guessing_error": float(1 - totals.max() / totals.sum())}
        self.baselines |= {of_class("signal", i): label for i, label in enumerate(sample.labels)}
        self.labels = [torch.from_numpy(split.answers).to(device) for split in sample.splits]
        self.one_hot = torch.eye(self.n_outputs, device=device)

    def answers(self, rows: Tensor) -> Tensor:
        return self.one_hot.index_select(0, self.labels[TRAIN].index_select(0, rows))

    def _roc_metrics(self, logits: Tensor) -> Metrics:
        """With each class as the signal, so that choosing another one retrains nothing."""
        row, labels = {}, self.test.answers
        given = self.test.weights
        weights = np.ones(len(labels)) if given is None else given.astype(float)
        for i, score in enumerate(metrics.log_odds(logits).cpu().numpy()):
            # The scores of a run that has diverged are not finite.
            with np.errstate(all="ignore"):
                row[of_class("test_auc", i)], row[of_class("test_rejection", i)] = (
                    metrics.auc_and_rejection(score, labels == i, weights, self.efficiency)
                )
        return row

    def score(self, outputs: list[Tensor], weights: list[Tensor | None]) -> Metrics:
        row, labels = {}, self.labels
        for i, (name, logits) in enumerate(zip(SPLITS, outputs, strict=True)):
            scored = logits, labels[i][: logits.shape[1]], weights[i]
            row[f"{name}_loss"] = metrics.cross_entropy(*scored)
            row[f"{name}_error"] = metrics.error_rate(*scored)
        held_out = outputs[VALIDATION], labels[VALIDATION], weights[VALIDATION]
        row["temperature"] = temperature = metrics.fit_temperature(*held_out)
        scaled = outputs[TEST] / temperature
        row["scaled_test_loss"] = metrics.cross_entropy(scaled, labels[TEST], weights[TEST])
        return row | self._roc_metrics(outputs[TEST])


def classifier(
    settings: Classification, seed: int, sample: Sample, device: torch.device
) -> Learner:
    objective = Classes(sample, settings.signal_efficiency or SIGNAL_EFFICIENCY, device)
    return Learner(settings, seed, sample, objective, device)


def make_trainer(
    settings: Classification, seed: int, processor: Processor, *shards: Path
) -> Trainer:
    device = torch_device(processor)
    return classifier(settings, seed, draw(settings.sample(), seed, shards), device)
