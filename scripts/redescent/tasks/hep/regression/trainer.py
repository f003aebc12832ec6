"""Trains a network to give a number for each event or jet."""

from pathlib import Path

import torch
from torch import Tensor

from redescent.data.samples import Sample, draw
from redescent.machine import Processor
from redescent.store.records import Metrics
from redescent.tasks.hep.learner import SPLITS, TEST, TRAIN, Learner, mean_loss, torch_device
from redescent.tasks.hep.regression.baselines import baseline_loss
from redescent.tasks.hep.regression.task import Regression
from redescent.tasks.trainer import Summary, Trainer


class Target:
    """The objective: a standardised number for each row."""

    n_outputs = 1

    def __init__(self, sample: Sample, device: torch.device) -> None:
        train, test = sample.splits[TRAIN], sample.splits[TEST]
        self.train_counts = [len(train.answers)]
        self.baselines: Summary = {"baseline_test_loss": baseline_loss(train, test)}
        self.targets = [torch.from_numpy(split.answers).to(device) for split in sample.splits]
        self._training_column = self.targets[TRAIN][:, None]

    def answers(self, rows: Tensor) -> Tensor:
        return self._training_column.index_select(0, rows)

    def score(self, outputs: list[Tensor], weights: list[Tensor | None]) -> Metrics:
        return {
            f"{name}_loss": mean_loss((output - target[: len(output)]).square(), own)
            for name, (output,), target, own in zip(
                SPLITS, outputs, self.targets, weights, strict=True
            )
        }


def regressor(settings: Regression, seed: int, sample: Sample, device: torch.device) -> Learner:
    return Learner(settings, seed, sample, Target(sample, device), device)


def make_trainer(settings: Regression, seed: int, processor: Processor, *shards: Path) -> Trainer:
    device = torch_device(processor)
    return regressor(settings, seed, draw(settings.sample(), seed, shards), device)
