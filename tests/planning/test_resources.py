import os
import sys
from dataclasses import replace

import pytest

from redescent.errors import InputError
from redescent.machine import frameworks, gpus
from redescent.planning.planner import make_plan


@pytest.fixture(autouse=True)
def built_for_cuda(monkeypatch):
    monkeypatch.setattr(frameworks, "is_built_for_cuda", lambda package: True)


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


@pytest.fixture
def beside_a_card(monkeypatch):
    """Sixteen cores and one card, on which PyTorch runs and JAX does not."""
    monkeypatch.setattr(gpus, "present", lambda: True)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    for package, trial in (("torch", "pass"), ("jax", "raise RuntimeError")):
        framework = replace(frameworks.FRAMEWORKS[package], trial=trial)
        monkeypatch.setitem(frameworks.FRAMEWORKS, package, framework)


def test_a_job_gets_the_card_only_if_its_framework_runs_there(
    bundled_config, beside_a_card, capsys
):
    jobs = make_plan({**bundled_config, "suite": "paper"}).jobs
    assert {job.settings.task for job in jobs if job.resources.gpu} == {
        "classification",
        "regression",
    }
    assert capsys.readouterr().err.count("jax[cuda13]") == 1


def test_small_jobs_stay_on_the_cores(bundled_config, beside_a_card):
    study = {"task": "classification", "dataset": "simulated_events4", "n_train": 1024}
    studies = {"short": {**study, "width": [8, 128]}, "wide": {**study, "width": 4096, "seeds": 1}}
    # Each of these is faster on the card, but sixteen cores finish all of them sooner.
    studies["many"] = {**study, "width": 128, "epochs": 40_000, "seeds": 64}
    plan = make_plan({**bundled_config, "suites": {"demo": studies}})
    on_card = {name: sum(job.resources.gpu for job in jobs) for name, jobs in plan.training.items()}
    assert (on_card["short"], on_card["wide"]) == (0, 1)
    assert 0 < on_card["many"] < 16


def test_slurm_gets_no_gpu_job_from_a_build_without_cuda(bundled_config, monkeypatch, capsys):
    monkeypatch.setattr(frameworks, "is_built_for_cuda", lambda package: False)
    given = {**bundled_config, "suite": "paper", "studies": "jet_pt"}
    assert {job.device for job in make_plan(given, on_slurm=True).jobs} == {"cpu"}
    assert capsys.readouterr().err.count("this PyTorch cannot use one") == 1
    assert {job.device for job in make_plan(given | {"device": "cuda"}).jobs} == {"cuda"}


def test_slurm_refuses_a_python_that_snakemake_could_not_start(bundled_config, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/my clone/.venv/bin/python")
    with pytest.raises(InputError, match="a path without spaces"):
        make_plan(bundled_config, on_slurm=True)
