"""The base of all validated models, and the kinds of number that settings hold."""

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
Positive = Annotated[float, BeforeValidator(_not_a_boolean), Field(gt=0, allow_inf_nan=False)]
Fraction = Annotated[float, BeforeValidator(_not_a_boolean), Field(ge=0, lt=1)]
PositiveFraction = Annotated[Positive, Field(lt=1)]
Names = Annotated[
    tuple[str, ...], BeforeValidator(as_list), AfterValidator(_each_once), Field(min_length=1)
]


class Strict(BaseModel):
    """Refuses unknown keys, so that a misspelt setting never gets its default in silence."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)
