"""A user's own network, which autograd trains."""

import inspect
import random

import numpy as np
import torch
from torch import Tensor, nn

from redescent.tasks.hep.networks.layers import to_loss_gradient
from redescent.tasks.hep.settings import Learning
from redescent.tasks.usercalls import UserFunction

# The features of events, or the padded tracks of jets with their mask.
Given = Tensor | tuple[Tensor, Tensor]


def reseed(seed: int, step: int, device: torch.device) -> None:
    """Seed all generators from the seed and the step, so a checkpoint needs no random state."""
    number = int(np.random.SeedSequence([seed, step], spawn_key=[1]).generate_state(1)[0])
    random.seed(number)
    np.random.seed(number)  # noqa: NPY002 (the user's code may draw from it)
    torch.default_generator.manual_seed(number)
    if device.type == "cuda":
        torch.cuda.manual_seed(number)


def _parts(given: Given) -> tuple[Tensor, ...]:
    return given if isinstance(given, tuple) else (given,)


class OwnNetwork:
    """The user's `nn.Module`, with the methods and shapes of `Mlp`. `first` is a batch on a CPU."""

    def __init__(
        self, settings: Learning, seed: int, first: Given, n_outputs: int, device: torch.device
    ) -> None:
        self.user = UserFunction(settings, "model", f" at width {settings.width}")
        self.n_outputs, self.rows = n_outputs, "jets" if settings.on_jets else "events"
        self.user.unload()
        reseed(seed, 0, torch.device("cpu"))
        self.parameters: nn.Module = self.user(
            nn.Module,
            "a torch.nn.Module",
            width=settings.width,
            n_inputs=_parts(first)[0].shape[-1],
            n_outputs=n_outputs,
        )
        if not any(parameter.requires_grad for parameter in self.parameters.parameters()):
            raise self.user.mistake(
                "has no parameters to train. Keep its layers in attributes, an nn.Sequential or an "
                "nn.ModuleList."
            )
        if settings.on_jets:
            try:
                inspect.signature(self.parameters.forward).bind(*first)
            except TypeError:
                raise self.user.mistake("must give a module that takes (tracks, mask).") from None
        # A first call shows mistakes at once, and gives lazy layers their weights.
        with torch.no_grad():
            self.forward(first)
        self.parameters.to(device)

    def _outputs(self, parts: tuple[Tensor, ...], training: bool) -> Tensor:
        self.parameters.train(training)
        outputs, shape = self.parameters(*parts), (len(parts[0]), self.n_outputs)
        found = tuple(outputs.shape) if isinstance(outputs, Tensor) else type(outputs).__name__
        if found != shape and (found, self.n_outputs) != (shape[:1], 1):
            raise self.user.mistake(
                f"gives {found} for {shape[0]} {self.rows}. It must give a tensor of the shape "
                f"{shape}, which is {self.rows} × `n_outputs`."
            )
        return torch.reshape(outputs, shape).T

    def forward(self, given: Given) -> Tensor:
        with self.user.running():
            # Copies, as the network may work in place.
            return self._outputs(tuple(part.clone() for part in _parts(given)), training=False)

    def backpropagate(self, given: Given, answers: Tensor) -> None:
        self.parameters.zero_grad()
        with self.user.running():
            outputs = self._outputs(_parts(given), training=True)
            to_loss_gradient(gradient := outputs.detach().clone(), answers)
            torch.autograd.backward(outputs, gradient)

    def as_module(self) -> nn.Module:
        return self.parameters
