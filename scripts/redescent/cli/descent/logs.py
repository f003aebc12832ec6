"""Reads the files of logs into one table, with a row for each row and each column of `--y`."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from redescent.cli.descent import names, wide
from redescent.cli.descent.query import Query
from redescent.data.cells import BadCell, parse_numbers
from redescent.data.cuts import grammar
from redescent.data.cuts.evaluation import CutInputs
from redescent.data.formats.base import ReadRequest, reading
from redescent.data.formats.csv_rows import Csv
from redescent.data.formats.text import read_text_blocks
from redescent.errors import InputError

SETTING = "FILE"


@dataclass(frozen=True)
class Log:
    # `x` and `y`; whether y is `logged`, which an empty cell is not and a NaN is; whether it has
    # a `percent` sign; the number of its `source`; and its `row` in the file.
    rows: pd.DataFrame
    # The files' other columns as text, with the same index.
    cells: pd.DataFrame
    # Each file with each of its columns of y.
    sources: list[tuple[Path, str]]
    # The column of the seeds, if there is one.
    seed: str | None

    @property
    def is_wide(self) -> bool:
        return len(self.sources) > len(dict(self.sources))

    def locate(self, rows: pd.DataFrame) -> str:
        """The file and the row that the first of `rows` comes from."""
        return f"'{self.sources[rows.source.iloc[0]][0]}', row {rows.row.iloc[0]}"


def _distinct(paths: Sequence[Path], notes: list[str]) -> list[Path]:
    """A file that is given twice, or a copy of one, is no second seed."""
    first: dict[bytes, Path] = {}
    for path in paths:
        if not path.is_file():
            raise InputError(f"{SETTING}: there is no file '{path}'.")
        with reading(path, SETTING), path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()
        if digest in first:
            notes.append(f"'{path}' is left out, since it is the same as '{first[digest]}'.")
        first.setdefault(digest, path)
    return list(first.values())


def _parse_cut(cut: str) -> grammar.Cut:
    try:
        return grammar.parse(cut)
    except ValueError as error:
        raise InputError(f"--where {cut[:80]!r}: {error}.") from None


def _seed_column(query: Query, headers: Sequence[Sequence[str]]) -> str | None:
    seeds = {name for header in headers for name in header if names.is_seed(name)}
    seeds -= {query.x, query.y, *query.by}
    if query.seed or "seed" in seeds:
        return query.seed or "seed"
    return seeds.pop() if len(seeds) == 1 else None


def _headers(query: Query, notes: list[str]) -> dict[Path, list[str]]:
    """The columns of each file. A run that crashed before it first logged y is left out."""
    headers = {}
    paths = _distinct(query.files, notes)
    for path in (path for path in paths if path.stat().st_size):
        with reading(path, SETTING):
            table = Csv.open(path, [query.x, query.y], SETTING)
            if any(map(len, table.batches())):
                headers[path] = table.names
    if not headers:
        raise InputError(f"{SETTING}: '{paths[0]}' has no rows.")
    with_y = {path: header for path, header in headers.items() if query.y in header}
    headers = with_y if 2 * len(with_y) > len(headers) else headers
    notes += (
        f"'{path}' is left out, as it has no {query.y!r}." for path in paths if path not in headers
    )
    return headers


def _read_cells(path: Path, request: ReadRequest) -> pd.DataFrame:
    """The wanted columns as text, indexed by their row in the file."""
    with reading(path, SETTING):
        blocks = [pa.table(block) for block in read_text_blocks(path, request)]
    cells: pd.DataFrame = pa.concat_tables(blocks).to_pandas()
    return cells.set_axis(cells.index + 1)


def _numbers(cells: pd.DataFrame, name: str, path: Path) -> pa.Array:
    """An empty cell gives null, and a percentage gives the number before its sign."""
    try:
        return parse_numbers(pc.utf8_rtrim(pa.array(cells[name], pa.string()), "% \xa0"))
    except BadCell as cell:
        place = f"'{path}', row {cells.index[cell.row]}, column {name!r}"
        raise InputError(f"{SETTING}: {place}: {cell.problem}") from None


def _passing(cells: pd.DataFrame, cut: grammar.Cut, path: Path) -> "pd.Series[float]":
    numbers = {name: np.asarray(_numbers(cells, name, path)) for name in cut.numbers}
    texts = {name: pa.array(cells[name], pa.string()) for name in cut.texts}
    return pd.Series(CutInputs(numbers, texts).passes(cut.tree), cells.index)


def read_log(query: Query, notes: list[str]) -> Log:
    cuts = [_parse_cut(cut) for cut in query.where]
    headers = _headers(query, notes)
    seed = _seed_column(query, list(headers.values()))
    asked = {
        query.x: "--x",
        **dict.fromkeys(query.by, "--by"),
        **({seed: "--seed"} if seed else {}),
    }
    in_cuts = {name: "--where" for cut in cuts for name in (*cut.numbers, *cut.texts)}

    sources: list[tuple[Path, str]] = []
    rows, others, n_undecided = [], [], 0
    for path, header in headers.items():
        ys = wide.y_columns(query.y, header, asked, path)
        if seed and len(ys) > 1:
            raise InputError(
                f"--y: {query.y!r} matches {ys[0]!r} and {ys[1]!r}, but the runs of '{path}' are "
                f"its rows, as it has the column {seed!r}. Name one column."
            )
        # The columns that were not asked for show whether rows differ in more than their seed.
        spare = [n for n in header if wide.SEPARATOR not in n and header.count(n) == 1]
        wanted = asked | dict.fromkeys(ys, "--y") | in_cuts
        wanted |= {name: SETTING for name in spare if name not in wanted}
        numbers = {query.x, *ys, *(name for cut in cuts for name in cut.numbers)}
        cells = _read_cells(path, ReadRequest(SETTING, wanted, numbers))
        for cut in cuts:
            passes = _passing(cells, cut, path)
            n_undecided += int((passes.isna() & (cells[ys] != "").any(axis=1)).sum())
            cells = cells[passes == 1]
        x, other = np.asarray(_numbers(cells, query.x, path)), cells.drop(columns=[query.x, *ys])
        for name in ys:
            y = _numbers(cells, name, path)
            part = {"x": x, "y": np.asarray(y), "logged": np.asarray(y.is_valid())}
            part |= {"percent": cells[name].str.endswith("%").to_numpy(), "row": cells.index.values}
            rows.append(pd.DataFrame(part).assign(source=len(sources)))
            others.append(other)
            sources.append((path, name))

    wide.require_one_metric(query.y, [name for _, name in sources])
    table = pd.concat(rows, ignore_index=True)
    if table.empty:
        raise InputError(f"--where: no row passes {' and '.join(map(repr, query.where))}.")
    if n_undecided:
        notes.append(f"Rows left out because a column of --where is empty there: {n_undecided}.")
    return Log(table, pd.concat(others, ignore_index=True).fillna(""), sources, seed)
