"""Finds the source of a user's network and of the modules that it imports, without running any."""

import ast
import importlib
import importlib.util
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from redescent.errors import InputError, suggest
from redescent.store.identity import digest


@dataclass(frozen=True)
class Code:
    """The source file of each module by its name, and a hash of all their content."""

    files: dict[str, Path]
    digest: str


def is_library(module: str, path: Path) -> bool:
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    is_pythons = path.is_relative_to(sysconfig.get_path("stdlib"))
    return is_installed or is_pythons or module.partition(".")[0] == "redescent"


def _find(module: str) -> ModuleSpec | None:
    """Finds a module as `import` would, but without running its parent packages."""
    top, *inner = module.split(".")
    spec = PathFinder.find_spec(top, [str(Path.cwd()), *sys.path])
    # An editable install may have a finder of its own.
    if spec is None and top and top not in sys.modules:
        spec = importlib.util.find_spec(top)
    for name in inner:
        spec = spec and PathFinder.find_spec(name, list(spec.submodule_search_locations or ()))
    return spec


def _file(module: str) -> Path | None:
    spec = _find(module)
    return Path(spec.origin) if spec and spec.origin and spec.has_location else None


def _syntax(path: Path, content: bytes, setting: str) -> list[ast.AST]:
    try:
        return list(ast.walk(ast.parse(content))) if path.suffix == ".py" else []
    except SyntaxError as error:
        raise InputError(f"{setting}: '{path}', line {error.lineno}: {error.msg}.") from None


def _imports(module: str, path: Path, nodes: list[ast.AST]) -> Iterator[str]:
    """All names that may be modules, wherever in the file they are imported."""
    package = module.split(".") if path.stem == "__init__" else module.split(".")[:-1]
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: max(0, len(package) + 1 - node.level)] if node.level else []
            base += [node.module] if node.module else []
            yield from (".".join([*base, alias.name]) for alias in node.names)


def _require_function(function: str, path: Path, nodes: list[ast.AST], setting: str) -> None:
    defined = [node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    bound = {node.asname or node.name for node in nodes if isinstance(node, ast.alias)}
    bound |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    # A compiled module, `import *` or `__getattr__` may provide it, which only the job can tell.
    if path.suffix == ".py" and {function, "*", "__getattr__"}.isdisjoint([*defined, *bound]):
        raise InputError(
            f"{setting}: '{path}' has no function {function!r}. {suggest(function, defined)}"
        )


def find_code(model: str, setting: str = "model") -> Code:
    """The source behind `module:function`, without the installed libraries that it imports."""
    root, function = model.split(":")
    importlib.invalidate_caches()
    if _file(root) is None:
        raise InputError(
            f"{setting}: there is no module {root!r}. Put {root.replace('.', '/')}.py into the "
            f"working directory, '{Path.cwd()}', or on PYTHONPATH."
        )
    files, contents, waiting, seen = {}, {}, [root], {""}
    while waiting:
        if (module := waiting.pop()) in seen:
            continue
        seen.add(module)
        waiting.append(module.rpartition(".")[0])
        is_own = module.partition(".")[0] == root.partition(".")[0]
        if (path := _file(module)) is None or (is_library(module, path) and not is_own):
            continue
        content = path.read_bytes()
        nodes = _syntax(path, content, setting)
        if module == root:
            _require_function(function, path, nodes, setting)
        files[module] = path
        # Git may check the same source out with other line ends.
        contents[module] = sha256(content.replace(b"\r\n", b"\n")).hexdigest()
        waiting += _imports(module, path, nodes)
    return Code(files, digest(contents))
