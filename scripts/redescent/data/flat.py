"""Streams named columns out of flat tables: CSV, Parquet and ROOT."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from redescent.data.text import Csv
from redescent.errors import InputError, UnreadableError, suggest
from redescent.sources import Location

BLOCK_ROWS = 100_000
TREE_CLASSES = ["TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple"]
FORMATS = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ".gz"], "csv"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    ".root": "root",
}

Block = dict[str, pa.Array]


@dataclass(frozen=True)
class Request:
    setting: str
    # The columns to read, each with the setting that asks for it.
    wanted: Mapping[str, str]
    # Those in which a comma is a decimal mark.
    numbers: Collection[str]
    tree: str | None = None
    may_lack_trees: bool = False


def _columns(wanted: Mapping[str, str], path: Location, present: Sequence[str]) -> list[str]:
    """Their names, once it is clear that the file has each of them exactly once."""
    for name, setting in wanted.items():
        if name not in present:
            raise InputError(
                f"{setting}: '{path}' has no column {name!r}. {suggest(name, present)}"
            )
        if present.count(name) > 1:
            raise InputError(f"{setting}: '{path}' has two columns {name!r}. Rename one.")
    return list(wanted)


def csv_blocks(path: Location, request: Request) -> Iterator[Block]:
    """Columns of text, in which numbers have a point as their decimal mark."""
    table = Csv.open(path, request.wanted, request.setting)
    wanted = _columns(request.wanted, path, table.names)
    # Where each decimal mark was first seen.
    marks: dict[str, str] = {}
    n_before = 0
    for batch in table.batches():
        block = {name: pc.utf8_trim_whitespace(batch[name]) for name in wanted}
        for name in wanted:
            if table.delimiter == "," or name not in request.numbers:
                continue
            for mark in {".", ","} - marks.keys():
                if (row := pc.index(pc.match_substring(block[name], mark), True).as_py()) >= 0:
                    cell = block[name][row].as_py()[:60]
                    marks[mark] = f"{cell!r} in event {n_before + row + 1}, column {name!r}"
            block[name] = pc.replace_substring(block[name], ",", ".")
        if len(marks) > 1:
            raise InputError(
                f"{request.setting}: the numbers in '{path}' have both points and commas: "
                f"{marks['.']}, and {marks[',']}. Save them with one decimal mark and no "
                "thousands separator."
            )
        n_before += len(batch)
        yield block


def _parquet_blocks(path: Location, request: Request) -> Iterator[Block]:
    with pyarrow.parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
        wanted = _columns(request.wanted, path, file.schema_arrow.names)
        for batch in file.iter_batches(BLOCK_ROWS, columns=wanted, use_threads=False):
            yield {name: batch[name] for name in wanted}


def open_root(path: Location) -> Any:
    import uproot

    # A cached file system would hand a second try the dead handle of the first.
    return uproot.open({path: None}, array_cache=None, skip_instance_cache=True)


def choose_tree(path: Location, trees: Sequence[str], tree: str | None, setting: str) -> str:
    name = tree or (trees[0] if len(trees) == 1 else "")
    if name not in trees:
        problem = f"has no tree {name!r}" if name else "does not have exactly one tree"
        raise InputError(f"{setting}: '{path}' {problem}. {suggest(name, trees)}")
    return name


def _branch(arrays: Any, name: str) -> pa.Array:
    # An RNTuple gives `jet.pt` as a field of `jet`.
    first, *fields = [name] if name in arrays else name.split(".")
    values = arrays[first]
    for field in fields:
        values = values[field] if values.dtype.names else values
    if values.ndim == 1 and not values.dtype.names:
        with suppress(pa.ArrowException):
            return pa.array(values)
    # Its type is all that matters, as a list is refused wherever it is used.
    return pa.nulls(len(values), pa.list_(pa.float64()))


def _root_blocks(path: Location, request: Request) -> Iterator[Block]:
    with open_root(path) as file:
        trees = file.keys(filter_classname=TREE_CLASSES, cycle=False)
        if request.may_lack_trees and not trees:
            print(f"'{path}' has no tree, and so no events")
            return
        tree = file[choose_tree(path, trees, request.tree, f"{request.setting}.tree")]
        # An empty tree may have no branches either.
        if tree.num_entries == 0:
            return
        wanted = _columns(request.wanted, path, tree.keys())
        # All columns in one call, which over a network is one request.
        for arrays in tree.iterate(wanted, step_size=BLOCK_ROWS, library="np"):
            yield {name: _branch(arrays, name) for name in wanted}


def format_of(path: Location, setting: str, formats: dict[str, str] = FORMATS) -> str:
    # Files from the grid are named like this: sample.root.1
    suffix = PurePath(re.sub(r"\.\d+$", "", str(path))).suffix.lower()
    if suffix not in formats:
        raise InputError(
            f"{setting}: the name of '{path}' does not tell its format. "
            f"End it with one of {', '.join(formats)}."
        )
    return formats[suffix]


@contextmanager
def reading(path: Location, setting: str) -> Iterator[None]:
    """Turns whatever a library raises for this file into a message."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise InputError(f"{setting}: '{path}' is not UTF-8. Save it as such.") from error
    except InputError:
        raise
    # Every decompressor and deserialiser has errors of its own for a damaged file.
    except Exception as error:
        cause = " ".join(str(error).split())[:300]
        remedy = " Repair or replace the file." if isinstance(path, PurePath) else ""
        raise UnreadableError(f"{setting}: '{path}' cannot be read ({cause}).{remedy}") from error


def read_blocks(path: Location, request: Request) -> Iterator[Block]:
    readers = {"csv": csv_blocks, "parquet": _parquet_blocks, "root": _root_blocks}
    with reading(path, request.setting):
        yield from readers[format_of(path, request.setting)](path, request)
