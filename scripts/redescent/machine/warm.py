"""Lets the local jobs of a workflow share their imports, which take longer than a small run.

The first job of a kind leaves a copy of itself behind, once it has imported its libraries. Later
jobs hand their arguments and their output to that copy, which forks to do the work. A job that
finds no such server, or loses it before the work begins, does the work itself.
"""

import atexit
import fcntl
import json
import os
import shutil
import signal
import socket
import sys
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

# Names a folder of the user's alone, whose name starts with the process id of the workflow.
VARIABLE = "REDESCENT_WARM_JOBS"
STOPPING = signal.SIGINT, signal.SIGTERM, signal.SIGHUP

Work = Callable[[list[str]], None]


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


def _work_for(job: socket.socket, work: Work) -> NoReturn:
    status = 1
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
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
        work(arguments)
        status = 0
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
            job.sendall(f"{status}\n".encode())
        os._exit(status)


def _serve(listener: socket.socket, folder: Path, work: Work) -> NoReturn:
    """Until the workflow has ended."""
    try:
        # The first job's output must be able to close.
        for stream in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        os.chdir("/")
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        listener.settimeout(1)
        while folder.exists() and Path("/proc", folder.name.partition("-")[0]).exists():
            with suppress(TimeoutError), listener.accept()[0] as job:
                if not os.fork():
                    listener.close()
                    _work_for(job, work)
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
