import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

ROOT = Path(__file__).parents[2]

# Loaded by every Python process of the workflow.
OFFLINE = """
import os, sys

def refuse(event, arguments):
    forbidden = os.environ.get("FORBIDDEN_IMPORTS", "").split()
    is_network = event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname")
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
        self.folder, self.source = folder, ROOT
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

    def start(self, *arguments):
        (self.folder / "my config.yaml").write_text(yaml.safe_dump(self.config, sort_keys=False))
        command = [sys.executable, "-m", "snakemake", "-s", self.source / "Snakefile", *arguments]
        command += ["--cores", "2", "--configfile", "my config.yaml"]
        return subprocess.Popen(
            command,
            cwd=self.folder,
            env=self.environment,
            text=True,
            stdout=subprocess.PIPE,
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

    def records(self):
        paths = self.folder.glob("results/store/runs/*/run.json")
        return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in paths}


@pytest.fixture
def project(workdir, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(OFFLINE)
    return Project(workdir, tmp_path)
