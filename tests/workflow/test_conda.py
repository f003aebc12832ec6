import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

ENVS = Path(__file__).parents[2] / "envs"


@pytest.mark.parametrize("name", ["workflow", "torch", "jax"])
def test_an_environment_has_the_pinned_versions(name):
    pinned = set((ENVS / "constraints.txt").read_text().splitlines())
    packages = yaml.safe_load((ENVS / f"{name}.yaml").read_text())["dependencies"][-1]["pip"]
    assert {package.replace("[cuda13]", "") for package in packages} <= pinned


@pytest.mark.conda
def test_the_smoke_suite_runs_with_each_framework_in_its_own_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("CONDA_CHANNELS", "conda-forge")
    assert shutil.which("conda"), "put conda on the PATH"
    home = tmp_path / "workflow"
    subprocess.run(
        ["conda", "env", "create", "-qp", home, "-f", ENVS / "workflow.yaml"], check=True
    )
    command = [home / "bin" / "snakemake", "-s", ENVS.parent / "Snakefile", "--cores", "2"]
    command += ["--sdm", "conda", "--conda-prefix", tmp_path / "envs", "--config", "suite=smoke"]
    subprocess.run(command, check=True, env={**os.environ, "PYTHONPATH": ""})
    assert len(list(Path("results/smoke/figures").glob("*.pdf"))) == 14

    def frameworks(environment):
        return [name for name in ("jax", "torch") if any(environment.glob(f"lib/*/*/{name}"))]

    built = [path for path in (tmp_path / "envs").iterdir() if path.is_dir()]
    assert sorted(map(frameworks, [home, *built])) == [[], ["jax"], ["torch"]]
