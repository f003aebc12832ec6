"""The config that Snakemake would make of the same arguments, by Snakemake's own functions."""

from collections.abc import Sequence
from pathlib import Path

from snakemake.cli import parse_config
from snakemake.common.configfile import load_configfile
from snakemake.exceptions import WorkflowError
from snakemake.utils import update_config

from redescent import bundle, configfiles
from redescent.config import Config, load
from redescent.errors import InputError


def merged_config(files: Sequence[Path], assignments: Sequence[str]) -> Config:
    files = list(files) or [bundle.OWN_CONFIG] * bundle.OWN_CONFIG.exists()
    configfiles.check_all(files)
    config = load_configfile(bundle.CONFIG)
    try:
        for given in (*map(load_configfile, files), parse_config(assignments)):
            update_config(config, given)
    except (OSError, ValueError, WorkflowError) as error:
        raise InputError(f"the config cannot be read: {error}") from error
    return load(config)
