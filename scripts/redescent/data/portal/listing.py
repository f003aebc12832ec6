"""The files of a record, as the portal's API lists them. Nothing in its answer is trusted."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from redescent import store
from redescent.data.portal.access import Access
from redescent.data.sources import Remote, Source
from redescent.errors import InputError, suggest
from redescent.store.identity import digest

_URI = re.compile(r"root://(?P<server>[\w.-]+(:\d{1,5})?)/*(?P<path>(/+[^/?#\\\x00-\x1f]+)+)")


def parse_adler32(text: object) -> int:
    # Some records lack the prefix, or the leading zeros.
    return int(str(text).lower().removeprefix("adler32:"), 16)


class _Listed(BaseModel):
    uri: str
    size: int = Field(ge=0)
    checksum: Annotated[int, BeforeValidator(parse_adler32)]
    availability: object = None

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]


class _Index(BaseModel):
    key: str
    files: list[_Listed]


class _State(BaseModel):
    """Where the portal notes that a file has gone to tape or come back. `files` is not updated."""

    key: str = ""
    uri: str = ""
    availability: object = None


class _Metadata(BaseModel):
    files: list[_Listed] | None = None
    states: list[_State] | None = Field(None, alias="_files")
    indices: list[_Index] | None = Field(None, alias="_file_indices")


class Listing(BaseModel):
    metadata: _Metadata


@dataclass(frozen=True)
class Entry:
    """One file of a record."""

    server: str
    path: str
    size: int
    adler32: int
    online: bool = True
    # An index may hold far more than a disk, so its files are not kept after a download.
    indexed: bool = False

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def uri(self) -> str:
        return f"root://{self.server}/{self.path}"

    @property
    def id(self) -> str:
        return digest([self.path, self.size, self.adler32])

    @property
    def download(self) -> Path:
        """Where it is saved. Of the portal's name, only harmless letters are used."""
        return store.DOWNLOADS / f"{self.id}-{re.sub(r'[^A-Za-z0-9._+-]', '_', self.name)[-100:]}"

    @property
    def partial(self) -> Path:
        return self.download.with_name(f"{self.download.name}.part")

    def route(self, remote: Remote, access: Access) -> Literal["folder", "xrootd", "https"]:
        if remote.folder:
            return "folder"
        return access.transport if re.search(r"\.root(\.\d+)?$", self.name) else "https"


def saved_path(record: int | str) -> Path:
    return store.DOWNLOADS / f"record-{record}.json"


def saved_listing(record: int | str) -> Listing | None:
    if not (path := saved_path(record)).exists():
        return None
    try:
        return Listing.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise InputError(f"'{path}' is not the portal's answer for a record. Delete it.") from error


def _entry(file: _Listed, indexed: bool, source: Source) -> Entry:
    match = _URI.fullmatch(file.uri)
    if not match or ".." in match["path"].split("/") or "::" in file.uri:
        raise InputError(
            f"{source.files_setting}: the portal lists {file.uri!r}, which is no plain address "
            "of a file. Check the setting `portal`."
        )
    online = file.availability != "on demand"
    return Entry(match["server"], match["path"], file.size, file.checksum, online, indexed)


def named_entries(source: Source, listing: Listing) -> list[Entry]:
    """The files that this source names, in an order that does not depend on the portal's."""
    assert source.remote
    indices = {index.key: index.files for index in listing.metadata.indices or ()}
    states = {(s.uri or s.key).rpartition("/")[2]: s for s in listing.metadata.states or ()}
    direct = [
        file.model_copy(update={"availability": states.get(file.name, file).availability})
        for file in listing.metadata.files or ()
    ]
    every = [*direct, *(file for files in indices.values() for file in files)]
    chosen: dict[str, Entry] = {}
    for name in source.remote.names:
        files = indices.get(name) or [file for file in every if file.name == name]
        if not files:
            raise InputError(
                f"{source.files_setting}: record {source.remote.record} has no file or index "
                f"{name!r}. {suggest(name, [*indices, *(file.name for file in direct)])}"
            )
        chosen |= {e.path: e for e in (_entry(file, name in indices, source) for file in files)}
    return [entry for _, entry in sorted(chosen.items())]


def entries(source: Source, listing: Listing) -> list[Entry]:
    """The files of this source, without those that the config excludes."""
    assert source.remote
    named = named_entries(source, listing)
    names = [entry.name for entry in named]
    for name in source.remote.exclude:
        if name not in names:
            raise InputError(
                f"{source.setting}.exclude.{source.class_name}: this class has no file {name!r}. "
                f"{suggest(name, names)}"
            )
    return [entry for entry in named if entry.name not in source.remote.exclude]
