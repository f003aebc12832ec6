"""Times the making of shards against a bare read, and a training job's start on 7 million events.

./run python tests/benchmarks/preprocessing.py FOLDER

The generated files, about 2 GB, stay in FOLDER for the next call.
"""

import os
import shutil
import sys
from pathlib import Path

import h5py
import numpy as np
import uproot
import yaml
from processes import measure

from redescent import store
from redescent.data.sources import locate
from redescent.planning.planner import make_plan
from redescent.store import atomic
from redescent.store.records import read_record

CONFIG = yaml.safe_load((Path(__file__).parents[2] / "config.yaml").read_text())
EVENTS = CONFIG["datasets"]["simulated_events4"]
REPEATS = 3
# Both sides are timed as whole processes.
BARE = {
    "events": f"""
import sys, uproot
tree = uproot.open(sys.argv[1], array_cache=None)[{EVENTS["tree"]!r}]
for _ in tree.iterate({EVENTS["features"]!r}, step_size=100_000, library="np"):
    pass
""",
    "jets": """
import sys, h5py
file = h5py.File(sys.argv[1])
for start in range(0, len(file["jets"]), 10_000):
    file["jets"][start : start + 10_000], file["tracks"][start : start + 10_000]
""",
}
JOB = "from redescent.job import main; main()"


def write_events(path, n_events):
    with uproot.open(locate("bundled:ttbar.root")) as file:
        sample = file[EVENTS["tree"]].arrays(library="np")
    rng = np.random.default_rng(0)
    with uproot.recreate(path) as file:
        tree = file.mktree(EVENTS["tree"], {name: a.dtype for name, a in sample.items()})
        # ROOT's baskets hold 32 kB. Noise keeps repeated events from compressing too well.
        for _ in range(n_events // 8000):
            rows = rng.integers(len(sample["mcID"]), size=8000)
            noise = rng.normal(1, 1e-3, 8000)
            tree.extend(
                {k: np.where(a[rows] > 9, a[rows] * noise, a[rows]) for k, a in sample.items()}
            )


def write_jets(path, n_jets):
    with h5py.File(locate("bundled:jets.h5")) as sample, h5py.File(path, "w") as file:
        for name in ("jets", "tracks"):
            block = sample[name][:]
            row = block.shape[1:]
            options = {"chunks": (1000, *row), "compression": "gzip"}
            table = file.create_dataset(name, (n_jets, *row), block.dtype, **options)
            for start in range(0, n_jets, len(block)):
                table[start : start + len(block)] = block


def generated(kind, n_rows):
    path = Path(f"{kind}-{n_rows}.{'root' if kind == 'events' else 'h5'}")
    if not path.exists():
        with atomic.replacing(path) as scratch:
            (write_events if kind == "events" else write_jets)(scratch, n_rows)
    return str(path)


def plan_for(dataset, **study):
    task = "classification" if dataset["kind"] == "events" else "regression"
    study = {"task": task, "dataset": "d", "width": 8, "n_train": 100, "seeds": 1, **study}
    suites = {"suite": "b", "suites": {"b": {"s": study}}, "device": "cpu"}
    plan = make_plan({**suites, "datasets": {"d": dataset}})
    plan.write()
    return plan


def events_of(*files):
    return {**EVENTS, "classes": {f"class {i}": file for i, file in enumerate(files)}}


def preprocessing():
    print("| Input | Shard, s | Bare read, s | Share of the bare rate | Peak memory, MB |")
    print("|---|---|---|---|---|")
    for kind, n_rows in (("events", 10**6), ("events", 10**7), ("jets", 10**5), ("jets", 10**6)):
        file = generated(kind, n_rows)
        other = "bundled:W.root"
        dataset = events_of(file, other) if kind == "events" else {"kind": kind, "files": file}
        ours, bare = [], []
        for _ in range(REPEATS):
            shutil.rmtree(store.SHARDS, ignore_errors=True)
            shard = next(iter(plan_for(dataset).shards.values()))
            ours.append(measure(JOB, "shard", shard.path))
            bare.append(measure(BARE[kind], file))
        (seconds, _, memory), (peer, _, _) = np.median(ours, axis=0), np.median(bare, axis=0)
        cells = f"{seconds:.1f} | {peer:.1f} | {peer / seconds:.0%} | {memory:.0f}"
        print(f"| {n_rows:,} {kind} | {cells} |", flush=True)


def training():
    """One epoch. What lies outside its training loop counts as the start."""
    dataset = events_of(generated("events", 10**7), generated("events", 10**6))
    sizes = {"n_train": 7_000_000, "n_validation": 40_000, "n_test": 120_000}
    shutil.rmtree(store.RUNS, ignore_errors=True)
    plan = plan_for(dataset, **sizes, balanced=False, epochs=1, evaluations=2)
    for shard in plan.shards.values():
        measure(JOB, "shard", shard.path)
    (job,) = plan.jobs
    seconds, _, memory = measure(JOB, "train", job.path)
    start = seconds - read_record(job.runs[0].id).train_seconds
    print(
        f"\nA job on 7,000,000 of 11,000,000 events starts in {start:.0f} s, and peaks at "
        f"{memory:,.0f} MB of the {job.resources.mem_mb:,} MB that it asks for."
    )


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) == 2 else sys.exit(__doc__))
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    preprocessing()
    training()
