"""Keeps a small project as this release stores it, for all later releases to open.

./run python tests/releases/freeze.py

The archive holds the config, the data, the store and the tables. Beside them, `checkpoints/` has
each run as it was halfway through. Never write an archive again once its release is out.
"""

import contextlib
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from redescent import __version__, bundle, store
from redescent.planning.planner import make_plan
from redescent.training import checkpoint
from redescent.training.job import make_trainer
from redescent.training.loop import History, evaluation_steps

NETS = """from torch import nn


def normed(width, n_inputs, n_outputs):
    hidden = [nn.Linear(n_inputs, width, bias=False), nn.BatchNorm1d(width), nn.Tanh()]
    return nn.Sequential(*hidden, nn.Dropout(0.2), nn.Linear(width, n_outputs))
"""
EVENTS = {"kind": "events", "files": "events.csv", "features": ["a", "b", "c"], "missing": -99}
DATASETS = {
    "selected": {**EVENTS, "label": "kind", "cut": "abs(a) < 2 && c != -99", "group": "event"},
    "masses": {**EVENTS, "target": "mass"},
}
SMALL = {"width": 4, "seeds": 1, "evaluations": 3}
LEARNING = {**SMALL, "n_train": 40, "n_validation": 30, "n_test": 50, "batch_size": 16}
LEARNING |= {"epochs": 5, "learning_rate": 0.02}
CLASSES = {**LEARNING, "task": "classification", "dataset": "selected"}
VMC = {**SMALL, "task": "vmc", "lattice": 2, "samples": 64, "steps": 12}
CHAIN = {**SMALL, "task": "supervised", "sites": 6, "steps": 12, "learning_rate": 0.01}
STUDIES = {
    "cut": {**CLASSES, "label_noise": 0.1},
    "own_network": {**CLASSES, "model": "nets:normed"},
    "flat_regression": {**LEARNING, "task": "regression", "dataset": "masses"},
    "transformer": {**LEARNING, "task": "regression", "dataset": "simulated_jets", "heads": 2},
    "vmc_sr": VMC,
    "vmc_adam": {**VMC, "optimizer": "adam", "network": "dense"},
    "netket_sr": {**VMC, "engine": "netket"},
    "netket_adam": {**VMC, "engine": "netket", "optimizer": "adam"},
    "supervised": {**CHAIN, "training": "fixed_sample"},
    "random_features": {"task": "random_features", "width": 12, "seeds": 1},
}
CONFIG = {"suite": "kept", "device": "cpu", "keep_weights": True}
CONFIG |= {"datasets": DATASETS, "suites": {"kept": STUDIES}}
# The bundled jets make a shard of some MB, which a test makes again.
MAX_BYTES = 500_000


def write_project():
    a, b, c, noise = np.random.default_rng(0).normal(size=(4, 300)).round(3)
    events = {"event": np.arange(300) // 2, "a": a, "b": b, "c": np.where(c > 1.5, -99, c)}
    events |= {"kind": np.where(a + b + noise > 0, "s", "b"), "mass": 90 + a * b + noise}
    pd.DataFrame(events).round(3).to_csv("events.csv", index=False)
    Path("nets.py").write_text(NETS)
    Path("redescent.yaml").write_text(yaml.safe_dump(CONFIG, sort_keys=False))


def save_halfway(run):
    trainer, history = make_trainer(run, "cpu"), History()
    halfway = (trainer.steps + 1) // 2
    due = [n for n in evaluation_steps(trainer.steps, trainer.evaluations) if n < halfway]
    for stop in due:
        trainer.advance(history.step, stop)
        history.step = stop
        history.curves.append({"step": stop, **trainer.evaluate(stop)})
    trainer.advance(history.step, halfway)
    history.step = halfway
    checkpoint.save(run.id, trainer, history)
    store.checkpoint(run.id).rename(f"checkpoints/{run.id}.npz")


def main():
    archive = Path(__file__).resolve().with_name(f"{__version__}.zip")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_project()
        bundled = yaml.safe_load(bundle.CONFIG.read_text())
        plan = make_plan(CONFIG | {"datasets": bundled["datasets"] | DATASETS})
        subprocess.run([Path(sys.executable).with_name("redescent"), "run", "tables"], check=True)
        Path("checkpoints").mkdir()
        for job in plan.jobs:
            save_halfway(*job.runs)
        patterns = ["[!.]*.*", "checkpoints/*", "results/kept/tables/*/*"]
        patterns += ["results/store/runs/*/*.*", "results/store/shards/*.h5"]
        with zipfile.ZipFile(archive, "x", zipfile.ZIP_DEFLATED) as kept:
            for path in sorted(path for pattern in patterns for path in Path().glob(pattern)):
                if path.stat().st_size < MAX_BYTES:
                    kept.write(path)


if __name__ == "__main__":
    main()
