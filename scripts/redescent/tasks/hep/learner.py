"""The trainer of both tasks. It joins inputs, an objective and a network."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from redescent.data.samples import Jets, Sample, Split
from redescent.data.shards import Rows
from redescent.data.weights import effective_number
from redescent.errors import InputError
from redescent.machine import Processor
from redescent.store.records import Metrics, Status
from redescent.tasks.base import plain_name
from redescent.tasks.hep.adam import Adam, ModuleAdam, Rate, learning_rates
from redescent.tasks.hep.arithmetic import arithmetic
from redescent.tasks.hep.cost import MAX_SCORED_TRAIN, SCORING_ROWS
from redescent.tasks.hep.graphs import CudaStream, Replayer, advance_on_streams
from redescent.tasks.hep.inputs import EventInputs, JetInputs, PaddedJetInputs
from redescent.tasks.hep.networks import mlp, transformer
from redescent.tasks.hep.networks.own import OwnNetwork, reseed
from redescent.tasks.hep.networks.parameters import Parameters
from redescent.tasks.hep.order import Order, batch_sizes
from redescent.tasks.hep.packing import Batch
from redescent.tasks.hep.settings import Learning
from redescent.tasks.trainer import DEAD_SPREAD, Arrays, Summary, final_row

SPLITS = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(3)
EARLY_STOPPED = ("test_loss", "test_auc", "test_rejection")
CPU = torch.device("cpu")

Given = TypeVar("Given", covariant=True)
Taken = TypeVar("Taken", contravariant=True)


class Inputs(Protocol[Given]):
    """The events or jets of the three splits. A row is one event, or one jet."""

    def batches(self, split: int, rows: Rows, sizes: list[int]) -> Sequence[Batch]:
        """These rows in batches on the device, so that no step needs anything from the host."""

    def select(self, split: int, batch: Batch) -> tuple[Given, Tensor]:
        """What the network takes, and the indices of the rows in the order that they have there."""

    def in_order(self, outputs: Tensor, rows: Tensor) -> Tensor:
        """Sorts the network's outputs, which are (outputs, rows), by the index of the row."""


class Objective(Protocol):
    """What the network is to predict, and how it is scored."""

    n_outputs: int
    train_counts: list[int]
    # The metrics that follow from the data alone.
    baselines: Summary

    def answers(self, rows: Tensor) -> Tensor:
        """For these training rows, as (rows, outputs): one-hot labels, or the target."""

    def score(self, outputs: list[Tensor], weights: list[Tensor | None]) -> Metrics:
        """Takes (outputs, rows) for each split. A large training set gives only its first rows."""


class Network(Protocol[Taken]):
    @property
    def parameters(self) -> Parameters | nn.Module: ...

    def forward(self, inputs: Taken, /) -> Tensor:
        """Gives (outputs, rows)."""

    def backpropagate(self, inputs: Taken, answers: Tensor, /) -> None:
        """Leave the gradient of the mean loss where Adam finds it. See `to_loss_gradient`."""

    def as_module(self) -> nn.Module:
        """Takes the features of events, or padded tracks and their mask. Gives (rows, outputs)."""


def torch_device(processor: Processor) -> torch.device:
    if processor == "cuda" and not torch.cuda.is_available():
        raise InputError(
            "device: PyTorch finds no GPU. Install its CUDA build, or set `device: cpu`."
        )
    return torch.device(processor)


def _inputs(settings: Learning, splits: Sequence[Split], device: torch.device) -> Inputs[Any]:
    if not (jets := [split.inputs for split in splits if isinstance(split.inputs, Jets)]):
        return EventInputs([split.table for split in splits], device)
    return PaddedJetInputs(jets, device) if settings.model else JetInputs(jets, device)


def _network(
    settings: Learning, seed: int, train: Split, n_outputs: int, device: torch.device
) -> Network[Any]:
    if settings.model:
        on_cpu, n_rows = _inputs(settings, [train], CPU), max(2, settings.batch_size)
        rows = np.arange(min(n_rows, len(train.answers)))
        first, _ = on_cpu.select(TRAIN, *on_cpu.batches(TRAIN, rows, [len(rows)]))
        return OwnNetwork(settings, seed, first, n_outputs, device)
    # Weights are drawn on the CPU, so a seed starts from the same network on every device.
    torch.manual_seed(seed)
    sizes = train.table.shape[1], n_outputs
    if not settings.heads:
        return mlp.Mlp(Parameters.of(mlp.initial_layers(settings, *sizes), device))
    layers = transformer.initial_layers(settings, *sizes)
    return transformer.Transformer(layers, settings.heads, settings.pooling == "mean", device)


def mean_loss(losses: Tensor, weights: Tensor | None) -> float:
    """Negative weights can take it below 0, which is as good as it can be."""
    mean = losses.mean() if weights is None else losses @ weights / weights.sum()
    return mean.clamp(min=0).item()


def early_stopping(curves: list[Metrics]) -> Metrics:
    """The scores where the validation loss is lowest, and the paper's lowest test loss."""
    stopped = min(curves, key=lambda row: row["validation_loss"])
    best = min(curves, key=lambda row: row["test_loss"])
    return {
        **{f"early_stopped_{k}": v for k, v in stopped.items() if plain_name(k) in EARLY_STOPPED},
        "early_stopped_epoch": stopped["epoch"],
        "best_test_loss": best["test_loss"],
        "best_epoch": best["epoch"],
    }


class Learner:
    def __init__(
        self,
        settings: Learning,
        seed: int,
        sample: Sample,
        objective: Objective,
        device: torch.device,
    ) -> None:
        # An epoch is one pass over the rows that were drawn. Under a ceiling they may be fewer.
        splits = dict(zip(SPLITS, sample.splits, strict=True))
        drawn = {f"n_{name}": len(split.answers) for name, split in splits.items()}
        self.settings = settings = settings.model_copy(update=drawn)
        self.seed, self.objective, self.labels = seed, objective, sample.labels
        self.input_scaling, self.target_scaling = sample.input_scaling, sample.target_scaling
        self.inputs = inputs = _inputs(settings, sample.splits, device)
        self.network = network = _network(
            settings, seed, splits["train"], objective.n_outputs, device
        )
        given = {name: s.weights for name, s in splits.items() if s.weights is not None}
        self.row_weights = [torch.from_numpy(weights).to(device) for weights in given.values()]
        self.effective_numbers = {
            f"n_{name}_effective": effective_number(given[name])
            for name in given.keys() - {"validation"}
        }
        self.steps, self.evaluations = settings.steps, settings.evaluations
        self.steps_per_epoch, self.train_counts = settings.steps_per_epoch, objective.train_counts
        parameters = network.parameters
        decay = settings.weight_decay or 0
        self.adam = (
            Adam(parameters, decay)
            if isinstance(parameters, Parameters)
            else ModuleAdam(parameters, decay)
        )
        self.n_params, self.device = self.adam.n_params, self.adam.device
        on_gpu = self.device.type == "cuda"
        self.device_name = torch.cuda.get_device_name(self.device) if on_gpu else "cpu"
        self.order = Order(settings, [seed], partial(inputs.batches, TRAIN))
        self.replayer = None
        if on_gpu and isinstance(self.adam, Adam):
            self.replayer = Replayer(self.adam, CudaStream(self.device))

    def answers(self, rows: Tensor) -> Tensor:
        """Those of the objective, with the weights of these training rows if there are any."""
        answers = self.objective.answers(rows)
        if not self.row_weights:
            return answers
        return torch.column_stack([answers, self.row_weights[TRAIN].index_select(0, rows)])

    def step(self, batch: Batch, rate: Rate) -> None:
        given, rows = self.inputs.select(TRAIN, batch)
        self.network.backpropagate(given, self.answers(rows))
        self.adam.update(rate)

    def advance(self, start: int, stop: int) -> None:
        is_own = self.settings.model is not None
        if self.replayer:
            advance_on_streams([self], start, stop)
            return
        gradients = torch.enable_grad() if is_own else torch.inference_mode()
        with arithmetic(self.settings.precision, gradients):
            for step, rate in enumerate(learning_rates(self.settings, start, stop).tolist(), start):
                if is_own:
                    reseed(self.seed, 2 + step, self.device)
                self.step(self.order.batch(step), rate)
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)

    @cached_property
    def _scoring_batches(self) -> list[Sequence[Batch]]:
        settings = self.settings
        sizes = min(settings.n_train, MAX_SCORED_TRAIN), settings.n_validation, settings.n_test
        return [
            self.inputs.batches(split, np.arange(n), batch_sizes(settings, n, SCORING_ROWS))
            for split, n in enumerate(sizes)
        ]

    def _predict(self, split: int, batch: Batch) -> Tensor:
        given, rows = self.inputs.select(split, batch)
        return self.inputs.in_order(self.network.forward(given), rows)

    def _outputs(self, split: int) -> Tensor:
        if is_own := self.settings.model is not None:
            reseed(self.seed, 1, self.device)
        # A tensor that a user's network caches in inference mode would break later training.
        gradients = torch.no_grad() if is_own else torch.inference_mode()
        with arithmetic(self.settings.precision, gradients):
            blocks = [self._predict(split, batch) for batch in self._scoring_batches[split]]
        return torch.cat(blocks, dim=-1).double()

    def evaluate(self, step: int) -> Metrics:
        outputs = [self._outputs(split) for split in (TRAIN, VALIDATION, TEST)]
        weights = [
            self.row_weights[split][: scored.shape[1]].double() if self.row_weights else None
            for split, scored in enumerate(outputs)
        ]
        return {"epoch": step / self.steps_per_epoch, **self.objective.score(outputs, weights)}

    def summarise(self, curves: list[Metrics]) -> tuple[Status, Summary]:
        dead = self._outputs(TRAIN).std(dim=-1).max() < DEAD_SPREAD
        metrics: Summary = {
            **final_row(curves),
            **early_stopping(curves),
            **self.objective.baselines,
            **self.effective_numbers,
        }
        return "collapsed" if dead else "ok", metrics

    def state(self) -> Arrays:
        return {name: tensor.cpu().numpy() for name, tensor in self.adam.state.items()}

    def restore(self, state: Arrays) -> None:
        own = self.adam.state.items()
        self.adam.restore({name: torch.from_numpy(state[name].reshape(t.shape)) for name, t in own})

    def weights(self) -> Arrays:
        parameters = self.network.parameters
        if isinstance(parameters, nn.Module):
            own = parameters.state_dict(prefix="model.").items()
            return {name: value.cpu().numpy() for name, value in own if isinstance(value, Tensor)}
        blocks = enumerate(parameters.blocks)
        return {f"layer_{number}": block.values.cpu().numpy() for number, block in blocks}

    def load_weights(self, weights: Arrays) -> None:
        """Takes what `weights` has given."""
        parameters = self.network.parameters
        if isinstance(parameters, nn.Module):
            own = {name.removeprefix("model."): torch.from_numpy(w) for name, w in weights.items()}
            parameters.load_state_dict(own, strict=False)
            return
        for number, block in enumerate(parameters.blocks):
            block.values.copy_(torch.from_numpy(weights[f"layer_{number}"]))
