"""Writes the config that `redescent init` proposes."""

from collections.abc import Sequence
from pathlib import Path

from redescent.bundle import OWN_CONFIG
from redescent.cli.init.events import of_events
from redescent.cli.init.jets import holds_jets, of_jets
from redescent.cli.init.writing import SCHEMA, config_text, summary
from redescent.cli.printing import show
from redescent.config import json_schema
from redescent.data.sources import find_files
from redescent.errors import InputError


def _find(files: Sequence[str]) -> list[list[Path]]:
    found, seen = [find_files(file, "FILE") for file in files], set()
    for path in (path for paths in found for path in paths):
        if path.resolve() in seen:
            raise InputError(f"FILE: '{path}' is given twice. Remove one.")
        seen.add(path.resolve())
    return found


def write_config(
    files: Sequence[str], label: str | None, target: str | None, tree: str | None
) -> None:
    if OWN_CONFIG.exists() or OWN_CONFIG.is_symlink():
        raise InputError(f"'{OWN_CONFIG}' is there already. Edit it, or move it away.")
    found = _find(files)
    paths = [path for own in found for path in own]
    if not tree and all(map(holds_jets, paths)):
        proposal = of_jets(files, paths, label, target)
    else:
        proposal = of_events(files, found, label, target, tree)
    text = config_text(proposal)
    try:
        SCHEMA.write_text(json_schema.as_json(), encoding="utf-8")
        with OWN_CONFIG.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"'{error.filename}' cannot be written: {error.strerror}.") from error
    for line in summary(proposal):
        show(line, wrap=False)
