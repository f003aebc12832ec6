"""Applies a cut to columns. An event passes (1), fails (0), or lacks a value to decide (NaN)."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from redescent.data.cells import Doubles, is_marker
from redescent.data.cuts.grammar import Node

_ARITHMETIC: dict[str, Any] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "%": np.mod,
    "**": np.power,
    "abs": np.abs,
    "negative": np.negative,
}
_COMPARISONS: dict[str, Any] = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}


def _truth(values: Doubles) -> Doubles:
    return np.abs(np.sign(values))


def _both(first: Doubles, second: Doubles) -> Doubles:
    return np.where((first == 0) | (second == 0), 0.0, first * second)


@dataclass(frozen=True)
class CutInputs:
    """The columns that a cut reads, each of the shape (events,), and the markers of no value."""

    numbers: Mapping[str, Doubles]
    texts: Mapping[str, pa.Array]
    missing: Callable[[str], Sequence[float]] = lambda column: ()

    def passes(self, tree: Node) -> Doubles:
        with np.errstate(all="ignore"):
            return _truth(self._value(tree))

    def _value(self, node: Node) -> Doubles:
        match node:
            case ("number", number):
                return np.array(number)
            case ("column", name):
                values = self.numbers[name]
                return np.where(is_marker(values, self.missing(name)), np.nan, values)
            case ("reads", name, text):
                return np.asarray(pc.equal(self.texts[name], text), float)
            # `m == -999` asks whether the value is missing, so it sees the marker itself.
            case ("==" | "!=" as sign, ("column", name), ("number", marker)) | (
                "==" | "!=" as sign,
                ("number", marker),
                ("column", name),
            ) if marker in self.missing(name):
                values = self.numbers[name]
                holds = is_marker(values, [marker]) == (sign == "==")
                return np.where(np.isnan(values), np.nan, holds)
        operation, operands = node[0], [self._value(operand) for operand in node[1:]]
        match operation:
            case "missing":
                return np.asarray(np.isnan(operands[0]), float)
            case "not":
                return 1 - _truth(operands[0])
            case "and":
                return reduce(_both, map(_truth, operands))
            case "or":
                return 1 - reduce(_both, (1 - _truth(operand) for operand in operands))
        unknown = reduce(np.logical_or, map(np.isnan, operands))
        return np.where(unknown, np.nan, (_ARITHMETIC | _COMPARISONS)[operation](*operands))
