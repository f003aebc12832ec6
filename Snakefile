# redescent: data -> shards -> runs -> tables -> figures. See docs/architecture.md.

import os
import sys
from pathlib import Path

from snakemake.settings.types import DeploymentMethod
from snakemake.utils import min_version

# A conda environment has only the libraries, and finds the package here.
SCRIPTS = str(Path(workflow.basedir) / "scripts")
sys.path.insert(0, SCRIPTS)
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [SCRIPTS, os.getenv("PYTHONPATH")]))

from redescent import store
from redescent.plan import Plan, one_of, planned
from redescent.planner import prepare

min_version("9.27")


if workflow.is_main_process:

    configfile: Path(workflow.basedir) / "config.yaml"


ON_SLURM = "slurm_profile" in workflow.resource_settings.overwrite_resource_scopes
IN_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
# A cluster job parses this file again when it starts, and must not depend on the config of that day.
plan = prepare(config, ON_SLURM) if workflow.is_main_process else Plan()
PYTHON = sys.executable
# Snakemake clears PYTHONPATH when it activates an environment.
TRAINING_PYTHON = ["env", f"PYTHONPATH={SCRIPTS}", "python"] if IN_CONDA else PYTHON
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
