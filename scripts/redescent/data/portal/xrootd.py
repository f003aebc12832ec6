"""Asks an XRootD server about a file, before uproot reads its columns there."""

import importlib.util
import os

from redescent.data.portal.listing import Entry, parse_adler32
from redescent.errors import InputError, UnreadableError

TIMEOUT_SECONDS = 20
REMEDY = "Set `transport: https` to fetch whole files from the portal instead."
_ANSWERED_WITH_AN_ERROR = 400


def prepare_client() -> None:
    """Left to itself the client tries a closed port for many minutes, and then refuses to try it
    for half an hour. Call this before its import."""
    if not all(map(importlib.util.find_spec, ("XRootD", "fsspec_xrootd"))):
        raise InputError(
            "transport: reading over XRootD needs its client, which is not installed. Type `pip "
            f"install xrootd fsspec-xrootd`. {REMEDY}"
        )
    options = {"CONNECTIONWINDOW": 15, "CONNECTIONRETRY": 1, "STREAMERRORWINDOW": 0}
    for name, value in {**options, "REQUESTTIMEOUT": 300}.items():
        os.environ.setdefault(f"XRD_{name}", str(value))


def verify(entry: Entry) -> None:
    """Columns cannot be checked against a file's checksum, so the server's own must match."""
    from XRootD import client
    from XRootD.client.flags import QueryCode

    server = client.FileSystem(f"root://{entry.server}")
    status, stat = server.stat(entry.path, timeout=TIMEOUT_SECONDS)
    cause = status.message.strip()
    if status.code == _ANSWERED_WITH_AN_ERROR:
        raise UnreadableError(f"transport: {entry.uri} cannot be opened ({cause}).")
    if not status.ok:
        raise UnreadableError(
            f"transport: the XRootD server {entry.server} cannot be reached ({cause}). "
            "Some sites block its port, 1094."
        )
    status, answer = server.query(QueryCode.CHECKSUM, entry.path, timeout=TIMEOUT_SECONDS)
    kind, _, value = answer.decode().strip("\0\n ").partition(" ") if status.ok else ("", "", "")
    if stat.size != entry.size or (kind == "adler32" and parse_adler32(value) != entry.adler32):
        raise InputError(
            f"transport: the size or checksum of {entry.uri} is not the record's. {REMEDY}"
        )
