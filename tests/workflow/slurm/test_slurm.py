import shutil
from pathlib import Path

import pandas as pd
import pytest

from redescent import store

pytestmark = pytest.mark.slurm


def checkpoints():
    return list(store.RUNS.glob("*/checkpoint.npz"))


def finish(process):
    output, _ = process.communicate()
    assert process.returncode == 0, output
    return output


def test_the_smoke_suite_gives_what_it_gives_locally(project, start_slurm):
    studies = ["jet_pt", "gauge_3x3"]
    project.config = {"suite": "smoke", "device": "cpu", "studies": studies}
    project.snakemake("tables")
    local = {study: project.outcome(study) for study in studies}
    shutil.rmtree(store.RUNS)

    slurm = start_slurm()
    project.snakemake("--directory", ".")
    assert {study: project.outcome(study) for study in studies} == local
    assert Path("results/smoke/figures/nqs_3x3.pdf").exists()
    jobs = slurm.jobs()
    assert len(jobs) == 4
    assert all(job["Comment"].startswith("rule_train_network") for job in jobs)


def test_what_sbatch_receives_and_a_gpu_that_is_not_there(project, start_slurm):
    slurm = start_slurm()
    project.config |= {"device": "cuda", "slurm_account": "physics", "time_limit": "2h"}
    project.config |= {"slurm_partition": "cores", "slurm_gpu_partition": "cards"}
    project.suite["quick"] = {"task": "random_features", "width": 2, "seeds": 1}
    project.snakemake("tables", succeeds=False)

    jobs = slurm.jobs()
    assert {job["Account"] for job in jobs} == {"physics"}
    (quick,) = [job for job in jobs if job["Partition"] == "cores"]
    assert (quick["JobState"], quick.get("TresPerJob")) == ("COMPLETED", None)
    assert list(project.table("quick").status) == ["ok"]

    # The first try and three more, each with more memory, and more time up to the partition's.
    tries = [job for job in jobs if job["Partition"] == "cards"]
    assert [job["TresPerJob"] for job in tries] == ["gres:gpu:1"] * 4
    assert [job["TimeLimit"] for job in tries] == ["00:32:00", "01:04:00", "01:10:00", "01:10:00"]
    megabytes = [int(job["MinMemoryNode"].removesuffix("M")) for job in tries]
    assert megabytes == pytest.approx([4001 * factor for factor in (1, 1.5, 2, 2.5)], rel=0.01)
    status = project.redescent("status")
    assert "PyTorch finds no GPU" in status
    assert "PyTorch finds no GPU" in Path(status.split("log: ")[1].splitlines()[0]).read_text()


@pytest.mark.parametrize(
    ("command", "n_jobs"),
    [(["scancel"], 2), pytest.param(["scontrol", "requeue"], 1, marks=pytest.mark.thorough)],
    ids=["cancel", "requeue"],
)
def test_a_job_that_is_ended_saves_and_goes_on(project, start_slurm, command, n_jobs):
    undisturbed = project.lengthen(seconds=8)
    shutil.rmtree(store.RUNS)

    slurm = start_slurm()
    process = project.start("tables")
    project.wait_for(project.steps_taken, process)
    # No checkpoint is due for ten minutes, so only the signal can make one.
    slurm(*command, slurm.jobs()[0]["JobId"])
    finish(process)
    assert project.outcome() == undisturbed
    assert project.table().resumed_from_step.item() > 0
    (log,) = (text for p in store.LOGS.glob("train/*.log") if "Going on" in (text := p.read_text()))
    assert "Saved at step" in log
    assert (len(slurm.jobs()), checkpoints()) == (n_jobs, [])


def test_a_run_outlasts_time_limits_without_any_retry(project, start_slurm):
    project.lengthen(seconds=4)
    project.study["epochs"] *= round(60 / project.table().train_seconds.item())
    project.config["time_limit"] = "1m"
    slurm = start_slurm()
    project.snakemake("tables", "--retries", "0")
    (job,) = slurm.jobs()
    assert (job["TimeLimit"], job["JobState"]) == ("00:01:00", "COMPLETED")
    assert int(job["Restarts"]) >= 1
    run = project.table().iloc[0]
    assert 0 < run.resumed_from_step < project.table(name="curves").step.max() == run.epochs


def test_a_config_edited_while_a_job_waits_changes_nothing(project, start_slurm):
    slurm = start_slurm()
    slurm("scontrol", "update", "PartitionName=cores", "State=DOWN")
    process = project.start("tables")
    project.wait_for(slurm.jobs, process)
    Path("my config.yaml").write_text("suite: gone\nsuites: {mine: {my study: {width: 0}}}\n")
    slurm("scontrol", "update", "PartitionName=cores", "State=UP")
    finish(process)
    pd.testing.assert_series_equal(project.table().width, pd.Series([2], name="width"))
