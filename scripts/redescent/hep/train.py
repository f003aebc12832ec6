"""Trains the MLP on events and the transformer on jets, with the data resident on the device."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
import torch
from torch import Tensor

from redescent.config import Device
from redescent.cost import MAX_SCORED_TRAIN, SCORING_ROWS
from redescent.data.samples import Events, Jets, draw_events, draw_jets
from redescent.data.shards import Rows
from redescent.errors import InputError
from redescent.hep import metrics, mlp, transformer
from redescent.hep.adam import Adam, learning_rate
from redescent.hep.layers import Parameters
from redescent.hep.packing import Packing, ResidentJets
from redescent.runs import Metrics, Status
from redescent.settings import Classification, Learning, Regression
from redescent.trainer import Arrays, Summary, final_row

SPLITS = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(3)
# A network whose outputs vary less than this over the training set is dead.
DEAD_SPREAD = 1e-4

Batch = TypeVar("Batch")


@contextmanager
def arithmetic(precision: str) -> Iterator[None]:
    """Every product, attention's too, is a plain matrix product, so one switch rules them all."""
    matmul = torch.backends.cuda.matmul
    before = matmul.fp32_precision
    matmul.fp32_precision = "tf32" if precision == "tf32" else "ieee"
    # Adam's moments of a dead unit decay below 1e-38, where some processors are very slow.
    torch.set_flush_denormal(True)
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_flush_denormal(False)
        matmul.fp32_precision = before


class Learner(ABC, Generic[Batch]):
    def __init__(
        self,
        settings: Learning,
        seed: int,
        parameters: Parameters,
        sizes: Sequence[int],
        train_counts: list[int],
    ) -> None:
        # An epoch is one pass over what was drawn, which a ceiling may have cut short.
        drawn = {f"n_{name}": size for name, size in zip(SPLITS, sizes, strict=True)}
        settings = settings.model_copy(update=drawn)
        self.settings, self.seed = settings, seed
        self.steps, self.train_counts = settings.steps, train_counts
        self.parameters, self.adam = parameters, Adam(parameters)
        self.n_params, self.device = len(parameters.values), parameters.values.device
        on_gpu = self.device.type == "cuda"
        self.device_name = torch.cuda.get_device_name(self.device) if on_gpu else "cpu"
        self._epoch: tuple[int, Sequence[Batch]] = (-1, [])

    @abstractmethod
    def batches(self, split: int, rows: Rows, size: int) -> Sequence[Batch]:
        """These rows in batches on the device, so that no step needs anything from the host."""

    @abstractmethod
    def backpropagate(self, batch: Batch) -> None:
        """Leave the gradient of this training batch's loss in `self.adam.gradient`."""

    @abstractmethod
    def predict(self, split: int, batch: Batch) -> Tensor:
        """The network's outputs, with events or jets along the last axis."""

    @abstractmethod
    def score(self, outputs: list[Tensor]) -> Metrics: ...

    def _batch(self, step: int) -> Batch:
        epoch, place = divmod(step, self.settings.steps_per_epoch)
        if epoch != self._epoch[0]:
            order = np.random.default_rng([self.seed, 1 + epoch]).permutation(self.settings.n_train)
            self._epoch = epoch, self.batches(TRAIN, order, self.settings.batch_size)
        return self._epoch[1][place]

    def advance(self, start: int, stop: int) -> None:
        with arithmetic(self.settings.precision):
            for step in range(start, stop):
                self.backpropagate(self._batch(step))
                self.adam.update(learning_rate(self.settings, step))
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)

    @cached_property
    def _scored(self) -> list[Sequence[Batch]]:
        settings = self.settings
        sizes = min(settings.n_train, MAX_SCORED_TRAIN), settings.n_validation, settings.n_test
        return [self.batches(split, np.arange(n), SCORING_ROWS) for split, n in enumerate(sizes)]

    def _outputs(self, split: int) -> Tensor:
        with arithmetic(self.settings.precision):
            blocks = [self.predict(split, batch) for batch in self._scored[split]]
        return torch.cat(blocks, dim=-1).double()

    def evaluate(self, step: int) -> Metrics:
        outputs = [self._outputs(split) for split in (TRAIN, VALIDATION, TEST)]
        return {"epoch": step / self.settings.steps_per_epoch, **self.score(outputs)}

    def summarise(self, curves: list[Metrics]) -> tuple[Status, Summary]:
        dead = self._outputs(TRAIN).std(dim=-1).max() < DEAD_SPREAD
        return "collapsed" if dead else "ok", {
            **final_row(curves),
            **metrics.early_stopping(curves),
        }

    def state(self) -> Arrays:
        return {name: tensor.cpu().numpy() for name, tensor in self.adam.state.items()}

    def restore(self, state: Arrays) -> None:
        for name, tensor in self.adam.state.items():
            tensor.copy_(torch.from_numpy(state[name].reshape(tensor.shape)))

    def weights(self) -> Arrays:
        blocks = enumerate(self.parameters.blocks)
        return {f"layer_{number}": block.values.cpu().numpy() for number, block in blocks}


class EventClassifier(Learner[Tensor]):
    def __init__(
        self,
        settings: Classification,
        seed: int,
        splits: Sequence[Events],
        n_classes: int,
        device: torch.device,
    ) -> None:
        n_features = splits[TRAIN].features.shape[1]
        self.network = mlp.Mlp(mlp.initial_layers(settings, n_features, n_classes), device)
        counts = np.bincount(splits[TRAIN].labels).tolist()
        sizes = [len(split.labels) for split in splits]
        super().__init__(settings, seed, self.network.parameters, sizes, counts)
        self.features = [torch.from_numpy(split.features).to(device) for split in splits]
        self.labels = [torch.from_numpy(split.labels).to(device) for split in splits]
        self.one_hot = torch.eye(n_classes, device=device)

    def batches(self, split: int, rows: Rows, size: int) -> Sequence[Tensor]:
        return torch.split(torch.from_numpy(rows).to(self.device), size)

    def backpropagate(self, batch: Tensor) -> None:
        one_hot = self.one_hot.index_select(0, self.labels[TRAIN].index_select(0, batch))
        self.network.backpropagate(self.features[TRAIN].index_select(0, batch), one_hot)

    def predict(self, split: int, batch: Tensor) -> Tensor:
        return self.network.forward(self.features[split].index_select(0, batch))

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
        return {
            f"{name}_loss": (output - jets.target[: len(output)]).square().mean().item()
            for name, output, jets in zip(SPLITS, outputs, self.jets, strict=True)
        }

    def summarise(self, curves: list[Metrics]) -> tuple[Status, Summary]:
        status, summary = super().summarise(curves)
        return status, {**summary, "baseline_test_loss": self.baseline_loss}


def learner(
    settings: Classification | Regression, seed: int, shards: Sequence[Path], device: Device
) -> EventClassifier | JetRegressor:
    on_gpu = device != "cpu" and torch.cuda.is_available()
    if device == "cuda" and not on_gpu:
        raise InputError(
            "device: PyTorch finds no GPU. Install its CUDA build, or set `device: cpu`."
        )
    target = torch.device("cuda" if on_gpu else "cpu")
    # Weights are drawn on the CPU, so a seed starts from the same network on every device.
    torch.manual_seed(seed)
    if isinstance(settings, Classification):
        return EventClassifier(settings, seed, *draw_events(settings, seed, shards), target)
    return JetRegressor(settings, seed, draw_jets(settings, seed, shards), target)
