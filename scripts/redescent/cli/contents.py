"""`redescent inspect`: what a file holds."""

from pathlib import Path

from redescent.cli.printing import plain, show, show_table
from redescent.data.inventory import Columns, Table, inventory


def print_contents(file: str) -> None:
    # Systematic trees repeat their columns a hundred times, so those are shown once.
    alike: dict[Columns, list[Table]] = {}
    for table in inventory(file if file.startswith("root://") else Path(file)):
        alike.setdefault(table.columns, []).append(table)
    if not alike:
        show("The file holds no table.")
    for columns, tables in alike.items():
        for table in tables:
            show(f"{plain(table.name)}: {' × '.join(f'{n:,}' for n in table.shape) or 1} rows")
        if columns:
            show_table(["column", "type"], columns, n_left=2)
        show()
