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

import h5py
import numpy as np
import pandas as pd
import yaml

from redescent import __version__, store
from redescent.data.sources import locate
from redescent.planning.planner import make_plan
from redescent.training import checkpoint
from redescent.training.job import make_trainer
from redescent.training.loop import History, evaluation_steps

NETS = """from torch import nn


def normed(width, n_inputs, n_outputs):
    hidden = [nn.Linear(n_inputs, width, bias=False), nn.BatchNorm1d(width), nn.Tanh()]
    return nn.Sequential(*hidden, nn.Dropout(0.2), nn.Linear(width, n_outputs))
"""
CHAIN_SYSTEM = """import netket as nk


def ising(sites):
    return nk.operator.Ising(nk.hilbert.Spin(1 / 2, sites), nk.graph.Chain(sites), h=1)


def rbm(width, hilbert):
    return nk.models.RBM(alpha=width / hilbert.size)
"""
EVENTS = {"kind": "events", "files": "events.csv", "features": ["a", "b", "c"], "missing": -99}
DATASETS = {
    "selected": {**EVENTS, "label": "kind", "cut": "abs(a) < 2 && c != -99", "group": "event"},
    "masses": {**EVENTS, "target": "mass"},
    "few_jets": {"kind": "jets", "files": "jets.h5"},
    "weighted": {**EVENTS, "label": "kind", "weight": "w", "signal": "s"},
}
SMALL = {"width": 4, "seeds": 1, "evaluations": 3}
LEARNING = {**SMALL, "n_train": 40, "n_validation": 30, "n_test": 50, "batch_size": 16}
LEARNING |= {"epochs": 5, "learning_rate": 0.02}
CLASSES = {**LEARNING, "task": "classification", "dataset": "selected"}
VMC = {**SMALL, "task": "vmc", "lattice": 2, "samples": 64, "steps": 12}
CHAIN = {**SMALL, "task": "supervised", "sites": 6, "steps": 12, "learning_rate": 0.01}
STUDIES = {
    "cut": {**CLASSES, "label_noise": 0.1},
    "search": {**CLASSES, "dataset": "weighted", "metric": "test_auc", "weight_decay": 0.1},
    "own_network": {**CLASSES, "model": "nets:normed"},
    "flat_regression": {**LEARNING, "task": "regression", "dataset": "masses"},
    "transformer": {**LEARNING, "task": "regression", "dataset": "few_jets", "heads": 2},
    "vmc_sr": VMC,
    "vmc_adam": {**VMC, "optimizer": "adam", "network": "dense"},
    "netket_sr": {**VMC, "engine": "netket"},
    "netket_adam": {**VMC, "engine": "netket", "optimizer": "adam"},
    "own_system": {
        **{key: value for key, value in VMC.items() if key != "lattice"},
        "hamiltonian": "spins:ising",
        "hamiltonian_args": {"sites": 4},
        "model": "spins:rbm",
        "max_step": 0.5,
    },
    "supervised": {**CHAIN, "training": "fixed_sample"},
    "redrawn": {**CHAIN, "training": "fixed_sample", "steps_per_sample": 4, "warmup": 0.5},
    "random_features": {"task": "random_features", "width": 12, "seeds": 1},
}
CONFIG = {"suite": "kept", "device": "cpu", "keep_weights": True}
CONFIG |= {"datasets": DATASETS, "suites": {"kept": STUDIES}}


def write_project():
    a, b, c, noise = np.random.default_rng(0).normal(size=(4, 300)).round(3)
    events = {"event": np.arange(300) // 2, "a": a, "b": b, "c": np.where(c > 1.5, -99, c)}
    events |= {"kind": np.where(a + b + noise > 0, "s", "b"), "mass": 90 + a * b + noise}
    events["w"] = 1 + abs(noise[::-1])
    pd.DataFrame(events).round(3).to_csv("events.csv", index=False)
    with h5py.File(locate("bundled:jets.h5")) as bundled, h5py.File("jets.h5", "w") as few:
        for name in ("jets", "tracks"):
            few[name] = bundled[name][:160]
    Path("nets.py").write_text(NETS)
    Path("spins.py").write_text(CHAIN_SYSTEM)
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
        plan = make_plan(CONFIG)
        subprocess.run([Path(sys.executable).with_name("redescent"), "run", "tables"], check=True)
        Path("checkpoints").mkdir()
        for job in plan.jobs:
            save_halfway(*job.runs)
        patterns = ["[!.]*.*", "checkpoints/*", "results/kept/tables/*/*"]
        patterns += ["results/store/runs/*/*.*", "results/store/shards/*.h5"]
        patterns += ["results/store/copies/*"]
        with zipfile.ZipFile(archive, "x", zipfile.ZIP_DEFLATED) as kept:
            for path in sorted(path for pattern in patterns for path in Path().glob(pattern)):
                kept.write(path)


if __name__ == "__main__":
    main()
