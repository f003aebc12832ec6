"""Finds the files behind a data set, and groups them into one source for each shard. Offline."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from redescent.data.cuts import grammar
from redescent.data.datasets import Dataset, EventSelection, JetSelection
from redescent.data.portal import published
from redescent.data.signal import signal_index
from redescent.errors import InputError
from redescent.fields import Strict
from redescent.store.identity import digest, file_digest

BUNDLED = "bundled:"
BUNDLED_FOLDER = Path(__file__).parent / "simulation" / "files"
# Typical values, for estimates that open no file.
BYTES_PER_ROW = 100
TRACKS_PER_JET = 8
# Raise one when its reader makes other values of the same files. This renames shards and runs.
READER_REVISIONS = {"events": 1, "jets": 1}

# A file here, or the address of one on an XRootD server.
Location = Path | str


class File(Strict):
    path: Path
    digest: str


class Remote(Strict):
    """Files and indexes of a record on the portal, which never changes what it has published."""

    record: int | str
    names: tuple[str, ...]
    exclude: tuple[str, ...]
    folder: Path | None

    @property
    def lasting_id(self) -> int | str:
        """ATLAS's record 93940 is also called atlas-93940, which must rename no run."""
        short = str(self.record).lower().removeprefix("atlas-")
        return int(short) if short.isdigit() else short


def _without_empty_lists(missing: list[Any]) -> list[Any]:
    """Saying that a column has no marker changes no row, and so must rename no run."""
    entries = ({k: v for k, v in e.items() if v} if isinstance(e, dict) else e for e in missing)
    return [entry for entry in entries if entry != {}]


class Source(Strict):
    """The files that make one shard: either `files` or `remote`."""

    dataset: str
    class_name: str | None
    files: tuple[File, ...] = ()
    remote: Remote | None = None
    selection: Annotated[EventSelection | JetSelection, Field(discriminator="kind")]

    def identify(self, content: Any) -> str:
        """Hash of `content` together with what is selected from it."""
        selection = self.selection.model_dump(mode="json", exclude_none=True)
        if "cut" in selection:
            # The parsed form, so that spaces or `&&` for `and` rename no run.
            selection["cut"] = grammar.parse(selection["cut"]).tree
        if "missing" in selection:
            selection["missing"] = _without_empty_lists(selection["missing"])
        return digest([content, selection, READER_REVISIONS[self.selection.kind]])

    @property
    def id(self) -> str:
        """The identity of the data: content and selection, but no path, server or class name."""
        if self.remote:
            return self.identify([self.remote.lasting_id, self.remote.names, self.remote.exclude])
        return self.identify([file.digest for file in self.files])

    @property
    def size(self) -> published.Size:
        """An estimate, made without opening a file."""
        if self.remote:
            sizes = [published.size(self.remote.lasting_id, name) for name in self.remote.names]
            return published.Size(*map(sum, zip(*sizes, strict=True)))
        n_bytes = sum(file.path.stat().st_size for file in self.files)
        return published.Size(n_bytes, n_bytes // BYTES_PER_ROW)

    @property
    def shard_bytes(self) -> int:
        """An estimate of the size of the shard."""
        selection = self.selection
        per_row = 4 * len(selection.features)
        if selection.kind == "jets":
            per_row = TRACKS_PER_JET * per_row + 18
        else:
            per_row += 8 * bool(selection.target) + 8 * bool(selection.group)
        return self.size.n_rows * (per_row + 8 * bool(selection.weight))

    @property
    def setting(self) -> str:
        return f"datasets.{self.dataset}"

    @property
    def files_setting(self) -> str:
        return f"{self.setting}.{f'classes.{self.class_name}' if self.class_name else 'files'}"


class Data(Strict):
    """A data set whose local files have been found and hashed."""

    name: str
    credit: str
    is_bundled_simulation: bool
    sources: tuple[Source, ...]
    allow_leaks: tuple[str, ...] = ()
    signal: str | None = None

    @property
    def selection(self) -> EventSelection | JetSelection:
        return self.sources[0].selection

    @property
    def features(self) -> tuple[str, ...]:
        return self.selection.features

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes that the config names. Those of a label column are not known yet."""
        return tuple(source.class_name for source in self.sources if source.class_name)


def source_ids(data: Data | None) -> tuple[str, ...]:
    return tuple(source.id for source in data.sources) if data else ()


def locate(file: str) -> Path:
    if file.startswith(BUNDLED):
        return BUNDLED_FOLDER / file.removeprefix(BUNDLED)
    return Path(os.path.expanduser(file))  # noqa: PTH111 (pathlib raises on an unknown user)


def _parquet_parts(folder: Path, setting: str) -> list[Path]:
    parts = [
        part
        for part in sorted(folder.rglob("*"))
        if part.suffix.lower() in (".parquet", ".pq")
        and part.is_file()
        # Spark and Dask keep unfinished parts and their notes under such names.
        and not any(name.startswith((".", "_")) for name in part.relative_to(folder).parts)
    ]
    if not parts:
        raise InputError(
            f"{setting}: the folder '{folder}' holds no Parquet files. "
            f"Name its files, as in '{folder / '*.csv'}'."
        )
    return parts


def find_files(name: str, setting: str) -> list[Path]:
    """The file of this name, the Parquet parts in this folder, or the matches of this pattern."""
    if (path := locate(name)).is_file():
        return [path]
    if path.is_dir():
        return _parquet_parts(path, setting)
    folder = BUNDLED_FOLDER if name.startswith(BUNDLED) else Path()
    pattern = str(locate(name.removeprefix(BUNDLED)))
    matches = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207 (may be absolute)
    if files := [folder / match for match in sorted(matches) if (folder / match).is_file()]:
        return files
    problem = "there is no file" if glob.escape(name) == name else "no file matches"
    raise InputError(
        f"{setting}: {problem} '{path}'. Correct the path, which is relative "
        f"to the working directory, '{Path.cwd()}'."
    )


def _contents(source: Source) -> Iterable[tuple[str, Location]]:
    if source.remote:
        return ((name, name) for name in source.remote.names)
    return ((file.digest, file.path) for file in source.files)


def _refuse_repeats(sources: Iterable[Source]) -> None:
    seen: dict[str, Location] = {}
    for source in sources:
        for content, name in _contents(source):
            if content in seen:
                raise InputError(
                    f"{source.files_setting}: '{name}' has the same content as '{seen[content]}', "
                    "so its events would be used twice. Remove one of them."
                )
            seen[content] = name


def resolve(name: str, dataset: Dataset) -> Data:
    classes, exclude = (dataset.classes, dataset.exclude) if dataset.kind == "events" else ({}, {})
    groups: dict[Any, tuple[str, ...]] = classes or {None: dataset.files or ()}
    kind = EventSelection if dataset.kind == "events" else JetSelection
    selection = kind(**dataset.model_dump(include=set(kind.model_fields)))
    sources = []
    for class_name, names in groups.items():
        source = Source(dataset=name, class_name=class_name, selection=selection)
        if dataset.record:
            remote = Remote(
                record=dataset.record,
                names=tuple(sorted(names)),
                exclude=tuple(sorted(exclude.get(class_name, ()))),
                folder=None if dataset.folder is None else locate(dataset.folder),
            )
            sources.append(source.model_copy(update={"remote": remote}))
        else:
            paths = [path for file in names for path in find_files(file, source.files_setting)]
            files = tuple(File(path=path, digest=file_digest(path)) for path in paths)
            sources.append(source.model_copy(update={"files": files}))
    _refuse_repeats(sources)
    if dataset.signal is not None and dataset.target:
        raise InputError(
            f"datasets.{name}.signal: a regression has no classes. Remove the setting."
        )
    if classes:
        signal_index(list(classes), dataset.signal, name)

    credit = dataset.credit or f"data set {name}"
    resolved = (file.path.resolve() for source in sources for file in source.files)
    is_bundled = any(path.is_relative_to(BUNDLED_FOLDER.resolve()) for path in resolved)
    if is_bundled:
        credit = "simulated data (Pythia 8), not ATLAS data"
    elif n_excluded := sum(map(len, exclude.values())):
        credit += f" without {n_excluded} of its files"
    return Data(
        name=name,
        credit=credit,
        is_bundled_simulation=is_bundled,
        sources=tuple(sources),
        allow_leaks=dataset.allow_leaks,
        signal=dataset.signal,
    )
