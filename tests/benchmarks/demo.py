"""Times the whole demo from nothing on two cores, beside that of release 0.2.1.

python tests/benchmarks/demo.py [TURNS]

The two releases take turns, of about 20 minutes for both. This needs the git history.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from release import ROOT, unpack_release
from steps_timing import print_table


def row(name, root):
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "snakemake", "--cores=2", "-s", Path(root, "Snakefile")]
        started = time.perf_counter()
        subprocess.run(command, cwd=folder, capture_output=True, check=True)
        minutes, seconds = divmod(round(time.perf_counter() - started), 60)
        tables = sorted(Path(folder).glob("results/demo/tables/*/runs.csv"))
        training = {t.parent.name: round(pd.read_csv(t).train_seconds.sum()) for t in tables}
    return {"Release": name, "Time": f"{minutes}:{seconds:02}", **training}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as release:
        unpack_release(release)
        turns = [("Now", ROOT.resolve()), ("0.2.1", release)] * int(*sys.argv[1:] or [1])
        print_table(row(*turn) for turn in turns)
