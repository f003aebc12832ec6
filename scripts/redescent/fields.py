"""The base of all validated models, and the kinds of value that settings hold."""

import json
import re
from collections import Counter
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field


def _not_a_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"should be a number, not {str(value).lower()}")
    return value


def _whole_number(value: Any) -> Any:
    """YAML reads 1e5 as text, so it is turned into a number here."""
    has_exponent = re.fullmatch(r"\d+(\.\d*)?[eE]\+?\d\d?", str(value))
    return float(value) if has_exponent else _not_a_boolean(value)


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _each_once(names: tuple[str, ...]) -> tuple[str, ...]:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"lists {repeated[0]!r} twice; remove one")
    return names


Count = Annotated[int, BeforeValidator(_whole_number), Field(ge=1)]
Index = Annotated[int, BeforeValidator(_whole_number), Field(ge=0, le=10**9)]
Positive = Annotated[float, BeforeValidator(_not_a_boolean), Field(gt=0, allow_inf_nan=False)]
NotNegative = Annotated[float, BeforeValidator(_not_a_boolean), Field(ge=0, allow_inf_nan=False)]
Fraction = Annotated[float, BeforeValidator(_not_a_boolean), Field(ge=0, lt=1)]
PositiveFraction = Annotated[Positive, Field(lt=1)]
Names = Annotated[
    tuple[str, ...], BeforeValidator(as_list), AfterValidator(_each_once), Field(min_length=1)
]


class Strict(BaseModel):
    """Refuses unknown keys, so that a misspelt setting never gets its default in silence."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


def _is_a_function(name: str) -> str:
    module, _, function = name.partition(":")
    if module.endswith(".py") or not all(map(str.isidentifier, [*module.split("."), function])):
        raise ValueError(f"should be `module:function`, as in nets:build for nets.py, not {name!r}")
    return name


def _with_numbers(value: Any) -> Any:
    """YAML reads 1e-3 as text."""
    if isinstance(value, list):
        return [*map(_with_numbers, value)]
    is_number = isinstance(value, str) and re.fullmatch(r"[-+]?\d+\.?\d*[eE][-+]?\d+", value)
    return float(value) if is_number else value


def _as_json(given: Any) -> str | None:
    try:
        named = json.loads(given) if isinstance(given, str) else given or {}
        if not all(str(key).isidentifier() for key in named.keys()):  # noqa: SIM118 (lists have none)
            raise TypeError
        numeric = {key: _with_numbers(value) for key, value in named.items()}
        return json.dumps(numeric, sort_keys=True, ensure_ascii=False) if named else None
    except (AttributeError, TypeError, ValueError):
        raise ValueError(f"should name arguments, as in {{sites: 10}}, not {given!r}") from None


# A user's function, and its keyword arguments. Those are held as JSON, which can be hashed.
Function = Annotated[str, AfterValidator(_is_a_function)]
Arguments = Annotated[
    str | None, BeforeValidator(_as_json, json_schema_input_type=dict[str, Any] | None)
]
