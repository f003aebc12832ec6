"""Trains the MLP on events and the transformer on jets, with the data resident on the device."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from redescent.config import Device
from redescent.cost import MAX_SCORED_TRAIN, SCORING_ROWS
from redescent.data.samples import draw_events, draw_jets, track_rows
from redescent.data.shards import Rows
from redescent.errors import InputError
from redescent.hep import metrics
from redescent.hep.adam import Adam, learning_rate
from redescent.hep.mlp import Mlp
from redescent.hep.transformer import Packing, Transformer
from redescent.runs import Metrics, Status
from redescent.settings import Classification, Learning, Regression
from redescent.trainer import Summary

SPLITS = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(3)
# A network whose outputs vary less than this over the training set is dead.
DEAD_SPREAD = 1e-4


class Learner(ABC):
    def __init__(
        self,
        settings: Learning,
        seed: int,
        network: nn.Module,
        train_counts: list[int],
        device: torch.device,
    ) -> None:
        # An epoch is one pass over what was drawn, which a ceiling may have cut short.
        settings = settings.model_copy(update={"n_train": sum(train_counts)})
        self.settings, self.seed, self.device = settings, seed, device
        self.steps, self.train_counts = settings.steps, train_counts
        self.adam = Adam(network.to(device))
        self.n_params = len(self.adam.weights)
        self.device_name = torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"
        self.scored = (
            min(settings.n_train, MAX_SCORED_TRAIN),
            settings.n_validation,
            settings.n_test,
        )

    @abstractmethod
    def backpropagate(self, batch: Rows) -> None:
        """Leave the gradient of these training rows' loss in `self.adam.gradient`."""

    @abstractmethod
    def predict(self, split: int, rows: Rows) -> Tensor: ...

    @abstractmethod
    def score(self, outputs: list[Tensor]) -> Metrics: ...

    def _batches(self, start: int, stop: int) -> Iterator[tuple[int, Rows]]:
        size, per_epoch = self.settings.batch_size, self.settings.steps_per_epoch
        for step in range(start, stop):
            epoch, batch = divmod(step, per_epoch)
            if batch == 0 or step == start:
                rng = np.random.default_rng([self.seed, 1 + epoch])
                order = rng.permutation(self.settings.n_train)
            yield step, order[batch * size : (batch + 1) * size]

    def advance(self, start: int, stop: int) -> None:
        for step, batch in self._batches(start, stop):
            self.backpropagate(batch)
            self.adam.update(step, learning_rate(self.settings, step))

    @torch.no_grad()
    def _outputs(self, split: int) -> Tensor:
        rows = np.arange(self.scored[split])
        blocks = np.split(rows, rows[SCORING_ROWS::SCORING_ROWS])
        return torch.cat([self.predict(split, block) for block in blocks]).double()

    def evaluate(self, step: int) -> Metrics:
        outputs = [self._outputs(split) for split in (TRAIN, VALIDATION, TEST)]
        return {"epoch": step / self.settings.steps_per_epoch, **self.score(outputs)}

    def summarise(self, curves: list[Metrics]) -> tuple[Status, Summary]:
        final = {name: value for name, value in curves[-1].items() if name not in ("step", "epoch")}
        dead = self._outputs(TRAIN).std(dim=0).max() < DEAD_SPREAD
        return "collapsed" if dead else "ok", {**final, **metrics.early_stopping(curves)}

    def _resident(self, array: np.typing.NDArray[np.generic]) -> Tensor:
        return torch.from_numpy(array).to(self.device)


class EventClassifier(Learner):
    def __init__(
        self, settings: Classification, seed: int, shards: Sequence[Path], device: torch.device
    ) -> None:
        splits, self.n_classes = draw_events(settings, seed, shards)
        self.network = Mlp(settings, splits[TRAIN].features.shape[1], self.n_classes)
        counts = np.bincount(splits[TRAIN].labels).tolist()
        super().__init__(settings, seed, self.network, counts, device)
        self.features = [self._resident(split.features) for split in splits]
        self.labels = [self._resident(split.labels) for split in splits]
        self.one_hot = torch.eye(self.n_classes, device=device)

    def backpropagate(self, batch: Rows) -> None:
        rows = self._resident(batch)
        one_hot = self.one_hot.index_select(0, self.labels[TRAIN].index_select(0, rows))
        self.network.backpropagate(self.features[TRAIN].index_select(0, rows), one_hot)

    def predict(self, split: int, rows: Rows) -> Tensor:
        return self.network.forward(self.features[split][self._resident(rows)])

    def score(self, outputs: list[Tensor]) -> Metrics:
        row = {}
        for name, logits, labels in zip(SPLITS, outputs, self.labels, strict=True):
            row[f"{name}_loss"] = metrics.cross_entropy(logits, labels[: len(logits)])
            row[f"{name}_error"] = metrics.error_rate(logits, labels[: len(logits)])
        temperature = metrics.fit_temperature(outputs[VALIDATION], self.labels[VALIDATION])
        scaled = metrics.cross_entropy(outputs[TEST] / temperature, self.labels[TEST])
        return {**row, "temperature": temperature, "scaled_test_loss": scaled}

    def summarise(self, curves: list[Metrics]) -> tuple[Status, Summary]:
        status, summary = super().summarise(curves)
        guessing = 1 - max(self.train_counts) / self.settings.n_train
        return status, {**summary, "guessing_error": guessing}


class JetRegressor(Learner):
    def __init__(
        self, settings: Regression, seed: int, shards: Sequence[Path], device: torch.device
    ) -> None:
        self.jets = draw_jets(settings, seed, shards)
        self.network = Transformer(settings, self.jets[TRAIN].tracks.shape[1])
        super().__init__(settings, seed, self.network, [len(self.jets[TRAIN].target)], device)
        self.tracks = [self._resident(jets.tracks) for jets in self.jets]
        self.targets = [self._resident(jets.target) for jets in self.jets]
        self.starts = [np.cumsum(jets.n_tracks) - jets.n_tracks for jets in self.jets]

    def backpropagate(self, batch: Rows) -> None:
        target = self.targets[TRAIN][self._resident(batch)]
        self.adam.gradient.zero_()
        torch.autograd.backward(nn.functional.mse_loss(self.predict(TRAIN, batch), target))

    def predict(self, split: int, rows: Rows) -> Tensor:
        n_tracks = self.jets[split].n_tracks[rows]
        tracks = self.tracks[split][self._resident(track_rows(self.starts[split][rows], n_tracks))]
        return self.network.forward(tracks, Packing.of(n_tracks, self.device))

    def score(self, outputs: list[Tensor]) -> Metrics:
        return {
            f"{name}_loss": (output - target[: len(output)]).square().mean().item()
            for name, output, target in zip(SPLITS, outputs, self.targets, strict=True)
        }

    def summarise(self, curves: list[Metrics]) -> tuple[Status, Summary]:
        status, summary = super().summarise(curves)
        baseline = metrics.baseline_loss(self.jets[TRAIN], self.jets[TEST])
        return status, {**summary, "baseline_test_loss": baseline}


def learner(
    settings: Classification | Regression, seed: int, shards: Sequence[Path], device: Device
) -> Learner:
    on_gpu = device != "cpu" and torch.cuda.is_available()
    if device == "cuda" and not on_gpu:
        raise InputError(
            "device: PyTorch finds no GPU. Install its CUDA build, or set `device: cpu`."
        )
    target = torch.device("cuda" if on_gpu else "cpu")
    # Weights are drawn on the CPU, so a seed starts from the same network on every device.
    torch.manual_seed(seed)
    if isinstance(settings, Classification):
        return EventClassifier(settings, seed, shards, target)
    return JetRegressor(settings, seed, shards, target)
