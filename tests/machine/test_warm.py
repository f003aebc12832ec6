"""Jobs that share their imports behave like processes of their own."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from redescent.machine import warm

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="jobs fork only under Linux")
JOB = """
import os, signal, sys, time
from redescent.machine.warm import run_warm

def work(arguments):
    print(os.getpid(), os.getcwd(), os.environ["WORD"], sep="\\n", flush=True)
    exec(arguments[0])
    return "# stay" in arguments[0]

run_warm("kind", sys.argv[1:], lambda: print("imported", file=sys.stderr), work)
"""


def start(code, word="", **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", JOB, code]
    return subprocess.Popen(command, env={**os.environ, "WORD": word}, **pipes, **options)


def wait_until_gone(pid):
    deadline, status = time.monotonic() + 30, Path(f"/proc/{pid}/cmdline")
    while status.exists() and status.read_bytes():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture(autouse=True)
def folder(monkeypatch):
    with tempfile.TemporaryDirectory(prefix=f"{os.getpid()}-") as name:
        monkeypatch.setenv(warm.VARIABLE, name)
        assert start("pass").communicate()[1] == "imported\n"
        yield Path(name)


@pytest.mark.parametrize(
    ("code", "status", "errors"),
    [
        ("pass", 0, ""),
        ("sys.exit(75)", 75, ""),
        ("sys.exit('Error: no')", 1, "Error: no\n"),
        ("1 / 0", 1, "ZeroDivisionError: division by zero\n"),
        ("os.kill(os.getpid(), 9)", 1, "killed, perhaps for its memory.\n"),
    ],
)
def test_a_later_job_has_its_own_folder_environment_output_and_status(
    tmp_path, code, status, errors
):
    job = start(code, "é\tb", cwd=tmp_path)
    output, found = job.communicate()
    worker, *rest = output.splitlines()
    assert (job.returncode, rest) == (status, [str(tmp_path), "é\tb"])
    assert (int(worker) != job.pid, found.endswith(errors), "imported" in found) == (
        True,
        True,
        False,
    )


def test_a_worker_stays_only_after_a_job_that_allows_it_and_ends_well(tmp_path):
    def worker(code, **options):
        pid, *rest = start(code, **options).communicate()[0].splitlines()
        return int(pid), rest

    first, _ = worker("sys.kept = 'from before' # stay")
    assert worker("print(sys.kept)", word="b", cwd=tmp_path) == (
        first,
        [str(tmp_path), "b", "from before"],
    )
    later = [worker(code)[0] for code in ("1 / 0 # stay", "pass # stay")]
    assert len({first, *later}) == 3
    wait_until_gone(later[-1])


def test_a_signal_reaches_the_work_and_a_kill_ends_it():
    job = start("signal.signal(15, lambda *_: sys.exit(75)); print(flush=True); time.sleep(99)")
    for _ in range(4):
        job.stdout.readline()
    job.terminate()
    assert job.wait(30) == 75
    job = start("time.sleep(99)")
    worker = int(job.stdout.readline())
    job.kill()
    wait_until_gone(worker)


def test_a_job_whose_server_has_died_does_the_work_itself():
    server = int(start("print(os.getppid())").communicate()[0].split()[-1])
    os.kill(server, signal.SIGKILL)
    wait_until_gone(server)
    job = start("pass")
    assert (int(job.communicate()[0].split()[0]), job.returncode) == (job.pid, 0)


def test_the_server_ends_with_the_workflow(folder):
    server = int(start("print(os.getppid())").communicate()[0].split()[-1])
    (folder / "kind").unlink()
    folder.rmdir()
    wait_until_gone(server)
