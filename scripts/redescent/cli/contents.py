"""`redescent inspect`: what a file holds."""

from redescent.cli.printing import plain, show, show_table
from redescent.data.formats.base import TableInfo
from redescent.data.formats.registry import list_tables
from redescent.data.sources import find_files


def print_contents(file: str) -> None:
    # Systematic trees repeat their columns a hundred times, so those are shown once.
    alike: dict[tuple[tuple[str, str], ...], list[TableInfo]] = {}
    for path in [file] if file.startswith("root://") else find_files(file, "FILE"):
        for table in list_tables(path, "FILE"):
            alike.setdefault(table.columns, []).append(table)
    if not alike:
        show("The file holds no table.")
    for columns, tables in alike.items():
        for table in tables:
            show(f"{plain(table.name)}: {' × '.join(f'{n:,}' for n in table.shape) or 1} rows")
        if columns:
            show_table(["column", "type"], columns, n_left=2)
        show()
