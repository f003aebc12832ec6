import os
from pathlib import Path

import pytest

from redescent.store.identity import code_digest, file_digest


def test_a_digest_follows_content_even_if_size_and_time_are_kept():
    path = Path("a.csv")
    path.write_text("abc")
    assert file_digest(path).startswith("ba7816bf8f01cfea")  # FIPS 180-2, appendix B.1
    stat = path.stat()
    Path("b.csv").write_text("abd")
    os.utime("b.csv", ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert file_digest(Path("b.csv").replace(path)).startswith("a52d159f262b2c6d")


def test_an_unchanged_file_is_read_once(monkeypatch):
    path = Path("a.csv")
    path.write_text("abc")
    first = file_digest(path)
    monkeypatch.delattr("hashlib.file_digest")
    assert file_digest(path) == first


def test_the_code_digest_sees_every_folder_and_refuses_to_hash_nothing():
    package = Path("package")
    with pytest.raises(FileNotFoundError):
        code_digest(package)
    digests = set()
    for name, text in [("a.py", ""), ("a.py", "x"), ("new/deep/b.py", ""), ("new/page.html", "")]:
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        (package / name).write_text(text)
        digests.add(code_digest(package))
    assert len(digests) == 4
    assert code_digest(package.rename("moved")) in digests
