"""Trains the MLP or a user's network on events, and the transformer on jets.

The data are resident on the device.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from redescent.data.samples import (
    Events,
    Jets,
    Measurements,
    draw_events,
    draw_jets,
    draw_measurements,
)
from redescent.data.shards import Rows
from redescent.errors import InputError
from redescent.hep import metrics, mlp, transformer
from redescent.hep.learner import SPLITS, TEST, TRAIN, VALIDATION, Learner
from redescent.hep.own import OwnNetwork
from redescent.hep.packing import Packing, ResidentJets
from redescent.runs import Metrics, Status
from redescent.settings import Classification, Processor, Regression
from redescent.trainer import Summary


def _squared_errors(outputs: Sequence[Tensor], targets: Sequence[Tensor]) -> Metrics:
    return {
        f"{name}_loss": (output - target[: output.shape[-1]]).square().mean().item()
        for name, output, target in zip(SPLITS, outputs, targets, strict=True)
    }


class EventLearner(Learner[Tensor]):
    """`counts` has an entry for each output: the events of a class, or all for a target."""

    def __init__(
        self,
        settings: Classification | Regression,
        seed: int,
        splits: Sequence[Events | Measurements],
        counts: list[int],
        device: torch.device,
    ) -> None:
        features = [torch.from_numpy(split.features) for split in splits]
        self.network: mlp.Mlp | OwnNetwork
        if settings.model:
            self.network = OwnNetwork(settings, seed, features[TRAIN], len(counts), device)
        else:
            layers = mlp.initial_layers(settings, features[TRAIN].shape[1], len(counts))
            self.network = mlp.Mlp(layers, device)
        super().__init__(settings, seed, self.network.parameters, list(map(len, features)), counts)
        self.features = [part.to(device) for part in features]

    def batches(self, split: int, rows: Rows, size: int) -> Sequence[Tensor]:
        full = [size] * (self.settings.n_batches(len(rows), size) - 1)
        return torch.split(torch.from_numpy(rows).to(self.device), [*full, len(rows) - sum(full)])

    def predict(self, split: int, batch: Tensor) -> Tensor:
        return self.network.forward(self.features[split].index_select(0, batch))


class EventRegressor(EventLearner):
    def __init__(
        self, settings: Regression, seed: int, splits: Sequence[Measurements], device: torch.device
    ) -> None:
        super().__init__(settings, seed, splits, [len(splits[TRAIN].target)], device)
        self.targets = [torch.from_numpy(split.target).to(device) for split in splits]
        self.baseline_loss = metrics.linear_loss(splits[TRAIN], splits[TEST])

    def backpropagate(self, batch: Tensor) -> None:
        target = self.targets[TRAIN].index_select(0, batch)[:, None]
        self.network.backpropagate(self.features[TRAIN].index_select(0, batch), target)

    def score(self, outputs: list[Tensor]) -> Metrics:
        return _squared_errors(outputs, self.targets)

    def summarise(self, curves: list[Metrics]) -> tuple[Status, Summary]:
        status, summary = super().summarise(curves)
        return status, {**summary, "baseline_test_loss": self.baseline_loss}


class EventClassifier(EventLearner):
    def __init__(
        self,
        settings: Classification,
        seed: int,
        splits: Sequence[Events],
        n_classes: int,
        device: torch.device,
    ) -> None:
        counts = np.bincount(splits[TRAIN].labels, minlength=n_classes).tolist()
        super().__init__(settings, seed, splits, counts, device)
        self.labels = [torch.from_numpy(split.labels).to(device) for split in splits]
        self.one_hot = torch.eye(n_classes, device=device)

    def backpropagate(self, batch: Tensor) -> None:
        one_hot = self.one_hot.index_select(0, self.labels[TRAIN].index_select(0, batch))
        self.network.backpropagate(self.features[TRAIN].index_select(0, batch), one_hot)

    def score(self, outputs: list[Tensor]) -> Metrics:
        row = {}
        for name, logits, labels in zip(SPLITS, outputs, self.labels, strict=True):
            row[f"{name}_loss"] = metrics.cross_entropy(logits, labels[: logits.shape[1]])
            row[f"{name}_error"] = metrics.error_rate(logits, labels[: logits.shape[1]])
        temperature = metrics.fit_temperature(outputs[VALIDATION], self.labels[VALIDATION])
        scaled = metrics.cross_entropy(outputs[TEST] / temperature, self.labels[TEST])
        return {**row, "temperature": temperature, "scaled_test_loss": scaled}

    def summarise(self, curves: list[Metrics]) -> tuple[Status, Summary]:
        status, summary = super().summarise(curves)
        guessing = 1 - max(self.train_counts) / self.settings.n_train
        return status, {**summary, "guessing_error": guessing}


class JetRegressor(Learner[Packing]):
    def __init__(
        self, settings: Regression, seed: int, splits: Sequence[Jets], device: torch.device
    ) -> None:
        n_features = splits[TRAIN].tracks.shape[1]
        self.network = transformer.Transformer(
            settings, transformer.initial_layers(settings, n_features), device
        )
        sizes = [len(split.target) for split in splits]
        super().__init__(settings, seed, self.network.parameters, sizes, [sizes[TRAIN]])
        self.jets = [ResidentJets(jets, device) for jets in splits]
        self.baseline_loss = metrics.baseline_loss(splits[TRAIN], splits[TEST])

    def batches(self, split: int, rows: Rows, size: int) -> Sequence[Packing]:
        return self.jets[split].pack([rows[i : i + size] for i in range(0, len(rows), size)])

    def backpropagate(self, batch: Packing) -> None:
        jets = self.jets[TRAIN]
        self.network.backpropagate(*jets.trays(batch), jets.target.index_select(0, batch.rows))

    def predict(self, split: int, batch: Packing) -> Tensor:
        packed = self.network.forward(*self.jets[split].trays(batch), len(batch.rows))
        return packed[batch.rows.argsort()]

    def score(self, outputs: list[Tensor]) -> Metrics:
        return _squared_errors(outputs, [jets.target for jets in self.jets])

    def summarise(self, curves: list[Metrics]) -> tuple[Status, Summary]:
        status, summary = super().summarise(curves)
        return status, {**summary, "baseline_test_loss": self.baseline_loss}


def learner(
    settings: Classification | Regression, seed: int, shards: Sequence[Path], device: Processor
) -> EventLearner | JetRegressor:
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError(
            "device: PyTorch finds no GPU. Install its CUDA build, or set `device: cpu`."
        )
    target = torch.device(device)
    # Weights are drawn on the CPU, so a seed starts from the same network on every device.
    torch.manual_seed(seed)
    if isinstance(settings, Classification):
        return EventClassifier(settings, seed, *draw_events(settings, seed, shards), target)
    if settings.on_jets:
        return JetRegressor(settings, seed, draw_jets(settings, seed, shards), target)
    return EventRegressor(settings, seed, draw_measurements(settings, seed, shards), target)
