# redescent: data -> shards -> runs -> tables -> figures. See docs/architecture.md.

import sys
from pathlib import Path

from snakemake.utils import min_version

from redescent import store
from redescent.plan import Plan, one_of, planned
from redescent.planner import prepare

min_version("9.27")


configfile: Path(workflow.basedir) / "config.yaml"


# A cluster job parses this file again when it starts, and must not depend on the config of that day.
plan = prepare(config) if workflow.is_main_process else Plan()
PYTHON = sys.executable
SUITE = store.RESULTS / "{suite}"


# Only planned files have a rule that produces them: nothing under results/reference/ does.
wildcard_constraints:
    suite=one_of([plan.index.suite]),
    study=one_of(plan.tables),
    figure=one_of(plan.figures),
    shard=one_of(plan.shards),
    job="[0-9a-f]{16}",


onstart:
    plan.remove_outdated()


rule all:
    default_target: True
    input:
        plan.targets("figures"),


include: "rules/data.smk"
include: "rules/train.smk"
include: "rules/analysis.smk"
include: "rules/figures.smk"
