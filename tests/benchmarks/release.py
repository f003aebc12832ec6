"""Times a step beside that of release 0.2.1 and beside what `plan` expects, on one thread.

python tests/benchmarks/release.py [WORD ...]

Each release runs in a process of its own, and the two take turns. This needs the git history.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml
from steps_timing import milliseconds, print_table, times

ROOT, RELEASE, TURNS, SECONDS_PER_TURN = Path(__file__).parents[2], "66bed70", 11, 0.1
EVENTS = {"task": "classification", "dataset": "simulated_events4", "n_train": 4096, "n_test": 400}
JETS = {"task": "regression", "dataset": "simulated_jets", "n_train": 8192}
VMC, CHAIN = {"task": "vmc", "chains": 16, "steps": 10**6}, {"task": "supervised"}
DENSE = {**VMC, "network": "dense"}
CASES = {
    "MLP 3 × 8": {**EVENTS, "width": 8},
    "MLP 3 × 90, batch 200": {**EVENTS, "width": 90, "batch_size": 200},
    "MLP 3 × 1024": {**EVENTS, "width": 1024},
    "MLP 16 × 64": {**EVENTS, "width": 64, "depth": 16},
    "Transformer 2 × 8": {**JETS, "width": 8},
    "Transformer 2 × 10, batch 90": {**JETS, "width": 10, "batch_size": 90},
    "Transformer 2 × 64": {**JETS, "width": 64},
    "Transformer 2 × 256": {**JETS, "width": 256},
    "Invariant 16, SGD": {**VMC, "width": 16, "optimizer": "sgd"},
    "Invariant 16, Adam": {**VMC, "width": 16, "optimizer": "adam"},
    "Invariant 20, Adam, 1,600 samples": {**VMC, "width": 20, "optimizer": "adam", "samples": 1600},
    "Invariant 12, SGD, 640 samples": {**VMC, "width": 12, "optimizer": "sgd", "samples": 640},
    "Invariant 256, SGD": {**VMC, "width": 256, "optimizer": "sgd"},
    "Invariant 64, SR": {**VMC, "width": 64},
    "Dense 16, SGD": {**DENSE, "width": 16, "optimizer": "sgd"},
    "Dense 64, SR": {**DENSE, "width": 64},
    "Dense 256, SGD": {**DENSE, "width": 256, "optimizer": "sgd"},
    "Ising fit 36": {**CHAIN, "width": 36},
    "Ising fit 432": {**CHAIN, "width": 432},
}


def serve(is_release):
    """Answers a study with its trainer's planned seconds for a step, and a number with its time."""
    if is_release:
        from redescent.planner import make_plan

        from redescent.training import make_trainer
    else:
        from redescent.machine import cost
        from redescent.planning.planner import make_plan
        from redescent.training.job import make_trainer
    config = yaml.safe_load((ROOT / "config.yaml").read_text()) | {"device": "cpu"}
    answers, sys.stdout = sys.stdout, sys.stderr
    for asked in map(json.loads, sys.stdin):
        if isinstance(asked, dict):
            plan, seconds = make_plan(config | {"suites": {"demo": {"s": asked}}}), 0
            for shard in plan.shards.values():
                shard.write()
                subprocess.run(
                    [sys.executable, "-m", "redescent.job", "shard", shard.path],
                    capture_output=True,
                    check=True,
                )
            run = plan.jobs[0].runs[0]
            trainer, step = make_trainer(run, "cpu"), 0
            if not is_release:
                work = plan.grids["s"].work(run.settings)
                shorter = cost.estimate(type(work)(**vars(work) | {"steps": 0}), 1, "cpu")
                seconds = (
                    cost.estimate(work, 1, "cpu").core_seconds - shorter.core_seconds
                ) / work.steps
        else:
            started = time.perf_counter()
            trainer.advance(step, step := step + asked)
            seconds = (time.perf_counter() - started) / asked
        print(seconds, file=answers, flush=True)


def ask(worker, question):
    print(json.dumps(question), file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def rows(workers, words):
    for name, study in CASES.items():
        if words and not any(word.lower() in name.lower() for word in words):
            continue
        _, planned = (ask(worker, study) for worker in workers)
        n_steps = 1
        for _ in range(4):
            n_steps = max(1, round(SECONDS_PER_TURN / min(ask(w, n_steps) for w in workers)))
        turns = [[ask(worker, n_steps) for worker in workers] for _ in range(TURNS)]
        before, now = map(statistics.median, zip(*turns, strict=True))
        yield {
            "Case": name,
            "ms per step": milliseconds(now),
            "`plan`, ms": milliseconds(planned),
            "0.2.1, ms": milliseconds(before),
            "Speed-up": times(statistics.median(old / new for old, new in turns)),
        }


def unpack_release(folder):
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)


def main():
    from redescent.machine import THREAD_VARIABLES

    with tempfile.TemporaryDirectory() as folder:
        unpack_release(folder)
        workers = [
            subprocess.Popen(
                [sys.executable, Path(__file__).resolve(), role],
                env=os.environ
                | dict.fromkeys(THREAD_VARIABLES, "1")
                | {"PYTHONPATH": f"{root}/scripts"},
                cwd=tempfile.mkdtemp(dir=folder),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            for role, root in (("--release", folder), ("--tree", ROOT.resolve()))
        ]
        print_table(rows(workers, sys.argv[1:]))
        for worker in workers:
            worker.communicate()


if __name__ == "__main__":
    if sys.argv[1:] in (["--release"], ["--tree"]):
        serve(sys.argv[1] == "--release")
    else:
        main()
