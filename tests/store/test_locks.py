import errno
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from redescent.store import locks

HOLD = """
import pathlib
from redescent.store import locks
locks.LEASE_SECONDS = 1
with locks.Lock(pathlib.Path("lock")):
    print("held", flush=True)
    input()
"""


@pytest.mark.parametrize("code", [524, errno.ENOLCK, errno.ENOSYS])
def test_a_lease_holds_while_its_job_lives_and_no_longer(without_flock, monkeypatch, code):
    monkeypatch.setattr(locks, "LEASE_SECONDS", 1)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    options = {"env": os.environ | without_flock(code), **pipes}
    # The first is on another node, so that nobody can see its process die.
    elsewhere = "import socket; socket.gethostname = lambda: 'elsewhere'"
    first = subprocess.Popen([sys.executable, "-c", elsewhere + HOLD], **options)
    assert first.stdout.readline() == "held\n"
    assert socket.gethostname() not in Path("lock.lease").read_text()
    second = subprocess.Popen([sys.executable, "-c", HOLD], **options)
    second.stdin.write("\n")
    second.stdin.flush()
    with pytest.raises(subprocess.TimeoutExpired):
        second.wait(2)
    assert locks.Lock(Path("lock")).is_held
    first.kill()
    first.communicate()
    assert second.communicate(timeout=20)[0] == "held\n"
    assert not locks.Lock(Path("lock")).is_held
