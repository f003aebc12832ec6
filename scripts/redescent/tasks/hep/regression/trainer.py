"""Trains the MLP or a user's network on a flat table, or the transformer on jets."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from redescent.data.samples import Floats, Jets, Measurements, draw_jets, draw_measurements
from redescent.machine import Processor
from redescent.store.records import Metrics
from redescent.tasks.hep.inputs import EventInputs, JetInputs
from redescent.tasks.hep.learner import SPLITS, TEST, TRAIN, Learner, event_network, torch_device
from redescent.tasks.hep.networks import transformer
from redescent.tasks.hep.packing import PackedTracks
from redescent.tasks.hep.regression.baselines import jet_fit_loss, linear_fit_loss
from redescent.tasks.hep.regression.task import Regression
from redescent.tasks.trainer import Trainer


class Target:
    """The objective: a standardised number for each event or jet."""

    def __init__(
        self, targets: Sequence[Floats], baseline_loss: float, device: torch.device
    ) -> None:
        self.train_counts = [len(targets[TRAIN])]
        self.baselines = {"baseline_test_loss": baseline_loss}
        self.targets = [torch.from_numpy(part).to(device) for part in targets]
        self._training_column = self.targets[TRAIN][:, None]

    def answers(self, rows: Tensor) -> Tensor:
        return self._training_column.index_select(0, rows)

    def score(self, outputs: list[Tensor]) -> Metrics:
        return {
            f"{name}_loss": (output - target[: output.shape[-1]]).square().mean().item()
            for name, output, target in zip(SPLITS, outputs, self.targets, strict=True)
        }


def event_regressor(
    settings: Regression, seed: int, splits: Sequence[Measurements], device: torch.device
) -> Learner[Tensor]:
    inputs = EventInputs([split.features for split in splits], device)
    baseline_loss = linear_fit_loss(splits[TRAIN], splits[TEST])
    objective = Target([split.target for split in splits], baseline_loss, device)
    network = event_network(settings, seed, splits[TRAIN].features, 1, device)
    return Learner(settings, seed, inputs, objective, network)


def jet_regressor(
    settings: Regression, seed: int, splits: Sequence[Jets], device: torch.device
) -> Learner[PackedTracks]:
    assert settings.depth
    assert settings.heads
    assert settings.feedforward_ratio
    baseline_loss = jet_fit_loss(splits[TRAIN], splits[TEST])
    objective = Target([split.target for split in splits], baseline_loss, device)
    torch.manual_seed(seed)
    layers = transformer.initial_layers(
        splits[TRAIN].tracks.shape[1], settings.width, settings.depth, settings.feedforward_ratio
    )
    network = transformer.Transformer(layers, settings.heads, settings.pooling == "mean", device)
    return Learner(settings, seed, JetInputs(splits, device), objective, network)


def make_trainer(settings: Regression, seed: int, processor: Processor, *shards: Path) -> Trainer:
    device, request = torch_device(processor), settings.sample()
    if settings.on_jets:
        return jet_regressor(settings, seed, draw_jets(request, seed, shards), device)
    return event_regressor(settings, seed, draw_measurements(request, seed, shards), device)
