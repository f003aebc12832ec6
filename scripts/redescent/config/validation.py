"""Checks parts of a config, and stops with a message that names the wrong setting."""

import re
from collections.abc import Iterable
from typing import Any

from pydantic import ValidationError

from redescent import store
from redescent.config.models import Model
from redescent.errors import InputError, suggest


def validate(model: type[Model], given: Any, where: str, also_known: Iterable[str] = ()) -> Model:
    """`where` is the place of `given` in the config. A misspelt key may be one of `also_known`."""
    try:
        return model.model_validate(given)
    except ValidationError as failure:
        # A misspelt key also makes the right one missing; the spelling is the cause.
        error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
    setting = ".".join(
        filter(None, [where, *(key for key in error["loc"] if isinstance(key, str))])
    )
    match error["type"]:
        case "extra_forbidden":
            known = [*model.model_fields, *also_known]
            problem = f"unknown setting. {suggest(str(error['loc'][-1]), known)}"
        case "missing":
            problem = "this setting has no default. Add it."
        case "value_error":
            problem = f"{error['ctx']['error']}."
        case "too_short":
            problem = "the list is empty. Add an entry."
        case _:
            expected = error["msg"].removeprefix("Input ").split(", unable")[0]
            problem = f"{expected.replace('dictionary', 'mapping')}, not {error['input']!r}."
    raise InputError(f"{setting}: {problem}")


def choose(name: Any, known: Iterable[str], setting: str, noun: str) -> str:
    """Returns `name` if it is among the `known` ones."""
    if name is None:
        raise InputError(f"{setting}: this setting has no default. {suggest('', known)}")
    if not isinstance(name, str) or name not in known:
        raise InputError(f"{setting}: there is no {noun} {name!r}. {suggest(str(name), known)}")
    return name


def check_name(name: str, setting: str, reserved: Iterable[str] = ()) -> None:
    # Names end up in paths, shell commands and spreadsheet cells, and must be harmless in each.
    if not re.fullmatch(r"\w([\w .+-]{0,78}[\w+-])?", name):
        raise InputError(
            f"{setting}: {name!r} cannot be a name. "
            "Use up to 80 letters, digits, spaces and _ . + -, with a letter or digit at each end."
        )
    if name.lower() in reserved or name.lower().endswith(store.PARTIAL):
        raise InputError(f"{setting}: the name {name!r} is taken. Choose another.")
