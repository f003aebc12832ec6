"""The wheel, built from the sdist, in an environment and a folder apart from the clone."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from redescent import __version__, bundle

pytestmark = pytest.mark.wheel


@pytest.fixture(scope="module")
def redescent(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run([sys.executable, "-m", "build", "-o", folder, bundle.WORKFLOW], check=True)
    (wheel,) = folder.glob("*.whl")
    venv.create(folder / "venv")
    python = folder / "venv" / "bin" / "python"
    install = ["--python", python, "install", "--no-deps", wheel]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    # The libraries are borrowed, to spare their download.
    (site,) = folder.glob("venv/lib/*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))

    def call(*arguments):
        command = [python.with_name("redescent"), *arguments]
        environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        output = done.stdout + done.stderr
        assert done.returncode == 0, output
        assert str(bundle.PACKAGE) not in output
        return output

    return call


def test_the_demo_is_the_default_and_the_smoke_suite_ends_in_a_report(redescent):
    assert __version__ in redescent("--version")
    assert "results/demo/report.html" in redescent("run", "--dry-run")
    assert "redescent/workflow/envs/slurm" in redescent("run", "--profile", "slurm", "--list-rules")
    redescent("run", "--config", "suite=smoke", "studies=[jet_pt,gauge_2x2]")
    assert "hep_fig1_jet_pt" in Path("results/smoke/report.html").read_text("utf-8")


def test_the_wheel_carries_the_reference(redescent, tmp_path_factory):
    tables = next(tmp_path_factory.getbasetemp().glob("installed*/venv/**/reference/paper/tables"))
    redescent("plot", tables / "ising_moss", "--out", "moss.pdf")
    assert Path("moss.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.thorough
def test_the_reference_is_drawn_with_no_data_and_no_training(redescent):
    redescent("run", "reference_figures", "--cores", "1")
    drawn = {path.stem for path in Path("results/reference_figures/paper").rglob("*.pdf")}
    assert {"nqs_fig1_supervised", "nqs_explanation", "nqs_small_lattice", "nqs_3x3"} < drawn
    assert Path("results/reference_figures/higgs_excerpt/report.html").exists()
    assert Path("results/reference_figures/demo/figures/hep_fig1_jet_pt.png").exists()
    assert not [*Path("results/store").glob("runs/*"), *Path("results/store").glob("shards/*")]
