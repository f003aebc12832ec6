"""Takes a study from its config to its tables in this process, which is quicker than Snakemake."""

import yaml

from redescent import bundle
from redescent.analysis.tables import read_tables, write_tables
from redescent.data.checks import check
from redescent.data.preparation import make_shard
from redescent.planning.planner import make_plan
from redescent.store import atomic
from redescent.training.job import train_job
from redescent.training.trial import try_out


def checked_plan(study, dataset=None, **top):
    config = yaml.safe_load(bundle.CONFIG.read_bytes()) | {"device": "cpu", **top}
    config["suites"] = {
        "demo": {"s": {"seeds": 1, **study, **({"dataset": "d"} if dataset else {})}}
    }
    config["datasets"] = {"d": dataset} if dataset else {}
    plan = make_plan(config)
    for spec in plan.shards.values():
        make_shard(spec.source, spec.access)
    check(plan.check.demands)
    try_out(plan.check.trials)
    return plan


def trained(study, dataset=None, **top):
    plan = checked_plan(study, dataset, **top)
    for job in plan.jobs:
        train_job(job)
    write_tables(plan.tables["s"])
    atomic.write(plan.index.copy_path, plan.index.text)
    return read_tables(plan.tables["s"].folder)
