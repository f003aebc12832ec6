"""`./run` under the old Python that is the default on many clusters."""

import ast
import shutil
import subprocess
import sys
from pathlib import Path

from redescent import bundle

AS_OLD = "import runpy, sys; sys.version_info = (3, 6); sys.argv.pop(0); "
AS_OLD += "runpy.run_path(sys.argv[0], run_name='__main__')"


def run_as_old(**environment):
    shutil.copy(bundle.WORKFLOW / "run", "run")
    command = [sys.executable, "-c", AS_OLD, "run", "pytest"]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def test_python_3_6_can_read_it():
    tree = ast.parse((bundle.WORKFLOW / "run").read_text(), feature_version=(3, 6))
    assert not any(isinstance(node, ast.NamedExpr) for node in ast.walk(tree))


def test_it_moves_on_to_a_python_that_works_or_says_at_once_what_it_needs():
    Path("bin").mkdir()
    path = str(Path("bin").absolute())
    assert "needs Python 3.11, 3.12 or 3.13" in run_as_old(PATH=path).stderr
    for name, text in (("python3.13", "exit 127"), ("python3.12", 'echo "newer: $*"')):
        Path("bin", name).write_text(f"#!/bin/sh\n{text}\n")
        Path("bin", name).chmod(0o755)
    assert run_as_old(PATH=path).stdout.endswith("newer: run pytest\n")
    assert not Path(".venv").exists()
