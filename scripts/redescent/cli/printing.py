"""Tables and text for a terminal, with users' words never read as markup."""

import os
import sys
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

from redescent.errors import InputError


def show(content: str | Table = "", wrap: bool = True) -> None:
    # A pipe has no width, and must not lose the end of a name.
    width = None if sys.stdout.isatty() else 100 if isinstance(content, str) else 10_000
    console = Console(markup=False, emoji=False, highlight=False, width=width)
    console.print(content, soft_wrap=not wrap)


def output_file(path: Path, suffixes: Collection[str], option: str) -> None:
    """Raises unless a file of this kind can be written there, so that no work is done in vain."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{option}: end the name of '{path}' with {' or '.join(suffixes)}.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{option}: '{path}' cannot be written. Name a file in a folder of yours.")


def refuse_overwriting(path: Path, inputs: Iterable[Path], option: str) -> None:
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise InputError(
            f"{option}: '{path}' holds your events or tables, which would be lost. "
            "Name another file."
        )


def plain(text: str) -> str:
    return text if text.isprintable() else repr(text)


def show_table(headings: Sequence[str], rows: Iterable[Sequence[str]], n_left: int = 1) -> None:
    """The first `n_left` columns hold words, and the others numbers."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for i, heading in enumerate(headings):
        table.add_column(heading, justify="left" if i < n_left else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    show(table)
