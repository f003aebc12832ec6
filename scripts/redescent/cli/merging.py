"""The config that Snakemake would make of the same arguments, by Snakemake's own functions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from snakemake.cli import parse_config
from snakemake.common.configfile import load_configfile
from snakemake.exceptions import WorkflowError
from snakemake.utils import update_config

from redescent import bundle
from redescent.config.files import check_config_files, with_suite
from redescent.errors import InputError
from redescent.planning.studies import Config, load


def merged_config(files: Sequence[Path], assignments: Sequence[str]) -> Config:
    files = list(files) or [bundle.OWN_CONFIG] * bundle.OWN_CONFIG.exists()
    check_config_files(files)
    config, given = load_configfile(bundle.CONFIG), dict[str, Any]()
    try:
        for part in (*map(load_configfile, files), parse_config(assignments)):
            update_config(given, part)
        update_config(config, given)
    except (OSError, ValueError, WorkflowError) as error:
        raise InputError(f"the config cannot be read: {error}") from error
    return load(with_suite(config, given))
