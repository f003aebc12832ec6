"""What a file format declares, and what the readers of all formats share."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePath

import pyarrow as pa

from redescent.data.sources import Location
from redescent.errors import InputError, UnreadableError, suggest

BLOCK_ROWS = 100_000

# Some events of a flat table: an array of the shape (events,) for each column. A column
# of lists stands for their only entry; see `cells.only_entries`.
Columns = dict[str, pa.Array]


@dataclass(frozen=True)
class ReadRequest:
    """What is to be read from a file. `setting` is the part of the config that errors name."""

    setting: str
    # The columns to read, each with the setting that asks for it.
    wanted: Mapping[str, str]
    # The columns of numbers, in which a comma may be a decimal mark.
    numbers: Collection[str]
    tree: str | None = None
    may_lack_trees: bool = False
    # A smaller size for the blocks of a binary format, to have a look at its first events.
    rows: int | None = None

    @property
    def block_rows(self) -> int:
        return self.rows or BLOCK_ROWS


@dataclass(frozen=True)
class TableInfo:
    """A tree or other table in a file, with the name and the type of each column."""

    name: str
    shape: tuple[int, ...]
    columns: tuple[tuple[str, str], ...]
    # The columns with one value in each event, and those with a list of such values.
    values: frozenset[str]
    lists: frozenset[str] = frozenset()


@dataclass(frozen=True, kw_only=True)
class Format:
    suffixes: tuple[str, ...]
    # Takes the file, and the setting that errors name.
    list_tables: Callable[[Location, str], Iterator[TableInfo]]
    read_blocks: Callable[[Location, ReadRequest], Iterator[Columns]]
    # Whether a file may hold several tables, among which the setting `tree` chooses.
    has_trees: bool


def suffix_of(path: Location) -> str:
    # Files from the grid are named like this: sample.root.1
    return PurePath(re.sub(r"\.\d+$", "", str(path))).suffix.lower()


def require_columns(wanted: Mapping[str, str], path: Location, present: Sequence[str]) -> list[str]:
    """The names of the wanted columns. Raises unless the file has each exactly once."""
    for name, setting in wanted.items():
        if name not in present:
            raise InputError(
                f"{setting}: '{path}' has no column {name!r}. {suggest(name, present)}"
            )
        if present.count(name) > 1:
            raise InputError(f"{setting}: '{path}' has two columns {name!r}. Rename one.")
    return list(wanted)


def choose_tree(path: Location, trees: Sequence[str], tree: str | None, setting: str) -> str:
    name = tree or (trees[0] if len(trees) == 1 else "")
    if name not in trees:
        problem = f"has no tree {name!r}" if name else "does not have exactly one tree"
        raise InputError(f"{setting}: '{path}' {problem}. {suggest(name, trees)}")
    return name


@contextmanager
def reading(path: Location, setting: str) -> Iterator[None]:
    """Turns any error that a library raises for this file into a message for the user."""
    try:
        yield
    except UnicodeError as error:
        raise InputError(
            f"{setting}: '{path}' is not in one encoding throughout. Save it as UTF-8."
        ) from error
    except InputError:
        raise
    # Every decompressor and deserialiser has errors of its own for a damaged file.
    except Exception as error:
        cause = " ".join(str(error).split())[:300]
        remedy = " Repair or replace the file." if isinstance(path, PurePath) else ""
        raise UnreadableError(f"{setting}: '{path}' cannot be read ({cause}).{remedy}") from error
