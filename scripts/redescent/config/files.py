"""Refuses config files that Snakemake would misread, or reject without saying where."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from redescent.errors import InputError, suggest


def _line(node: yaml.Node, path: Path) -> str:
    return f"'{path}', line {node.start_mark.line + 1}"


def _refuse_repeated_keys(node: yaml.MappingNode, path: Path) -> None:
    """YAML would keep the last value without a word, and so drop a study or a class."""
    lines: dict[str, int] = {}
    for key, _ in node.value:
        if (name := str(key.value)) in lines and name != "<<":
            raise InputError(
                f"{_line(key, path)}: {name!r} was already given in line {lines[name]}. "
                "Remove or rename one."
            )
        lines[name] = key.start_mark.line + 1


def _refuse_thousands(items: Sequence[yaml.Node], path: Path) -> None:
    """Between brackets, YAML reads 8,192 as two numbers. [8,16,128] is meant as three."""
    pairs = list(pairwise(items))
    is_tight = [b.start_mark.index == a.end_mark.index + 1 for a, b in pairs]
    numbers = [int(item.value) for item in items if re.fullmatch(r"\d+", str(item.value))]
    is_plain_list = all(is_tight) and sorted(numbers) in (numbers, numbers[::-1])
    for (first, second), tight in zip(pairs, is_tight, strict=True):
        written = f"{first.value},{second.value}"
        may_be_one = tight and re.fullmatch(r"[1-9]\d{0,2},\d{3}", written)
        if may_be_one and (written[-3] == "0" or not is_plain_list):
            raise InputError(
                f"{_line(first, path)}: YAML reads {written} as two values. Write "
                f"{written.replace(',', '')} for one number, or put a space after the comma."
            )


def _refuse_other_bases(node: yaml.ScalarNode, path: Path) -> None:
    if node.tag.endswith(":int") and re.fullmatch(r"[-+]?0[\d_]+", node.value):
        raise InputError(
            f"{_line(node, path)}: YAML reads {node.value} as an octal number. Remove the zero in "
            "front, or put quotes around it if it is a name."
        )


def _refuse_misreadings(node: yaml.Node, path: Path, seen: set[yaml.Node]) -> None:
    if node in seen:
        return
    seen.add(node)
    if isinstance(node, yaml.ScalarNode):
        _refuse_other_bases(node, path)
        return
    children = node.value
    if isinstance(node, yaml.MappingNode):
        _refuse_repeated_keys(node, path)
        children = [child for pair in node.value for child in pair]
    _refuse_thousands(children, path)
    for child in children:
        _refuse_misreadings(child, path, seen)


def _check(path: Path) -> None:
    try:
        root = yaml.compose(path.read_text(encoding="utf-8-sig"), yaml.SafeLoader)
    except OSError as error:
        raise InputError(f"the config '{path}' cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"the config '{path}' is not UTF-8. Save it as such.") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = " Indent with spaces." if "'\\t'" in str(error.problem) else ""
        raise InputError(f"'{path}', line {line} is not YAML: {error.problem}.{hint}") from error
    except yaml.YAMLError as error:
        raise InputError(f"the config '{path}' is not YAML: {error}") from error
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"the config '{path}' has no settings. Write them as `name: value`.")
    _refuse_misreadings(root, path, set())


def check_config_files(paths: Iterable[Path]) -> None:
    # JSON may be indented with tabs, which YAML forbids.
    for path in paths:
        if path.suffix != ".json":
            _check(path)


def with_suite(merged: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """If the user's own settings, `given`, hold suites and choose none, the demo is not meant."""
    if "suite" in given or not isinstance(suites := given.get("suites"), Mapping) or not suites:
        return dict(merged)
    if len(suites) > 1:
        raise InputError(f"suite: the config has several suites. {suggest('', map(str, suites))}")
    return {**merged, "suite": next(iter(suites))}
