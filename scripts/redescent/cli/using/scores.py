"""Writes scores to a file, a block at a time."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

# Each block is (rows, columns).
Writer = Callable[[Path, Sequence[str], Iterable[Any]], None]


def _by_arrow(writer: Any, path: Path, names: Sequence[str], blocks: Iterable[Any]) -> None:
    import pyarrow as pa

    with writer(str(path), pa.schema(dict.fromkeys(names, pa.float64()))) as file:
        for block in blocks:
            file.write_table(pa.table([*block.T], names))


def _csv(path: Path, names: Sequence[str], blocks: Iterable[Any]) -> None:
    from pyarrow.csv import CSVWriter

    _by_arrow(CSVWriter, path, names, blocks)


def _parquet(path: Path, names: Sequence[str], blocks: Iterable[Any]) -> None:
    from pyarrow.parquet import ParquetWriter

    _by_arrow(partial(ParquetWriter, use_dictionary=False), path, names, blocks)


def _root(path: Path, names: Sequence[str], blocks: Iterable[Any]) -> None:
    import uproot

    with path.open("w+b") as opened, uproot.recreate(opened) as file:
        tree = file.mktree("scores", dict.fromkeys(names, "float64"))
        for block in blocks:
            tree.extend(dict(zip(names, block.T.copy(), strict=True)))


WRITERS: dict[str, Writer] = {".csv": _csv, ".parquet": _parquet, ".root": _root}
