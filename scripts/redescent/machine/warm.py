"""Lets the local jobs of a workflow share their imports, which take longer than a small run.

The first job of a kind leaves a copy of itself behind, once it has imported its libraries. Later
jobs hand their arguments and their output to that copy, which forks to do the work. A job that
finds no such server, or loses it before the work begins, does the work itself.

A worker may stay for the next job, which then finds JAX started and its functions compiled.
"""

import atexit
import fcntl
import json
import os
import resource
import select
import shutil
import signal
import socket
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

# Names a folder of the user's alone, whose name starts with the process id of the workflow.
VARIABLE = "REDESCENT_WARM_JOBS"
STOPPING = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
# A worker waits this long for another job. The server leaves it a moment to take one.
IDLE_SECONDS, HEAD_START_SECONDS = 2, 0.02
# These limits bound the memory that a worker holds between jobs, which Snakemake does not count.
MOST_JOBS, MOST_KILOBYTES = 25, 1_500_000

# Tells whether the process is fit for another job.
Work = Callable[[list[str]], bool]


def share_imports() -> None:
    """Call it in the process that starts the jobs. Only under Linux is a fork of them safe."""
    if sys.platform == "linux" and VARIABLE not in os.environ:
        os.environ[VARIABLE] = folder = tempfile.mkdtemp(prefix=f"{os.getpid()}-redescent-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)


def _hand_over(address: Path, arguments: list[str]) -> None:
    """Ends this process as the work ends. It returns only if no server has taken the work."""
    with socket.socket(socket.AF_UNIX) as server, server.makefile() as answers:
        try:
            server.connect(str(address))
            socket.send_fds(server, [b"."], [0, 1, 2])
            server.sendall(
                f"{json.dumps([arguments, str(Path.cwd()), dict(os.environ)])}\n".encode()
            )
            worker = int(answers.readline())
        except (OSError, ValueError):
            return

        def pass_on(number: int, _: object) -> None:
            with suppress(ProcessLookupError):
                os.kill(worker, number)

        for number in STOPPING:
            signal.signal(number, pass_on)
        status = answers.readline()
        sys.exit(int(status) if status else "The job was killed, perhaps for its memory.")


def _let_go() -> None:
    """Leaves a job's folder, and its output, which must be able to close."""
    with Path(os.devnull).open("r+b") as nothing:
        for stream in range(3):
            os.dup2(nothing.fileno(), stream)
    os.chdir("/")


def _work_for(job: socket.socket, work: Work) -> bool:
    status, may_stay = 1, False
    try:
        for number, stream in enumerate(socket.recv_fds(job, 1, 3)[1]):
            os.dup2(stream, number)
            os.close(stream)
        arguments, folder, environment = json.loads(job.makefile().readline())
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(environment)
        # If the job is killed its socket closes, and the signal that this raises ends the work.
        fcntl.fcntl(job, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(job, fcntl.F_SETFL, os.O_ASYNC)
        job.sendall(f"{os.getpid()}\n".encode())
        may_stay, status = work(arguments), 0
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
        if isinstance(stop.code, str):
            print(stop.code, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stdout.flush()
        with suppress(OSError):
            fcntl.fcntl(job, fcntl.F_SETFL, 0)
            job.sendall(f"{status}\n".encode())
    return may_stay


def _be_a_worker(job: socket.socket, listener: socket.socket, work: Work) -> NoReturn:
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        listener.settimeout(IDLE_SECONDS)
        for n_done in range(1, MOST_JOBS + 1):
            with job:
                may_stay = _work_for(job, work)
            is_small = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < MOST_KILOBYTES
            if not (may_stay and is_small and n_done < MOST_JOBS):
                break
            _let_go()
            job = listener.accept()[0]
    finally:
        os._exit(0)


def _serve(listener: socket.socket, folder: Path, work: Work) -> NoReturn:
    """Until the workflow has ended."""
    try:
        _let_go()
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        listener.setblocking(False)
        while folder.exists() and Path("/proc", folder.name.partition("-")[0]).exists():
            if select.select([listener], [], [], 1)[0]:
                time.sleep(HEAD_START_SECONDS)
                with suppress(BlockingIOError), listener.accept()[0] as job:
                    if not os.fork():
                        _be_a_worker(job, listener, work)
    finally:
        os._exit(0)


def run_warm(kind: str, arguments: list[str], prepare: Callable[[], object], work: Work) -> None:
    """Does `work(arguments)` after `prepare()`, which must be the same for all jobs of this `kind`.

    It must start no thread, as a fork would not have it.
    """
    if folder := os.environ.get(VARIABLE):
        address = Path(folder, kind)
        _hand_over(address, arguments)
        with suppress(OSError), socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(address))
            listener.listen()
            prepare()
            if not os.fork():
                _serve(listener, address.parent, work)
    work(arguments)
