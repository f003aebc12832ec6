"""The two commands. Each checks all that it can before a network is trained again."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import chdir
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from redescent import __version__
from redescent.cli.printing import output_file, refuse_overwriting
from redescent.cli.using.choice import Choice, choose, limit_threads, predictor_of, say
from redescent.cli.using.scores import WRITERS
from redescent.data.readers import raw_inputs
from redescent.data.sources import find_files
from redescent.errors import InputError
from redescent.specs.products import TABLE_FILES, TableSpec, read_study
from redescent.store import atomic


def _choice(tables: Path, run: str | None) -> tuple[Path, TableSpec, Choice]:
    """The working directory of the workflow that made these tables, their spec, and the choice."""
    study = read_study(tables)
    # Links are not followed, as results/ may be one to another disk.
    project = Path(os.path.normpath(tables.absolute() / "../../../.."))
    with chdir(project):
        return project, study, choose(study, run)


def _tree(path: Path, asked: str | None, choice: Choice) -> str | None:
    """The tree that was asked for; or that of the training files, unless this file has only one."""
    from redescent.data.formats.base import choose_tree
    from redescent.data.formats.registry import format_of, list_tables

    selection = choice.data.selection
    if selection.kind == "jets" or not format_of(path, "FILE").has_trees:
        return None
    trees = [table.name for table in list_tables(path, "FILE")]
    usual = selection.tree and selection.tree.strip("/") if len(trees) > 1 else None
    return choose_tree(path, trees, asked or usual, "--tree")


def predict(
    tables: Path, files: Sequence[str], out: Path, run: str | None, tree: str | None
) -> None:
    output_file(out, WRITERS, "--out")
    project, study, choice = _choice(tables, run)
    paths = [path for file in files for path in find_files(file, "FILE")]
    trained_on = [project / file.path for source in choice.data.sources for file in source.files]
    own_tables = (tables / name for name in TABLE_FILES)
    refuse_overwriting(out, [*paths, *trained_on, *own_tables], "--out")
    limit_threads(choice)
    trees = [_tree(path, tree, choice) for path in paths]
    for path, own in zip(paths, trees, strict=True):
        next(raw_inputs(choice.data.sources[0], path, own), None)

    say(f"Using {choice.description}.")
    with chdir(project):
        predictor, classes = predictor_of(choice, study.classes)
    n_rows = 0

    def blocks() -> Iterator[Any]:
        nonlocal n_rows
        for path, own in zip(paths, trees, strict=True):
            for inputs in raw_inputs(choice.data.sources[0], path, own):
                n_rows += len(inputs[0])
                yield predictor.scores(*inputs)

    columns = [f"score_{name}" for name in classes] or ["prediction"]
    with atomic.replacing(out) as scratch:
        WRITERS[out.suffix.lower()](scratch, columns, blocks())
    cut = " The data set's `cut` is not applied." if choice.data.selection.cut else ""
    say(f"Wrote {n_rows:,} rows to {out}.{cut}")


def export(tables: Path, out: Path, run: str | None) -> None:
    output_file(out, [".onnx"], "--out")
    for name in ("onnxruntime", "onnxscript"):
        if not find_spec(name):
            raise InputError(
                f"export needs {name}. Install redescent with its extra `onnx`, as in "
                'pip install "/path/to/redescent[onnx]".'
            )
    project, study, choice = _choice(tables, run)
    limit_threads(choice)
    say(f"Using {choice.description}.")
    with chdir(project):
        predictor, classes = predictor_of(choice, study.classes)
    metadata = {
        "features": json.dumps(choice.data.features),
        "classes": json.dumps(classes),
        "origin": f"redescent {__version__}, {choice.description}",
    }
    content = predictor.export(metadata)
    with atomic.replacing(out) as scratch:
        scratch.write_bytes(content)
    say(f"Wrote {out}. It takes these features, in this order: {', '.join(choice.data.features)}.")
