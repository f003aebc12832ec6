"""Times `redescent predict` on a million events beside a script with onnxruntime.

python tests/benchmarks/predicting.py
"""

import contextlib
import statistics
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from processes import measure
from steps_timing import print_table

FEATURES = [f"x{i}" for i in range(30)]
COMMAND = "import sys; from redescent.cli.main import main; main(sys.argv[1:])"
PEER = """
import sys, onnxruntime, pandas as pd
network, name, out = sys.argv[1:]
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
events = pd.read_csv(name) if name.endswith("csv") else pd.read_parquet(name)
session = onnxruntime.InferenceSession(network, options)
(scores,) = session.run(None, {"features": events.to_numpy("float32")})
table = pd.DataFrame(scores, columns=["b", "s"])
table.to_csv(out, index=False) if out.endswith("csv") else table.to_parquet(out)
"""


def rows():
    rng = np.random.default_rng(0)
    events = pd.DataFrame(rng.normal(size=(10**6, 30)).round(3).astype("f4"), columns=FEATURES)
    events.to_parquet("many.parquet", row_group_size=100_000)
    events.to_csv("many.csv", index=False)
    events[:10_000].assign(y=lambda t: t.x0 + rng.normal(size=len(t)) > 0).to_csv("train.csv")
    study = {"task": "classification", "dataset": "d", "n_train": 512, "epochs": 5, "seeds": 1}
    config = {
        "keep_weights": True,
        "datasets": {
            "d": {"kind": "events", "files": "train.csv", "label": "y", "features": FEATURES}
        },
        "suites": {"timed": {f"w{width}": {**study, "width": width} for width in (32, 256)}},
    }
    Path("redescent.yaml").write_text(yaml.safe_dump(config))
    measure("import subprocess; subprocess.run(['redescent', 'run', 'tables'], check=True)")
    for width in (32, 256):
        tables = f"results/timed/tables/w{width}"
        measure(COMMAND, "export", tables, "--out", "net.onnx")
        for kind in ("parquet", "csv"):
            files = f"many.{kind}", f"out.{kind}"
            turns = [
                (
                    measure(COMMAND, "predict", tables, files[0], "--out", files[1]),
                    measure(PEER, "net.onnx", *files),
                )
                for _ in range(3)
            ]
            row = {"Width": width, "Format": kind}
            for name, costs in zip(
                ("`predict`", "onnxruntime"), zip(*turns, strict=True), strict=True
            ):
                row[f"{name}, s"] = f"{statistics.median(cost.seconds for cost in costs):.1f}"
                row[f"{name}, MB"] = f"{costs[0].peak_mb:,.0f}"
            yield row


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        print_table(rows())
