"""Tables and text for a terminal, with users' words never read as markup."""

import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table


def show(content: str | Table = "", wrap: bool = True) -> None:
    # A pipe has no width, and must not lose the end of a name.
    width = None if sys.stdout.isatty() else 100 if isinstance(content, str) else 10_000
    console = Console(markup=False, emoji=False, highlight=False, width=width)
    console.print(content, soft_wrap=not wrap)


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
