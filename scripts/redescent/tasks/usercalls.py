"""Calls a user's function: from the source that was planned, and with its errors explained."""

import importlib
import importlib.util
import inspect
import json
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any, cast

from redescent.errors import InputError, suggest
from redescent.tasks.base import Settings
from redescent.tasks.usercode import Code, find_code, is_library


def _signature(function: Callable[..., Any]) -> inspect.Signature:
    """The metaclass of an NNX module hides the arguments of its class."""
    if isinstance(function, type):
        return inspect.signature(partial(function.__init__, None))  # type: ignore[misc]
    return inspect.signature(function)


class UserFunction:
    """The function that the setting `key` names. `context` completes its name in messages."""

    def __init__(self, settings: Settings, key: str, context: str = "") -> None:
        self.key, self.function = key, str(getattr(settings, key))
        self.digest = getattr(settings, settings.user_code[key])
        arguments = getattr(settings, f"{key}_args", None)
        self.keywords = json.loads(arguments or "{}")
        self.name = f"{self.function}{context}{f' with {arguments}' if arguments else ''}"
        self.code = self._planned_code()

    def mistake(self, problem: str) -> InputError:
        path = self.code.files[self.function.partition(":")[0]]
        return InputError(f"{self.key}: {self.name} {problem} Its source is '{path}'.")

    def _planned_code(self) -> Code:
        code = find_code(self.function, self.key)
        if code.digest != self.digest:
            raise InputError(
                f"{self.key}: the source of {self.function} has changed since the workflow "
                "started. Start it again."
            )
        return code

    def unload(self) -> None:
        """Unloads the user's modules, so that the next call imports them afresh."""
        for module, path in self.code.files.items():
            if not is_library(module, path):
                # Its parent packages go too, as they hold it as an attribute.
                for name in accumulate(module.split("."), "{}.{}".format):
                    sys.modules.pop(name, None)
                # Python trusts its bytecode after an edit of equal length within the same second.
                with suppress(OSError):
                    Path(importlib.util.cache_from_source(str(path))).unlink()

    def _refuse_unplanned_imports(self, modules: list[str], folders: set[str]) -> None:
        """Raises if the user's code has imported a local file that is no part of the run's name."""
        for name in modules:
            spec = getattr(sys.modules[name], "__spec__", None)
            origin = Path(getattr(spec, "origin", None) or "")
            is_local = origin.is_file() and any(
                origin.resolve().is_relative_to(Path(f).resolve()) for f in folders
            )
            if is_local and not is_library(name, origin) and name not in self.code.files:
                del sys.modules[name]
                raise InputError(
                    f"{self.key}: planning cannot find '{origin}', so a change to it would go "
                    f"unnoticed. Add `import {name}` to your module, and use PYTHONPATH in place "
                    "of sys.path."
                )

    @contextmanager
    def running(self) -> Iterator[None]:
        """Wraps all that runs the user's code: explains its errors, and checks what it imports."""
        n_modules, searched = len(sys.modules), set(sys.path)
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if Path(frame.filename) in self.code.files.values()]
            cause = " ".join(f"{type(error).__name__}: {error}".split())[:600]
            if not own:
                raise self.mistake(f"fails. {cause.removesuffix('.')}.") from error
            location = f"'{own[-1].filename}', line {own[-1].lineno}"
            raise InputError(f"{self.key}: {self.name} fails in {location}. {cause}") from error
        if len(sys.modules) > n_modules:
            folders = {".", *set(sys.path) - searched}
            self._refuse_unplanned_imports(list(sys.modules)[n_modules:], folders)
            self._planned_code()

    def _imported(self) -> Callable[..., Any]:
        module_name, function = self.function.split(":")
        if sys.path[0] != (here := str(Path.cwd())):
            sys.path.insert(0, here)
        with self.running():
            module = importlib.import_module(module_name)
            if not callable(build := getattr(module, function, None)):
                raise InputError(
                    f"{self.key}: {module_name} has no function {function!r}. "
                    f"{suggest(function, [n for n, v in vars(module).items() if callable(v)])}"
                )
        return cast(Callable[..., Any], build)

    def takes(self, argument: str) -> bool:
        return argument in _signature(self._imported()).parameters

    def __call__(self, kind: type | tuple[type, ...], described: str, **arguments: Any) -> Any:
        """Passes the `arguments` by position. The result must be a `kind`, as `described`."""
        build, function = self._imported(), self.function.partition(":")[2]
        with self.running():
            try:
                _signature(build).bind(*arguments.values(), **self.keywords)
            except TypeError as error:
                call = ", ".join([*arguments, *(f"{name}=..." for name in self.keywords)])
                raise self.mistake(f"cannot be called as {function}({call}): {error}.") from None
            result = build(*arguments.values(), **self.keywords)
        if not isinstance(result, kind):
            raise self.mistake(f"returns {type(result).__name__}. It must return {described}.")
        return result
