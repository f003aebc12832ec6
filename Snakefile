# redescent: data -> shards -> runs -> tables -> figures, report. See docs/architecture.md.

import os
import sys
from pathlib import Path

from snakemake.settings.types import DeploymentMethod
from snakemake.utils import min_version

# In a clone the package is taken from scripts/, so only its libraries need to be installed.
if (SCRIPTS := Path(workflow.basedir) / "scripts").is_dir():
    sys.path.insert(0, str(SCRIPTS))
    paths = [str(SCRIPTS), os.getenv("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))

from redescent import bundle, store
from redescent.figures.registry import caption
from redescent.machine import gpus, snakemake_fixes, warm
from redescent.planning.memory import refuse_too_large
from redescent.planning.plan import Plan, one_of, planned
from redescent.planning.planner import prepare
from redescent.store import atomic

min_version("9.27")


if workflow.is_main_process:

    configfile: Path(workflow.basedir) / "config.yaml"


ON_SLURM = "slurm_profile" in workflow.resource_settings.overwrite_resource_scopes
IN_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
# A cluster job parses this file again when it starts, and must not depend on the config of that day.
GIVEN = workflow.config_settings.overwrite_config, workflow.config_settings.configfiles
plan = prepare(config, *GIVEN, ON_SLURM, IN_CONDA) if workflow.is_main_process else Plan()
# Otherwise jobs that wait for a card would hold the cores that other jobs could use.
if gpus.present() and not ON_SLURM and "gpu" not in workflow.global_resources:
    workflow.register_resource("gpu", len(gpus.visible()))
if workflow.is_main_process:
    snakemake_fixes.stop_on_hangup()
    if ON_SLURM:
        snakemake_fixes.notice_lost_jobs()
else:
    snakemake_fixes.keep_slurm_conf()
PYTHON = sys.executable
# Snakemake clears PYTHONPATH when it activates an environment.
TRAINING_PYTHON = (
    ["env", f"PYTHONPATH={atomic.importable(bundle.PACKAGE)}", "python"] if IN_CONDA else PYTHON
)
SUITE = store.RESULTS / "{suite}"


# Only planned files have a rule that produces them: nothing under results/reference/ does.
wildcard_constraints:
    suite=one_of([plan.index.suite]),
    study=one_of(plan.tables),
    figure=one_of(plan.figures),
    shard=one_of(plan.shards),
    job="[0-9a-f]{16}",


onstart:
    if workflow.local_exec:
        jobs = (job for job in workflow.dag.needrun_jobs() if job.name == "train_network")
        refuse_too_large(plan, {job.wildcards.job for job in jobs})
        warm.share_imports()
    plan.remove_outdated()


onsuccess:
    plan.point_to_report()


rule all:
    default_target: True
    input:
        plan.targets("all"),


include: "rules/data.smk"
include: "rules/train.smk"
include: "rules/analysis.smk"
include: "rules/figures.smk"
