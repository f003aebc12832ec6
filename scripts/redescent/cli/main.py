"""Parses the command line. A command's libraries are imported only when it runs."""

import argparse
import sys
from pathlib import Path
from typing import Any

from redescent.errors import InputError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="redescent")
    commands = parser.add_subparsers(dest="command", required=True)

    workflow = argparse.ArgumentParser(add_help=False)
    many: dict[str, Any] = {"nargs": "+", "default": []}
    workflow.add_argument(
        "--configfile", "--configfiles", metavar="FILE", type=Path, help="as for Snakemake", **many
    )
    workflow.add_argument("--config", "-C", metavar="KEY=VALUE", help="as for Snakemake", **many)

    commands.add_parser("plan", parents=[workflow], help="say what a suite will cost, offline")
    commands.add_parser("status", parents=[workflow], help="show what is done, running and failed")
    inspect = commands.add_parser("inspect", help="list a file's tables, columns and rows")
    inspect.add_argument("file", help="a ROOT, HDF5, Parquet or CSV file, or a root:// address")
    return parser


def _run(options: argparse.Namespace) -> None:
    match options.command:
        case "plan":
            from redescent.cli.forecast import print_forecast
            from redescent.cli.merging import merged_config

            print_forecast(merged_config(options.configfile, options.config))
        case "status":
            from redescent.cli.merging import merged_config
            from redescent.cli.status import print_status

            print_status(merged_config(options.configfile, options.config))
        case "inspect":
            from redescent.cli.contents import print_contents

            print_contents(options.file)


def main(arguments: list[str] | None = None) -> None:
    try:
        _run(_parser().parse_args(arguments))
    except InputError as error:
        sys.exit(f"Error: {error}")
