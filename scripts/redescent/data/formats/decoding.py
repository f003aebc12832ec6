"""Streams the text of a file, whatever its compression and encoding."""

import codecs
import io
import lzma
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath
from typing import IO

import pyarrow as pa

from redescent.data.formats.base import suffix_of
from redescent.data.sources import Location

BLOCK_BYTES = 2**21
ARROW_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
# A table has too few words to tell other code pages apart. Its digits are the same in all of them.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


class NotOneTable(Exception):
    """An archive does not hold exactly one file."""


@contextmanager
def _unpacked(path: Location) -> Iterator[IO[bytes] | lzma.LZMAFile]:
    suffix = suffix_of(path)
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            # macOS adds hidden files to its archives.
            names = [n for n in archive.namelist() if n[-1] != "/" and PurePath(n).name[0] != "."]
            if len(names) != 1:
                raise NotOneTable(f"holds {len(names)} files. Unpack it, and name the tables")
            with archive.open(names[0]) as member:
                yield member
    else:
        codec = ARROW_CODECS.get(suffix)
        with lzma.open(path) if suffix == ".xz" else pa.input_stream(path, codec) as stream:
            yield stream


def _encoding(content: bytes) -> str:
    import charset_normalizer

    # Only one character is judged for how much it looks like prose, since that test takes a
    # column of "Ω" in UTF-8 for Japanese. All of the content must still be valid in the encoding.
    best = charset_normalizer.from_bytes(
        content, steps=1, chunk_size=1, cp_isolation=ENCODINGS, preemptive_behaviour=False
    ).best()
    if best is None:
        raise UnicodeError
    return best.encoding


def _pieces(path: Location) -> Iterator[str]:
    decoder = None
    with _unpacked(path) as stream:
        while content := stream.read(BLOCK_BYTES):
            # ASCII reads the same in each encoding, so the first block with more than that decides.
            if decoder is None and content.isascii():
                yield content.decode()
            elif decoder is None:
                # The block must not end within a character.
                while content[-1] > 127 and (more := stream.read(4)):
                    content += more
                decoder = codecs.getincrementaldecoder(_encoding(content))()
                yield decoder.decode(content).removeprefix("\ufeff")
            else:
                yield decoder.decode(content)
    if decoder:
        yield decoder.decode(b"", final=True)


def text_blocks(path: Location) -> Iterator[str]:
    """Blocks of whole lines, each of which ends in a line feed."""
    newlines, rest = io.IncrementalNewlineDecoder(None, translate=True), ""
    for piece in _pieces(path):
        text = rest + newlines.decode(piece)
        end = text.rfind("\n") + 1
        rest = text[end:]
        if end:
            yield text[:end]
    # DOS programs end a file with Ctrl-Z.
    if rest := rest.removesuffix("\x1a"):
        yield rest + "\n"
