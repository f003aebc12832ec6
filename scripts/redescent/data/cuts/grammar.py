"""Parses a selection cut into a tree. Python's parser is used, but no part of a cut is ever run."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

MAX_LENGTH = 2000
MAX_DEPTH = 50

# An operation and its operands, as in (">", ("column", "met"), ("number", 50.0)).
Node = tuple[Any, ...]

_TOKEN = re.compile(
    r"""\s*(?:
        (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
      | (?P<word>[^\W\d][\w.]*(?:\[[0-9]+\])?)
      | `(?P<column>[^`]+)`
      | (?P<text>"[^"]*"|'[^']*')
      | (?P<sign>&&|\|\||\*\*|[<>=!]=|[-+*/%<>!()])
      | (?P<other>\S)
    )""",
    re.VERBOSE,
)
# C's ! binds more tightly than a comparison, as Python's ~ does and its `not` does not.
_SIGNS = {"&&": "and", "||": "or", "!": "~"}
_HINTS = {"=": "==", "&": "&&", "|": "||", "^": "**", "~": "!", "[": "an entry as in Jet_pt[0]"}
_OPERATIONS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.And: "and",
    ast.Or: "or",
}
_GRAMMAR = (
    "A cut has columns, numbers, quoted text, + - * / % **, comparisons, and, or, not, "
    "abs() and missing(). Put an odd name between `backticks`"
)


@dataclass(frozen=True)
class Cut:
    tree: Node

    def _columns(self, kind: str) -> list[str]:
        return list(dict.fromkeys(node[1] for node in _walk(self.tree) if node[0] == kind))

    @property
    def numbers(self) -> list[str]:
        """The columns that are read as numbers."""
        return self._columns("column")

    @property
    def texts(self) -> list[str]:
        """The columns that are compared with text."""
        return self._columns("reads")


def _walk(node: Node) -> Iterator[Node]:
    yield node
    for operand in node[1:]:
        if isinstance(operand, tuple):
            yield from _walk(operand)


def _tokens(cut: str, leaves: dict[str, Node]) -> Iterator[str]:
    """Replaces each name and value by a placeholder, so a column may be `pass` or `jet.pt`."""
    for match in _TOKEN.finditer(cut.strip()):
        kind = str(match.lastgroup)
        token = match[kind]
        if kind == "other":
            hint = f"Write {_HINTS[token]}" if token in _HINTS else _GRAMMAR
            raise ValueError(f"{token!r} at character {match.end()} has no meaning. {hint}")
        if kind == "sign" or (kind == "word" and token in ("and", "or", "not")):
            yield _SIGNS.get(token, token)
            continue
        if kind == "number":
            leaf: Node = ("number", float(token))
        elif kind == "text":
            leaf = ("text", token[1:-1])
        elif kind == "word" and token.lower() in ("true", "false"):
            leaf = ("number", float(token.lower() == "true"))
        else:
            leaf = ("column", token)
        leaves[name := f"_{len(leaves)}"] = leaf
        yield name


def _comparison(sign: str, left: Node, right: Node) -> Node:
    sides = {left[0]: left[1], right[0]: right[1]}
    if sign in ("==", "!=") and sides.keys() == {"column", "text"}:
        reads = ("reads", sides["column"], sides["text"])
        return reads if sign == "==" else ("not", reads)
    return (sign, left, right)


def _convert(node: ast.expr, leaves: dict[str, Node], depth: int) -> Node:
    if depth > MAX_DEPTH:
        raise RecursionError

    def inner(operand: ast.expr) -> Node:
        return _convert(operand, leaves, depth + 1)

    match node:
        case ast.Name(name):
            return leaves[name]
        case ast.BoolOp(operation, operands):
            return (_OPERATIONS[type(operation)], *map(inner, operands))
        case ast.BinOp(left, operation, right):
            return (_OPERATIONS[type(operation)], inner(left), inner(right))
        case ast.UnaryOp(ast.Not() | ast.Invert(), operand):
            return ("not", inner(operand))
        case ast.UnaryOp(ast.UAdd(), operand):
            return inner(operand)
        case ast.UnaryOp(ast.USub(), operand):
            value = inner(operand)
            return ("number", -value[1]) if value[0] == "number" else ("negative", value)
        case ast.Compare(left, operations, others):
            signs = [_OPERATIONS[type(operation)] for operation in operations]
            terms = [inner(term) for term in (left, *others)]
            # A chain repeats its inner terms, so nested chains would grow exponentially.
            if sum(1 for term in terms for _ in _walk(term)) > MAX_LENGTH:
                raise RecursionError
            links = list(map(_comparison, signs, terms, terms[1:]))
            return links[0] if len(links) == 1 else ("and", *links)
        case ast.Call(ast.Name(name), [operand], []):
            if (function := leaves[name][1]) in ("abs", "missing"):
                return (function, inner(operand))
            raise ValueError(f"there is no function {function!r}. {_GRAMMAR}")
    raise SyntaxError


def parse(cut: str) -> Cut:
    """Raises a ValueError that says what is wrong, if the text is no cut."""
    if len(cut) > MAX_LENGTH:
        raise ValueError(f"is longer than the limit of {MAX_LENGTH:,} characters")
    leaves: dict[str, Node] = {}
    try:
        expression = ast.parse(" ".join(_tokens(cut, leaves)), mode="eval")
        parsed = Cut(_convert(expression.body, leaves, 0))
    except SyntaxError:
        raise ValueError(f"{cut[:80]!r} is not a complete condition. {_GRAMMAR}") from None
    # Python's parser reports a full stack as a lack of memory.
    except (RecursionError, MemoryError):
        raise ValueError(f"is nested too deeply; the limit is {MAX_DEPTH} levels") from None
    if any(node[0] == "text" for node in _walk(parsed.tree)):
        raise ValueError("text can only be compared with a column, by == or !=")
    if not (parsed.numbers or parsed.texts):
        raise ValueError("names no column")
    if parsed.tree[0] in ("+", "-", "*", "/", "%", "**", "abs", "negative"):
        raise ValueError("is a number, not a condition. Compare it with something")
    return parsed
