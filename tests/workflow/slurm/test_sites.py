"""What real sites do otherwise than a plain Slurm."""

import shutil

import pytest

from redescent import store

pytestmark = pytest.mark.slurm


def test_a_site_that_wants_gres_a_constraint_and_a_colon_in_its_account(project, start_slurm):
    slurm = start_slurm()
    for name in ("sbatch", "srun"):
        real = (slurm.folder / "bin" / name).rename(slurm.folder / "bin" / f"real-{name}")
        slurm.script(name, f'case "$*" in *--gpus=*) exit 1;; esac\nexec {real} "$@"')
    project.config |= {"device": "cuda", "slurm_account": "atlas:usatlas"}
    project.config |= {"slurm_gres": "gpu:fake:1", "slurm_gpu_constraint": "a100|a100"}
    project.suite["quick"] = {"task": "random_features", "width": 2, "seeds": 1}
    project.snakemake("tables", "--retries", "0", succeeds=False)
    keys = "Account", "TresPerNode", "TresPerJob", "Features"
    assert {tuple(map(job.get, keys)) for job in slurm.jobs()} == {
        ("atlas:usatlas", "gres:gpu:fake:1", None, "a100|a100"),
        ("atlas:usatlas", None, None, "(null)"),
    }
    # The job got as far as looking for the card, which is only pretended.
    assert "PyTorch finds no GPU" in project.redescent("status")


def test_a_job_that_preemption_cancels_goes_on_and_uses_no_retry(project, start_slurm):
    undisturbed = project.lengthen(seconds=8)
    shutil.rmtree(store.RUNS)
    slurm = start_slurm()
    process = project.start("tables")
    project.wait_for(project.steps_taken, process)
    slurm("sbatch", "--partition=urgent", "--cpus-per-task=2", "--mem=1", "--wrap=true")
    output, _ = process.communicate(timeout=280)
    assert process.returncode == 0, output
    first, _, second = slurm.jobs()
    assert (first["JobState"], second["JobState"]) == ("PREEMPTED", "COMPLETED")
    assert first["MinMemoryNode"] == second["MinMemoryNode"]
    assert (project.outcome(), project.table().resumed_from_step.item() > 0) == (undisturbed, True)


def test_jobs_that_slurm_forgets_between_two_polls_are_noticed(project, start_slurm):
    """The first is cancelled before it starts, and the second completes."""
    slurm = start_slurm()
    real = (slurm.folder / "bin" / "squeue").rename(slurm.folder / "bin" / "real-squeue")
    slurm.script(
        "squeue",
        f'listed=$({real} "$@") || exit\necho "$listed" | sed "/COMPLETED\\|CANCELLED/d;/^$/d"',
    )
    slurm("scontrol", "update", "PartitionName=cores", "State=DOWN")
    process = project.start("tables")
    slurm("scancel", project.wait_for(slurm.jobs, process)[0]["JobId"])
    slurm("scontrol", "update", "PartitionName=cores", "State=UP")
    output, _ = process.communicate(timeout=280)
    assert (process.returncode, output.count("has left the queue unfinished")) == (0, 1), output
    assert [job["JobState"] for job in slurm.jobs()] == ["CANCELLED", "COMPLETED"]
    assert len(project.records()) == len(project.table()) == 1
