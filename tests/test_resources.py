import os
import subprocess
import sys

import pytest

from redescent.errors import InputError
from redescent.planner import make_plan
from redescent.slurm import parse_seconds

CLAIM = """
from redescent import gpus
with gpus.claim_one():
    print(gpus.visible(), flush=True)
    input()
"""


def test_local_jobs_each_get_a_gpu_of_their_own_and_a_third_waits():
    def start():
        environment = {**os.environ, "CUDA_VISIBLE_DEVICES": "2,5", "PYTHONUNBUFFERED": "1"}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        return subprocess.Popen([sys.executable, "-c", CLAIM], env=environment, **pipes)

    first, second = start(), start()
    claimed = [job.stdout.readline() for job in (first, second)]
    assert sorted(claimed) == ["GPU 2\n", "GPU 5\n"]
    third = start()
    with pytest.raises(subprocess.TimeoutExpired):
        third.wait(1)
    second.kill()
    second.communicate()
    assert third.communicate("\n")[0] == f"{claimed[1]}['{claimed[1][4]}']\n"
    first.communicate("\n")


@pytest.mark.parametrize(
    ("device", "expected"),
    [("auto", ["cuda", "cpu", "cuda"]), ("cuda", ["cuda"] * 3), ("cpu", ["cpu"] * 3)],
)
def test_under_slurm_the_jobs_that_gain_are_promised_a_gpu(bundled_config, device, expected):
    plan = make_plan({**bundled_config, "suite": "paper", "device": device}, on_slurm=True)
    jobs = [plan.training[study][-1] for study in ("jet_pt", "gauge_2x2", "gauge_3x3_dense_wide")]
    assert [job.device for job in jobs] == expected
    assert [job.resources.gpu for job in jobs] == [name == "cuda" for name in expected]
    assert max(job.runtime(attempt=4) for job in plan.jobs) == 24 * 60


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("0:59\n", 59), ("1:00:01", 3601), ("2-03:00:00", 183_600), ("UNLIMITED", None), ("", None)],
)
def test_slurms_times(text, seconds):
    assert parse_seconds(text) == seconds


def test_a_local_job_that_gets_a_gpu_must_use_it(bundled_config, monkeypatch):
    monkeypatch.setattr("redescent.gpus.present", lambda: True)
    jobs = make_plan({**bundled_config, "suite": "paper"}).jobs
    assert {(job.device, job.resources.gpu) for job in jobs} == {("cuda", 1), ("cpu", 0)}


def test_slurm_refuses_a_python_that_snakemake_could_not_start(bundled_config, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/my clone/.venv/bin/python")
    with pytest.raises(InputError, match="a path without spaces"):
        make_plan(bundled_config, on_slurm=True)
