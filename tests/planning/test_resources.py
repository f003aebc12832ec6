import sys

import pytest

from redescent.errors import InputError
from redescent.planning.planner import make_plan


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


def test_a_local_job_that_gets_a_gpu_must_use_it(bundled_config, monkeypatch):
    monkeypatch.setattr("redescent.machine.gpus.present", lambda: True)
    jobs = make_plan({**bundled_config, "suite": "paper"}).jobs
    assert {(job.device, job.resources.gpu) for job in jobs} == {("cuda", 1), ("cpu", 0)}


def test_slurm_refuses_a_python_that_snakemake_could_not_start(bundled_config, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/my clone/.venv/bin/python")
    with pytest.raises(InputError, match="a path without spaces"):
        make_plan(bundled_config, on_slurm=True)
