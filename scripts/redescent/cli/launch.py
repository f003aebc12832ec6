"""`redescent run`: Snakemake on the bundled workflow."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path
from typing import Any

from redescent import bundle


def with_cores(arguments: list[str]) -> list[str]:
    """Adds all cores, unless a profile or an option says how many. Snakemake needs a number."""
    chooses = r"-[a-zA-Z]*[cje]|--(cores|jobs|profile|workflow-profile|executor)"
    if "SNAKEMAKE_PROFILE" in os.environ or any(re.match(chooses, a) for a in arguments):
        return arguments
    return ["--cores=all", *arguments]


def _with_bundled_profile(arguments: list[str]) -> list[str]:
    def resolved(before: str, argument: str) -> str:
        option, equals, name = argument.rpartition("=")
        is_profile = (option or before) in ("--profile", "--workflow-profile")
        if not is_profile or name != "slurm" or Path("slurm", "config.yaml").exists():
            return argument
        return f"{option}{equals}{bundle.SLURM_PROFILE}"

    return list(map(resolved, ["", *arguments], arguments))


def _parsed(arguments: list[str]) -> Any:
    # Imported here, as `./run` imports this module before any library is installed.
    from snakemake.cli import get_argument_parser

    return get_argument_parser().parse_args(arguments)


def snakemake_arguments(arguments: list[str]) -> list[str]:
    """Adds the workflow and redescent.yaml. A --configfile of the user's replaces the latter."""
    folders = [_parsed(arguments).directory or ".", "."]
    found = (path for folder in folders if (path := Path(folder, bundle.OWN_CONFIG)).exists())
    own = [f"--configfile={path}" for path in found][:1]
    return [f"--snakefile={bundle.SNAKEFILE}", *own, *with_cores(_with_bundled_profile(arguments))]


def launch(arguments: list[str]) -> None:
    from redescent.config.files import check_config_files

    arguments = snakemake_arguments(arguments)
    check_config_files(map(Path, _parsed(arguments).configfile or ()))
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *arguments])
