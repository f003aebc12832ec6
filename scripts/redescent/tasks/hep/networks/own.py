"""A user's own network: loaded from the source that was planned, and trained by autograd."""

import importlib
import importlib.util
import random
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import accumulate
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from redescent.errors import InputError, suggest
from redescent.tasks.hep.settings import Learning
from redescent.tasks.usercode import Code, find_code, is_library


def reseed(seed: int, step: int, device: torch.device) -> None:
    """Seed all generators from the seed and the step, so a checkpoint needs no random state."""
    number = int(np.random.SeedSequence([seed, step], spawn_key=[1]).generate_state(1)[0])
    random.seed(number)
    np.random.seed(number)  # noqa: NPY002 (the user's code may draw from it)
    torch.default_generator.manual_seed(number)
    if device.type == "cuda":
        torch.cuda.manual_seed(number)


def _planned_code(settings: Learning) -> Code:
    assert settings.model
    code = find_code(settings.model)
    if code.digest != settings.model_digest:
        raise InputError(
            f"model: the source of {settings.model} has changed since the workflow started. "
            "Start it again."
        )
    return code


def _unload(code: Code) -> None:
    """Unload the user's modules, so that each seed imports them afresh."""
    for module, path in code.files.items():
        if not is_library(module, path):
            # Its parent packages go too, as they hold it as an attribute.
            for name in accumulate(module.split("."), "{}.{}".format):
                sys.modules.pop(name, None)
            # Python trusts its bytecode after an edit of equal length within the same second.
            with suppress(OSError):
                Path(importlib.util.cache_from_source(str(path))).unlink()


def _refuse_unplanned_imports(modules: list[str], folders: set[str], code: Code) -> None:
    """Raises if the user's code has imported a local file that is not part of the run's name."""
    for name in modules:
        origin = Path(getattr(getattr(sys.modules[name], "__spec__", None), "origin", None) or "")
        is_local = origin.is_file() and any(
            origin.resolve().is_relative_to(Path(f).resolve()) for f in folders
        )
        if is_local and not is_library(name, origin) and name not in code.files:
            del sys.modules[name]
            raise InputError(
                f"model: planning cannot find '{origin}', so a change to it would go unnoticed. "
                f"Add `import {name}` to your module, and use PYTHONPATH in place of sys.path."
            )


class OwnNetwork:
    """The user's `nn.Module`, with the methods and shapes of `Mlp`."""

    def __init__(
        self, settings: Learning, seed: int, features: Tensor, n_outputs: int, device: torch.device
    ) -> None:
        self.name, self.n_outputs = f"{settings.model} at width {settings.width}", n_outputs
        self.settings, self.code = settings, _planned_code(settings)
        _unload(self.code)
        reseed(seed, 0, torch.device("cpu"))
        self.parameters = self._build(settings, features.shape[1])
        if not any(parameter.requires_grad for parameter in self.parameters.parameters()):
            raise InputError(
                f"model: {self.name} has no parameters to train. Keep its layers in attributes, "
                "an nn.Sequential or an nn.ModuleList."
            )
        # A first call shows mistakes at once, and gives lazy layers their weights.
        with torch.no_grad():
            self.forward(features[: max(2, settings.batch_size)])
        self.parameters.to(device)

    @contextmanager
    def _calling_user_code(self) -> Iterator[None]:
        """Wraps each call of the user's code: explains its errors, and checks what it imports."""
        n_modules, searched = len(sys.modules), set(sys.path)
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if Path(frame.filename) in self.code.files.values()]
            location = f" in '{own[-1].filename}', line {own[-1].lineno}" if own else ""
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            raise InputError(f"model: {self.name} fails{location}. {cause}") from error
        if len(sys.modules) > n_modules:
            folders = {".", *set(sys.path) - searched}
            _refuse_unplanned_imports(list(sys.modules)[n_modules:], folders, self.code)
            _planned_code(self.settings)

    def _build(self, settings: Learning, n_inputs: int) -> nn.Module:
        assert settings.model
        module_name, function = settings.model.split(":")
        if sys.path[0] != (here := str(Path.cwd())):
            sys.path.insert(0, here)
        with self._calling_user_code():
            module = importlib.import_module(module_name)
            if not callable(build := getattr(module, function, None)):
                raise InputError(
                    f"model: {module_name} has no function {function!r}. "
                    f"{suggest(function, [n for n, v in vars(module).items() if callable(v)])}"
                )
            network = build(settings.width, n_inputs, self.n_outputs)
        if not isinstance(network, nn.Module):
            raise InputError(
                f"model: {settings.model} returns {type(network).__name__}. "
                "It must return a torch.nn.Module."
            )
        return network

    def _outputs(self, features: Tensor, training: bool) -> Tensor:
        self.parameters.train(training)
        outputs, shape = self.parameters(features), (len(features), self.n_outputs)
        found = tuple(outputs.shape) if isinstance(outputs, Tensor) else type(outputs).__name__
        if found != shape and (found, self.n_outputs) != (shape[:1], 1):
            raise InputError(
                f"model: {self.name} gives {found} for {len(features)} events. It must give a "
                f"tensor of the shape {shape}, which is events × `n_outputs`."
            )
        return torch.reshape(outputs, shape)

    def forward(self, features: Tensor) -> Tensor:
        with self._calling_user_code():
            # A copy, as the network may work in place.
            return self._outputs(features.clone(), training=False).T

    def backpropagate(self, features: Tensor, answers: Tensor) -> None:
        loss = nn.functional.mse_loss if self.n_outputs == 1 else nn.functional.cross_entropy
        self.parameters.zero_grad()
        with self._calling_user_code():
            torch.autograd.backward(loss(self._outputs(features, training=True), answers))
