"""Streams named columns out of flat tables: CSV, Parquet and ROOT."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from redescent.datasets import EventSelection
from redescent.errors import InputError, UnreadableError, suggest
from redescent.sources import Location, Source

BLOCK_ROWS = 100_000
DELIMITERS = ",;\t|"
TREE_CLASSES = ["TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple"]
FORMATS = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ".gz"], "csv"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    ".root": "root",
}

Block = dict[str, pa.Array]


def _wanted(source: Source) -> dict[str, str]:
    """The columns to read, each with the setting that asks for it."""
    assert isinstance(source.selection, EventSelection)
    wanted = dict.fromkeys(source.selection.features, f"{source.setting}.features")
    if label := source.selection.label:
        wanted[label] = f"{source.setting}.label"
    return wanted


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


def _csv_header(
    path: Location, features: Collection[str], setting: str
) -> tuple[list[str], str, int]:
    """The column names, the delimiter, and the number of lines up to the first row."""
    with io.TextIOWrapper(pa.input_stream(path), encoding="utf-8-sig") as text:
        filled = (entry for entry in enumerate(text, 1) if entry[1].strip(DELIMITERS + " \n"))
        n_lines, line = next(filled, (0, ""))
    readings = {
        delimiter: [n.strip() for n in next(csv.reader([line], delimiter=delimiter), [])]
        for delimiter in DELIMITERS
    }
    delimiter = max(readings, key=lambda d: (len({*features} & {*readings[d]}), len(readings[d])))
    names = readings[delimiter]
    if not {*features} & {*names} and not any(names[1:]):
        raise InputError(
            f"{setting}: '{path}' starts with {line.strip()[:60]!r}. Its first line must "
            "name the columns, separated by commas, semicolons or tabs."
        )
    return names, delimiter, n_lines


def open_csv(
    path: Location, features: Collection[str], setting: str
) -> tuple[list[str], str, Iterator[pa.RecordBatch]]:
    """The column names, the delimiter, and the rows that are not blank."""
    names, delimiter, n_lines = _csv_header(path, features, setting)

    def batches() -> Iterator[pa.RecordBatch]:
        # As text, so that no type is guessed from the first rows and a bad cell can be named.
        for batch in pyarrow.csv.open_csv(
            path,
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=n_lines, use_threads=False),
            # No invalid_row_handler: a Python callback in Arrow's threads can abort the exit.
            pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ):
            yield batch.filter(sum(pc.binary_length(c).to_numpy() for c in batch.columns) > 0)

    return names, delimiter, batches()


def csv_blocks(
    path: Location, wanted: Mapping[str, str], numbers: Collection[str], setting: str
) -> Iterator[Block]:
    """Columns of text. Those of `numbers` have a point as their decimal mark."""
    names, delimiter, batches = open_csv(path, numbers, setting)
    _columns(wanted, path, names)
    marks: set[str] = set()
    for batch in batches:
        block = {name: pc.utf8_trim_whitespace(batch[name]) for name in wanted}
        if delimiter != ",":
            for name in numbers:
                marks |= {m for m in ".," if pc.any(pc.match_substring(block[name], m)).as_py()}
                block[name] = pc.replace_substring(block[name], ",", ".")
            if len(marks) > 1:
                raise InputError(
                    f"{setting}: the numbers in '{path}' have both points and commas. "
                    "Save them with one decimal mark and no thousands separator."
                )
        yield block


def _csv_blocks(source: Source, path: Location) -> Iterator[Block]:
    return csv_blocks(path, _wanted(source), source.selection.features, source.setting)


def _parquet_blocks(source: Source, path: Location) -> Iterator[Block]:
    with pyarrow.parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
        wanted = _columns(_wanted(source), path, file.schema_arrow.names)
        for batch in file.iter_batches(BLOCK_ROWS, columns=wanted, use_threads=False):
            yield {name: batch[name] for name in wanted}


def open_root(path: Location) -> Any:
    import uproot

    # A cached file system would hand a second try the dead handle of the first.
    return uproot.open({path: None}, array_cache=None, skip_instance_cache=True)


def _root_blocks(source: Source, path: Location) -> Iterator[Block]:
    assert isinstance(source.selection, EventSelection)
    with open_root(path) as file:
        trees = file.keys(filter_classname=TREE_CLASSES, cycle=False)
        # A grid job that selected no event may have written only its histograms.
        if source.remote and not trees:
            print(f"'{path}' has no tree, and so no events")
            return
        name = source.selection.tree or (trees[0] if len(trees) == 1 else "")
        if name not in trees:
            problem = f"has no tree {name!r}" if name else "does not have exactly one tree"
            raise InputError(f"{source.setting}.tree: '{path}' {problem}. {suggest(name, trees)}")
        tree = file[name]
        # An empty tree may have no branches either.
        if tree.num_entries == 0:
            return
        wanted = _columns(_wanted(source), path, tree.keys())
        # All columns in one call, which over a network is one request.
        for arrays in tree.iterate(wanted, step_size=BLOCK_ROWS, library="np"):
            # A branch of arrays becomes a column of lists, which is refused with the other types.
            yield {name: pa.array(a if a.ndim == 1 else a.tolist()) for name, a in arrays.items()}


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
        raise UnreadableError(
            f"{setting}: '{path}' cannot be read ({cause}). Repair or replace the file."
        ) from error


def read_blocks(source: Source, path: Location) -> Iterator[Block]:
    readers = {"csv": _csv_blocks, "parquet": _parquet_blocks, "root": _root_blocks}
    with reading(path, source.setting):
        yield from readers[format_of(path, source.setting)](source, path)
