"""Streams named columns out of flat tables: CSV, Parquet and ROOT."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from redescent.datasets import EventSelection, Source
from redescent.errors import InputError, suggest

BLOCK_ROWS = 50_000
DELIMITERS = ",;\t|"

Block = dict[str, pa.Array]


def _columns(source: Source, path: Path, present: Sequence[str]) -> list[str]:
    """The columns to read, once it is clear that the file has each of them exactly once."""
    assert isinstance(source.selection, EventSelection)
    label = source.selection.label
    wanted = [*source.selection.features, *([label] if label else [])]
    for name in wanted:
        setting = f"{source.setting}.{'label' if name == label else 'features'}"
        if name not in present:
            raise InputError(
                f"{setting}: '{path}' has no column {name!r}. {suggest(name, present)}"
            )
        if present.count(name) > 1:
            raise InputError(f"{setting}: '{path}' has two columns {name!r}. Rename one.")
    return wanted


def _csv_header(source: Source, path: Path) -> tuple[list[str], str, int]:
    """The column names, the delimiter, and the number of lines up to the first row."""
    with io.TextIOWrapper(pa.input_stream(path), encoding="utf-8-sig") as text:
        filled = (entry for entry in enumerate(text, 1) if entry[1].strip(DELIMITERS + " \n"))
        n_lines, line = next(filled, (0, ""))
    readings = {
        delimiter: [n.strip() for n in next(csv.reader([line], delimiter=delimiter), [])]
        for delimiter in DELIMITERS
    }
    features = set(source.selection.features)
    delimiter = max(readings, key=lambda d: (len(features & {*readings[d]}), len(readings[d])))
    names = readings[delimiter]
    if not features & {*names} and (len(names) < 2 or "" in names[1:]):
        raise InputError(
            f"{source.setting}: '{path}' starts with {line.strip()[:60]!r}. Its first line must "
            "name the columns, separated by commas, semicolons or tabs."
        )
    return names, delimiter, n_lines


def _csv_blocks(source: Source, path: Path) -> Iterator[Block]:
    names, delimiter, n_lines = _csv_header(source, path)
    wanted = _columns(source, path, names)
    # As text, so that no type is guessed from the first rows and a bad cell can be named.
    reader = pyarrow.csv.open_csv(
        path,
        pyarrow.csv.ReadOptions(column_names=names, skip_rows=n_lines, use_threads=False),
        # No invalid_row_handler: a Python callback in Arrow's threads can abort the exit.
        pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    marks: set[str] = set()
    for batch in reader:
        filled = sum(pc.binary_length(column).to_numpy() for column in batch.columns) > 0
        block = {name: pc.utf8_trim_whitespace(batch[name].filter(filled)) for name in wanted}
        if delimiter != ",":
            for name in source.selection.features:
                marks |= {m for m in ".," if pc.any(pc.match_substring(block[name], m)).as_py()}
                block[name] = pc.replace_substring(block[name], ",", ".")
            if len(marks) > 1:
                raise InputError(
                    f"{source.setting}: the numbers in '{path}' have both points and commas. "
                    "Save them with one decimal mark and no thousands separator."
                )
        yield block


def _parquet_blocks(source: Source, path: Path) -> Iterator[Block]:
    with pyarrow.parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
        wanted = _columns(source, path, file.schema_arrow.names)
        for batch in file.iter_batches(BLOCK_ROWS, columns=wanted, use_threads=False):
            yield {name: batch[name] for name in wanted}


def _root_blocks(source: Source, path: Path) -> Iterator[Block]:
    import uproot

    assert isinstance(source.selection, EventSelection)
    with uproot.open({path: None}, array_cache=None) as file:
        tables = ["TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple"]
        trees = file.keys(filter_classname=tables, cycle=False)
        name = source.selection.tree or (trees[0] if len(trees) == 1 else "")
        if name not in trees:
            problem = f"has no tree {name!r}" if name else "does not have exactly one tree"
            raise InputError(f"{source.setting}.tree: '{path}' {problem}. {suggest(name, trees)}")
        tree = file[name]
        # An empty tree may have no branches either.
        if tree.num_entries == 0:
            return
        wanted = _columns(source, path, tree.keys())
        for start in range(0, tree.num_entries, BLOCK_ROWS):
            rows = {"entry_start": start, "entry_stop": start + BLOCK_ROWS, "library": "np"}
            arrays = {name: tree[name].array(**rows) for name in wanted}
            # A branch of arrays becomes a column of lists, which is refused with the other types.
            yield {name: pa.array(a if a.ndim == 1 else a.tolist()) for name, a in arrays.items()}


_READERS = {
    ".csv": _csv_blocks,
    ".tsv": _csv_blocks,
    ".txt": _csv_blocks,
    ".gz": _csv_blocks,
    ".parquet": _parquet_blocks,
    ".pq": _parquet_blocks,
    ".root": _root_blocks,
}


def read_blocks(source: Source, path: Path) -> Iterator[Block]:
    # Files from the grid are named like this: sample.root.1
    suffix = Path(re.sub(r"\.\d+$", "", path.name)).suffix.lower()
    if suffix not in _READERS:
        raise InputError(
            f"{source.setting}: the name of '{path}' does not tell its format. "
            f"End it with one of {', '.join(_READERS)}."
        )
    try:
        yield from _READERS[suffix](source, path)
    except UnicodeDecodeError as error:
        raise InputError(f"{source.setting}: '{path}' is not UTF-8. Save it as such.") from error
    except InputError:
        raise
    # Every decompressor and deserialiser has errors of its own for a damaged file.
    except Exception as error:
        cause = " ".join(str(error).split())[:300]
        raise InputError(
            f"{source.setting}: '{path}' cannot be read ({cause}). Repair or replace the file."
        ) from error
