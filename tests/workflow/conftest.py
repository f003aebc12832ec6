import ctypes
import fcntl
import json
import os
import re
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from redescent.machine import warm

ROOT = Path(__file__).parents[2]
CLONE_NEWNET, SIOCSIFFLAGS, SIOCSIFADDR, IFF_UP = 0x40000000, 0x8914, 0x8916, 1

# Finding a study of some length takes half a minute, so tests share what was found.
LENGTHENED = {}

# Loaded by every Python process of the workflow.
OFFLINE = """
import os, sys

def refuse(event, arguments):
    forbidden = os.environ.get("FORBIDDEN_IMPORTS", "").split()
    is_network = event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname")
    # A path names a socket between the workflow's own processes.
    is_network = is_network and not (event == "socket.connect" and isinstance(arguments[1], str))
    if is_network and "MOCK_PORTAL" in os.environ:
        is_network = "127.0.0.1" not in (arguments[1] if event == "socket.connect" else arguments)
    if is_network or (event == "import" and arguments[0] in forbidden):
        print("Forbidden:", event, arguments[:2], file=sys.stderr, flush=True)
        os._exit(1)

sys.addaudithook(refuse)
"""


class Project:
    """A user's folder with two CSV files and a config, which drives the real Snakemake offline."""

    def __init__(self, folder, hooks):
        self.folder, self.source, self.options = folder, ROOT, ["--cores", "2"]
        self.environment = {**os.environ, "PYTHONPATH": str(hooks)}
        rng = np.random.default_rng(0)
        for name, mean in (("my signal.csv", 1), ("my background.csv", 0)):
            pd.DataFrame(rng.normal(mean, 1, (100, 2)), columns=["a", "b"]).to_csv(folder / name)
        self.dataset = {"kind": "events", "features": ["a", "b"]}
        self.dataset["classes"] = {"signal": ["my signal.csv"], "background": ["my background.csv"]}
        self.study = {"task": "classification", "dataset": "sample", "width": [2], "seeds": 1}
        self.study |= {"n_train": 40, "n_validation": 20, "n_test": 40, "epochs": 3}
        self.suite = {"my study": self.study}
        self.config = {"suite": "mine", "device": "cpu", "datasets": {"sample": self.dataset}}
        self.config["suites"] = {"mine": self.suite}

    def start(self, *arguments, output=subprocess.PIPE):
        (self.folder / "my config.yaml").write_text(yaml.safe_dump(self.config, sort_keys=False))
        command = [sys.executable, "-m", "snakemake", "-s", self.source / "Snakefile"]
        command += ["--configfile", "my config.yaml", *self.options, *arguments]
        return subprocess.Popen(
            command,
            cwd=self.folder,
            env=self.environment,
            text=True,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    def snakemake(self, *arguments, succeeds=True):
        process = self.start(*arguments)
        output, _ = process.communicate()
        assert (process.returncode == 0) == succeeds, output
        return output

    def error(self, *arguments):
        """The one message with which the workflow stops."""
        output = self.snakemake(*arguments, succeeds=False)
        assert "Traceback" not in output, output
        (message,) = [line for line in output.splitlines() if line.startswith("Error: ")]
        return message

    def jobs(self, *arguments):
        """How many jobs of each rule a dry run would start."""
        output = self.snakemake(*arguments, "--dry-run")
        return {rule: int(n) for rule, n in re.findall(r"^(\w+) +(\d+)$", output, re.MULTILINE)}

    def table(self, study="my study", name="runs"):
        folder = self.folder / "results" / self.config["suite"] / "tables" / study
        return pd.read_csv(folder / f"{name}.csv", dtype={"run": str})

    def outcome(self, study="my study"):
        """Both tables, but for what may differ between two ways to the same result."""
        runs = self.table(study).drop(columns=["train_seconds", "resumed_from_step"])
        return runs.to_csv(), self.table(study, "curves").to_csv()

    def lengthen(self, seconds):
        """Make the study's one run take about this long on this machine, and give its outcome."""
        key = "steps" if self.study["task"] == "vmc" else "epochs"
        asked, results = json.dumps([self.config, seconds]), self.folder / "results"
        if asked in LENGTHENED:
            self.study[key], self.study["evaluations"], kept = LENGTHENED[asked]
            shutil.copytree(kept, results)
            return self.outcome()
        self.study |= {key: 2000, "evaluations": 5}
        while (
            self.snakemake("tables") and (took := self.table().train_seconds.item()) < seconds / 2
        ):
            self.study[key] = round(self.study[key] * seconds / took)
            shutil.rmtree(results / "store/runs")
        kept = shutil.copytree(results, self.folder.with_name("undisturbed"))
        LENGTHENED[asked] = self.study[key], self.study["evaluations"], kept
        return self.outcome()

    def steps_taken(self):
        paths = self.folder.glob("results/store/runs/*/progress.json")
        return sum(json.loads(path.read_text())["step"] for path in paths)

    def redescent(self, command):
        arguments = [Path(sys.executable).with_name("redescent"), command]
        arguments += ["--configfile", "my config.yaml"]
        return subprocess.check_output(arguments, text=True, env=self.environment)

    def wait_for(self, condition, process):
        """Returns what `condition` gives, as soon as that is true."""
        deadline = time.monotonic() + 300
        while not (found := condition()):
            assert process.poll() is None, process.stdout.read()
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return found

    def records(self):
        paths = self.folder.glob("results/store/runs/*/run.json")
        return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in paths}


@pytest.fixture(scope="session")
def warm_jobs():
    with tempfile.TemporaryDirectory(prefix=f"{os.getpid()}-") as folder:
        yield {warm.VARIABLE: folder} if sys.platform == "linux" else {}


@pytest.fixture
def project(workdir, tmp_path, request, warm_jobs):
    """Most tests share the imports of their jobs. Not so those that kill, alter or isolate them."""
    (tmp_path / "sitecustomize.py").write_text(OFFLINE)
    project = Project(workdir, tmp_path)
    apart = "faults", "xrootd", "slurm", "conda", "alters_jobs"
    if not any(map(request.node.get_closest_marker, apart)):
        project.environment |= warm_jobs
    return project


@pytest.fixture
def private_network():
    """This thread, and all that it starts, sees only a loopback of its own."""
    libc = ctypes.CDLL(None, use_errno=True)
    with Path("/proc/thread-self/ns/net").open() as outside:
        assert libc.unshare(CLONE_NEWNET) == 0, "a network namespace needs root"
        with socket.socket() as handle:
            fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
            # Without a second address, Slurm cannot resolve the first.
            second = struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, bytes([127, 0, 0, 2]))
            fcntl.ioctl(handle, SIOCSIFADDR, second)
        yield
        assert libc.setns(outside.fileno(), CLONE_NEWNET) == 0
