"""Parses the command line. A command's libraries are imported only when it runs."""

import argparse
import os
import sys
from pathlib import Path
from typing import Any

import redescent
from redescent.config import MINIMUM_EFFECT
from redescent.errors import InputError, explain
from redescent.store import WITHOUT_HDF5_LOCKS

RUN = """Runs the workflow in this folder, on redescent.yaml if there is one, and else on the demo.
Every argument goes to Snakemake, as in `redescent run tables --cores 4 --config max_seeds=1`.
`--profile slurm` is the bundled profile for clusters.
`python -m snakemake --help` lists all options."""


def _add_plot(commands: Any) -> None:
    add = commands.add_parser("plot", help="draw a metric of one or more studies").add_argument
    add("tables", metavar="TABLES", type=Path, nargs="+", help="results/<suite>/tables/<study>")
    add("--out", metavar="FILE", type=Path, required=True, help=".pdf, .png or .svg")
    add("--csv", metavar="FILE", type=Path, help="also write the plotted numbers")
    add("--y", metavar="METRIC", nargs="+", default=[], help="by default, that of the verdict")
    add("--x", default="width", help="a setting, n_params, epoch or step (%(default)s)")
    add(
        "--where",
        metavar="SETTING=VALUE",
        nargs="+",
        action="extend",
        default=[],
        help="only these runs",
    )
    add("--labels", metavar="TEXT", nargs="+", default=[], help="one for each line")
    add("--xlabel", metavar="TEXT")
    add("--ylabel", metavar="TEXT")
    add("--title", metavar="TEXT", default="")
    add("--yscale", choices=["linear", "log"])
    add("--size", default="column", help="column, page, or centimetres as in 12x8 (%(default)s)")
    add("--style", metavar="EXPERIMENT", help="one of mplhep's, such as ATLAS, CMS or LHCb2")
    add(
        "--no-footer",
        dest="footer",
        action="store_false",
        help="leave out the line that says what the figure shows",
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="redescent", description=redescent.__doc__)
    parser.add_argument("--version", action="version", version=f"%(prog)s {redescent.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    init = commands.add_parser("init", help="write a redescent.yaml for your own files")
    init.add_argument(
        "files", metavar="FILE", nargs="+", help="ROOT, Parquet, HDF5 or text; one for each class"
    )
    answer = init.add_mutually_exclusive_group()
    answer.add_argument("--label", metavar="COLUMN", help="take the classes from this column")
    answer.add_argument("--target", metavar="COLUMN", help="regress this column")
    init.add_argument("--tree", metavar="NAME", help="the tree to read, if a ROOT file has several")
    commands.add_parser("run", help="train, test for a peak, and write the report", description=RUN)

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

    descent = commands.add_parser("descent", help="test the curves in training logs for a peak")
    descent.add_argument(
        "files", metavar="FILE", type=Path, nargs="+", help="one CSV file, or one for each seed"
    )
    descent.add_argument("--x", default="width", help="the column along the curve (%(default)s)")
    descent.add_argument(
        "--y",
        default="test_loss",
        help='the metric (%(default)s), or a pattern such as "* - loss" for a column per run',
    )
    descent.add_argument("--seed", help="the column that tells runs apart (seed, if there is one)")
    descent.add_argument(
        "--by", metavar="COLUMN", action="extend", help="columns that tell curves apart", **many
    )
    descent.add_argument(
        "--where",
        metavar="CUT",
        action="append",
        default=[],
        help='keep the rows that pass a cut, such as "epoch == 99"; may be repeated',
    )
    descent.add_argument(
        "--higher-is-better",
        action=argparse.BooleanOptionalAction,
        help="test 1 - y, or 100 - y for percentages; by default if y is named like an accuracy",
    )
    descent.add_argument(
        "--reference",
        metavar="VALUE",
        type=float,
        help="test the distance from this best possible value, such as the exact energy",
    )
    descent.add_argument(
        "--minimum-effect",
        type=float,
        default=MINIMUM_EFFECT,
        help="the smallest rise above the valleys that counts as a peak (%(default)s)",
    )
    descent.add_argument(
        "--plot", metavar="FILE", type=Path, help="also draw the curves, as .png, .pdf or .svg"
    )
    descent.add_argument("--format", choices=["table", "csv"], default="table")

    _add_plot(commands)
    using = argparse.ArgumentParser(add_help=False)
    using.add_argument("tables", metavar="TABLES", type=Path, help="results/<suite>/tables/<study>")
    using.add_argument(
        "--run", metavar="ID", help="in place of that with the lowest validation loss"
    )
    predict = commands.add_parser(
        "predict", parents=[using], help="score events with a study's best network"
    )
    predict.add_argument("files", metavar="FILE", nargs="+", help="files with the same features")
    predict.add_argument(
        "--out", metavar="FILE", type=Path, required=True, help=".csv, .parquet or .root"
    )
    predict.add_argument("--tree", metavar="NAME", help="the tree to read, if a file has several")
    export = commands.add_parser(
        "export", parents=[using], help="write a study's best network as ONNX"
    )
    export.add_argument("--out", metavar="FILE.onnx", type=Path, required=True)

    archive = commands.add_parser("archive", help="add a suite's runs to results/reference/")
    archive.add_argument("folder", type=Path, help="as results/demo, or results/demo.partial")
    return parser


def _with_reference_joined(arguments: list[str]) -> list[str]:
    """argparse would take the -2e1 of `--reference -2e1` for an option."""
    joined: list[str] = []
    for argument in arguments:
        if joined[-1:] == ["--reference"]:
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined


def _run(options: argparse.Namespace) -> None:
    match options.command:
        case "init":
            from redescent.cli.init.command import write_config

            write_config(options.files, options.label, options.target, options.tree)
        case "archive":
            from redescent.analysis.reference import archive

            archive(options.folder)
        case "plan":
            from redescent.cli.forecast import print_forecast
            from redescent.cli.merging import merged_config

            print_forecast(merged_config(options.configfile, options.config))
        case "status":
            from redescent.cli.merging import merged_config
            from redescent.cli.status import print_status

            print_status(merged_config(options.configfile, options.config))
        case "descent":
            from redescent.cli.descent.command import print_verdicts

            print_verdicts(options)
        case "plot":
            from redescent.cli.plot import save_plot

            save_plot(options)
        case "predict":
            from redescent.cli.using.command import predict

            predict(options.tables, options.files, options.out, options.run, options.tree)
        case "export":
            from redescent.cli.using.command import export

            export(options.tables, options.out, options.run)
        case "inspect":
            from redescent.cli.contents import print_contents

            print_contents(options.file)


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    os.environ.update(WITHOUT_HDF5_LOCKS)
    try:
        if arguments[:1] == ["run"] and not {"-h", "--help"} & {*arguments}:
            from redescent.cli.launch import launch

            launch(arguments[1:])
        _run(_parser().parse_args(_with_reference_joined(arguments)))
        sys.stdout.flush()
    except InputError as error:
        sys.exit(f"Error: {error}")
    except BrokenPipeError:
        # A reader such as `head` has had enough. Python would try to flush again on its way out.
        os._exit(1)
    except OSError as error:
        sys.exit(f"Error: {explain(error) or error}")
