"""Refuses config files that Snakemake would misread, or reject without saying where."""

from collections.abc import Iterable
from pathlib import Path

import yaml

from redescent.errors import InputError


def _refuse_repeated_keys(node: yaml.Node, path: Path, seen: set[yaml.Node]) -> None:
    """YAML would keep the last value without a word, and so drop a study or a class."""
    if node in seen or not isinstance(node, yaml.MappingNode):
        return
    seen.add(node)
    lines: dict[str, int] = {}
    for key, value in node.value:
        name, line = str(key.value), key.start_mark.line + 1
        if name in lines and name != "<<":
            raise InputError(
                f"'{path}', line {line}: {name!r} was already given in line {lines[name]}. "
                "Remove or rename one."
            )
        lines[name] = line
        _refuse_repeated_keys(value, path, seen)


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
    _refuse_repeated_keys(root, path, set())


def check_config_files(paths: Iterable[Path]) -> None:
    # JSON may be indented with tabs, which YAML forbids.
    for path in paths:
        if path.suffix != ".json":
            _check(path)
