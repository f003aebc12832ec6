"""The readers stream: a file several times as long takes no more memory."""

import json
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import uproot

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")]

FEATURES = [f"x{i}" for i in range(20)]
MEASURE = """
import json, sys
from redescent.data import datasets, sources
from redescent.data.portal.access import Access
from redescent.data.preparation import make_shard
given = json.loads(sys.argv[1])
dataset = datasets.DATASETS[given["kind"]](**given)
make_shard(sources.resolve("d", dataset).sources[0], Access())
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def write(path, n_blocks):
    values = np.random.default_rng(0).integers(1, 100, (50_000, 21)).astype("f4")
    table = pd.DataFrame(values, columns=[*FEATURES, "y"])
    if path.suffix == ".csv":
        path.write_text(table[:0].to_csv() + table.to_csv(header=False) * n_blocks)
    elif path.suffix == ".parquet":
        pd.concat([table] * n_blocks, ignore_index=True).to_parquet(path, row_group_size=100_000)
    elif path.suffix == ".root":
        with uproot.recreate(path, compression=None) as file:
            tree = file.mktree("events", dict.fromkeys(table, "f4"))
            for _ in range(n_blocks):
                tree.extend({name: column.to_numpy() for name, column in table.items()})
    else:
        with h5py.File(path, "w") as file:
            n_jets = 5000 * n_blocks
            file["jets"] = np.ones(n_jets, [("pt_btagJes", "f4"), ("eventNumber", "i8")])
            file["tracks"] = np.ones((n_jets, 10), [(n, "f2") for n in ["valid", "pt", *FEATURES]])
        return {"kind": "jets"}
    return {"kind": "events", "label": "y"}


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.root", "a.h5"])
def test_memory_does_not_grow_with_the_file(name):
    peaks = []
    for n_blocks in (15, 45):
        dataset = {**write(Path(name), n_blocks), "files": [name], "features": FEATURES}
        output = subprocess.check_output([sys.executable, "-c", MEASURE, json.dumps(dataset)])
        peaks.append(int(output.split()[-1]) / 1000)
    Path(name).unlink()
    # The longer file has 120 MB more of features.
    assert peaks[1] - peaks[0] < 50
