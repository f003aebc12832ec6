"""The steps, evaluations and state that all networks of PyTorch share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from redescent.cost import MAX_SCORED_TRAIN, SCORING_ROWS
from redescent.data.shards import Rows
from redescent.hep import metrics
from redescent.hep.adam import Adam, ModuleAdam, learning_rate
from redescent.hep.layers import Parameters
from redescent.hep.own import reseed
from redescent.runs import Metrics, Status
from redescent.settings import Learning
from redescent.trainer import DEAD_SPREAD, Arrays, Summary, final_row

SPLITS = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(3)

Batch = TypeVar("Batch")


@contextmanager
def arithmetic(precision: str, gradients: AbstractContextManager[Any]) -> Iterator[None]:
    # The bundled networks have only matrix products, attention's too. A user's may have more.
    cudnn: Any = torch.backends.cudnn
    before = {b: b.fp32_precision for b in (torch.backends.cuda.matmul, cudnn.conv, cudnn.rnn)}
    for backend in before:
        backend.fp32_precision = "tf32" if precision == "tf32" else "ieee"
    # Adam's moments of a dead unit decay below 1e-38, where some processors are very slow.
    torch.set_flush_denormal(True)
    try:
        with gradients:
            yield
    finally:
        torch.set_flush_denormal(False)
        for backend, setting in before.items():
            backend.fp32_precision = setting


class Learner(ABC, Generic[Batch]):
    def __init__(
        self,
        settings: Learning,
        seed: int,
        parameters: Parameters | nn.Module,
        sizes: Sequence[int],
        train_counts: list[int],
    ) -> None:
        # An epoch is one pass over what was drawn, which a ceiling may have cut short.
        drawn = {f"n_{name}": size for name, size in zip(SPLITS, sizes, strict=True)}
        settings = settings.model_copy(update=drawn)
        self.settings, self.seed = settings, seed
        self.steps, self.train_counts = settings.steps, train_counts
        self.parameters = parameters
        self.adam = (
            Adam(parameters) if isinstance(parameters, Parameters) else ModuleAdam(parameters)
        )
        self.n_params, self.device = self.adam.n_params, self.adam.device
        on_gpu = self.device.type == "cuda"
        self.device_name = torch.cuda.get_device_name(self.device) if on_gpu else "cpu"
        self._epoch: tuple[int, Sequence[Batch]] = (-1, [])

    @abstractmethod
    def batches(self, split: int, rows: Rows, size: int) -> Sequence[Batch]:
        """These rows in batches on the device, so that no step needs anything from the host."""

    @abstractmethod
    def backpropagate(self, batch: Batch) -> None:
        """Leave the gradient of this training batch's loss where Adam finds it."""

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
        is_own = self.settings.model is not None
        gradients = torch.enable_grad() if is_own else torch.inference_mode()
        with arithmetic(self.settings.precision, gradients):
            for step in range(start, stop):
                if is_own:
                    reseed(self.seed, 2 + step, self.device)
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
        if is_own := self.settings.model is not None:
            reseed(self.seed, 1, self.device)
        # What a user's network caches in inference mode could not be trained through later.
        gradients = torch.no_grad() if is_own else torch.inference_mode()
        with arithmetic(self.settings.precision, gradients):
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
        if isinstance(self.parameters, nn.Module):
            own = self.parameters.state_dict(prefix="model.").items()
            return {name: value.cpu().numpy() for name, value in own if isinstance(value, Tensor)}
        blocks = enumerate(self.parameters.blocks)
        return {f"layer_{number}": block.values.cpu().numpy() for number, block in blocks}
