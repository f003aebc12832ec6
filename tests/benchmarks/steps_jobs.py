"""Whole jobs of the demo, as the workflow starts them: the narrowest and widest of each study."""

import contextlib
import io
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import yaml

from redescent import job, store
from redescent.planning.planner import make_plan
from redescent.tasks.nqs.vmc.task import Vmc

CONFIG = Path(__file__).parents[2] / "config.yaml"
LAST_LINE = re.compile(r"after ([\d.]+) s, (\d+%) of it in evaluation")


def measure(spec, seeds):
    """The seconds beyond those of the runs, the seconds of a run, and its share of evaluation.

    Only the first run of a job compiles, so the last one stands for them all.
    """
    spec = type(spec).model_validate(spec.model_dump() | {"seeds": seeds})
    spec.write()
    command = [sys.executable, "-m", "redescent.job", "train", spec.path]
    started = time.perf_counter()
    log = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    wall = time.perf_counter() - started
    seconds, share = LAST_LINE.findall(log)[-1]
    return wall - len(seeds) * float(seconds), float(seconds), share


def rows(wanted, device):
    config = yaml.safe_load(CONFIG.read_text()) | {"suite": "demo", "device": device}
    if not (studies := [name for name in config["suites"]["demo"] if wanted(f"job {name}")]):
        return
    plan = make_plan(config | {"studies": studies})
    for shard in plan.shards.values():
        shard.write()
        with contextlib.redirect_stdout(io.StringIO()):
            job.imported("shard", shard.path)()
    for study, specs in plan.training.items():
        by_width = sorted(specs, key=lambda spec: spec.settings.width)
        for spec in (by_width[0], by_width[-1]):
            settings, uncached = spec.settings, ""
            if isinstance(settings, Vmc):
                shutil.rmtree(store.CACHE / "jax", ignore_errors=True)
                uncached = f"{measure(spec, (2, 3))[0]:.1f}"
                name = f"`{study}`, {settings.network}, {settings.optimizer}"
                start_up, seconds, share = measure(spec, (0, 1))
            else:
                name = f"`{study}`"
                start_up, seconds, share = measure(spec, (0,))
            yield {
                "Study": name,
                "Width": settings.width,
                "Start-up, s": f"{start_up:.1f}",
                "With nothing compiled, s": uncached,
                "One run, s": f"{seconds:.2f}",
                "In evaluation": share,
            }
