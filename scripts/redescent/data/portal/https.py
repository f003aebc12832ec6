"""Fetches listings and whole files from the portal."""

import re
import time
import zlib
from pathlib import Path

import requests
from pydantic import ValidationError
from rich.filesize import decimal

from redescent.data.portal.access import Access
from redescent.data.portal.listing import Entry, Listing, saved_listing, saved_path
from redescent.data.portal.requesting import get, retry
from redescent.data.sources import Remote
from redescent.errors import InputError, UnreadableError
from redescent.store import atomic

CHUNK_BYTES = 2**20
PROGRESS_SECONDS = 10
# At the default pace, these give up after half a minute and after half an hour.
LISTING_TRIES, FILE_TRIES = 4, 10


def listing(remote: Remote, access: Access) -> Listing:
    """The record's list of files. It is fetched each time, as files may have come off tape.

    With a local `folder` of the files, a saved list is enough.
    """
    if remote.folder and (saved := saved_listing(remote.record)):
        return saved
    url = access.url(f"/api/records/{remote.record}")

    def ask() -> Listing:
        with get(url, access, {"Accept": "application/json"}) as response:
            try:
                found = Listing.model_validate_json(response.content)
            except ValidationError as error:
                first = error.errors()[0]
                cause = " ".join([*map(str, first["loc"]), first["msg"]])
                raise UnreadableError(f"{url} does not answer with a record ({cause}).") from None
            atomic.write(saved_path(remote.record), response.content.decode())
            return found

    try:
        return retry(ask, LISTING_TRIES, access)
    except UnreadableError as error:
        if saved := saved_listing(remote.record):
            print(f"{error} Going on with its earlier answer.")
            return saved
        remedy = "Check the network and the setting `portal`"
        if remote.folder:
            remedy += f", or fetch that page elsewhere and save it as '{saved_path(remote.record)}'"
        raise InputError(f"{error} {remedy}.") from error


def adler32(path: Path) -> int:
    value = zlib.adler32(b"")
    with path.open("rb") as file:
        while chunk := file.read(CHUNK_BYTES):
            value = zlib.adler32(chunk, value)
    return value


class _Transfer:
    """A partial file, with the checksum of what it holds so far."""

    def __init__(self, entry: Entry, access: Access) -> None:
        self.entry, self.partial, self.access = entry, entry.partial, access
        self.url = access.url(entry.path)
        self.partial.touch()
        self.size, self.adler32 = self.partial.stat().st_size, adler32(self.partial)

    def _start_again(self) -> None:
        self.partial.write_bytes(b"")
        self.size, self.adler32 = 0, zlib.adler32(b"")

    def _first_byte(self, response: requests.Response) -> int:
        """The offset at which this response starts. Raises if it is not the expected file."""
        if "html" in response.headers.get("Content-Type", ""):
            raise UnreadableError(f"{self.url} answers with a web page in place of the file.")
        start, total = "0", response.headers.get("Content-Length", str(self.entry.size))
        if response.status_code == 206:
            span = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", ""))
            if not span or int(span[1]) not in (0, self.size):
                self._start_again()
                raise UnreadableError(f"{self.url} answers with a part that was not asked for.")
            start, total = span.groups()
        if total != str(self.entry.size):
            raise UnreadableError(
                f"{self.url} has {total} bytes, where the record says {self.entry.size}."
            )
        return int(start)

    def _stream(self, response: requests.Response) -> None:
        started = shown = time.monotonic()
        first = self.size
        with self.partial.open("ab") as file:
            # Undecoded: a server may call a .gz file's own compression an encoding.
            while chunk := response.raw.read1(CHUNK_BYTES, decode_content=False):
                file.write(chunk)
                self.size += len(chunk)
                self.adler32 = zlib.adler32(chunk, self.adler32)
                if self.size >= self.entry.size or time.monotonic() > shown + PROGRESS_SECONDS:
                    shown = time.monotonic()
                    rate = decimal(round((self.size - first) / max(shown - started, 1e-3)))
                    done = f"{decimal(self.size)} of {decimal(self.entry.size)}"
                    print(f"{self.entry.name}: {done}, {rate}/s")
                if self.size >= self.entry.size:
                    return
        raise UnreadableError(f"The connection to {self.url} ended early.")

    def _request_the_rest(self, size_before: int) -> None:
        headers = {"Accept-Encoding": "identity"}
        if self.size:
            headers["Range"] = f"bytes={self.size}-"
        try:
            with get(self.url, self.access, headers) as response:
                if self._first_byte(response) == 0:
                    self._start_again()
                self._stream(response)
        except UnreadableError:
            # A cut connection counts as a failure only if it brought nothing new.
            if self.size <= size_before:
                raise

    def is_whole(self) -> bool:
        """Fetch the rest, and tell whether the file is the record's."""
        while (size_before := self.size) < self.entry.size:
            retry(lambda: self._request_the_rest(size_before), FILE_TRIES, self.access)
        return (self.size, self.adler32) == (self.entry.size, self.entry.adler32)


def download(entry: Entry, access: Access) -> Path:
    """Fetch a file. It keeps the ending .part until its size and checksum match the record."""
    partial = entry.partial
    partial.parent.mkdir(parents=True, exist_ok=True)
    if entry.download.exists():
        entry.download.replace(partial)
    for _ in range(2):
        transfer = _Transfer(entry, access)
        try:
            if transfer.is_whole():
                return partial.replace(entry.download)
        except UnreadableError as error:
            raise InputError(f"{error} Start again later; the download will go on.") from error
        partial.unlink()
        print(f"{entry.name}: the checksum is wrong, so the file is discarded")
    raise InputError(
        f"{transfer.url} has twice had the wrong checksum, adler32 {transfer.adler32:08x} where "
        f"the record says {entry.adler32:08x}. Start again later, or set another `portal`."
    )
