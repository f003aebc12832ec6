"""After any of these, the tables are those of an undisturbed run."""

import os
import random
import re
import shlex
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from redescent import store

pytestmark = pytest.mark.faults


@pytest.fixture(params=["torch", pytest.param("jax", marks=pytest.mark.thorough)])
def undisturbed(request, project):
    """The outcome of a study of some seconds, which saves all the time. Its runs are removed."""
    if request.param == "jax":
        project.study.clear()
        project.study |= {"task": "vmc", "lattice": 2, "optimizer": "adam", "width": 4, "seeds": 1}
    project.config["checkpoint_seconds"] = 0.001
    outcome = project.lengthen(seconds=8)
    assert not list(store.RUNS.glob("*/*.npz"))
    shutil.rmtree(store.RUNS)
    return outcome


torch_only = pytest.mark.parametrize("undisturbed", ["torch"], indirect=True)


def trainer(project):
    """The training job's own process, started from the command that Snakemake prints."""
    (command,) = re.findall(
        r"Shell command: trap : TERM HUP; (.*) 2>&1", project.snakemake("-np", "train")
    )
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return lambda: subprocess.Popen(shlex.split(command), env=project.environment, **options)


def saved():
    return {path: path.stat().st_mtime_ns for path in store.RUNS.glob("*/checkpoint.npz")}


def wait_for_a_save(project, process):
    before = saved()
    project.wait_for(lambda: saved() != before, process)


def test_trainers_killed_at_random_moments(project, undisturbed):
    start, rng = trainer(project), random.Random(0)
    for _ in range(4):
        process = start()
        wait_for_a_save(project, process)
        time.sleep(rng.uniform(0, 1))
        process.kill()
        process.communicate()
    assert "killed" in project.redescent("status")
    project.snakemake("tables")
    assert project.outcome() == undisturbed
    assert project.table().resumed_from_step.item() > 0


@torch_only
def test_a_kill_during_a_save_keeps_the_checkpoint_before(project, undisturbed):
    def stopped_while_saving():
        # Stopped first, so that the save cannot end between the look and the kill.
        while process.poll() is None and not any(store.RUNS.glob("*/.checkpoint*")):
            pass
        process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, process.pid, os.WSTOPPED)
        return any(store.RUNS.glob("*/.checkpoint*")) or process.send_signal(signal.SIGCONT)

    process = trainer(project)()
    wait_for_a_save(project, process)
    project.wait_for(stopped_while_saving, process)
    process.kill()
    process.communicate()
    project.snakemake("tables")
    assert project.outcome() == undisturbed
    assert project.table().resumed_from_step.item() > 0
    assert {path.name for path in store.RUNS.glob("*/*")} <= {"run.json", "lock"}


@torch_only
def test_snakemake_killed_at_random_moments(project, undisturbed):
    """From nothing, so that the kills fall on planning, shards and training alike."""
    shutil.rmtree("results")
    rng, groups = random.Random(1), []
    try:
        for with_its_jobs in (True, False, True, True, False, False):
            process = project.start("tables", "--rerun-incomplete")
            groups.append(process.pid)
            time.sleep(rng.uniform(0.5, 1.5) * len(groups))
            (os.killpg if with_its_jobs else os.kill)(process.pid, signal.SIGKILL)
            process.wait()
            project.snakemake("--unlock")
        project.snakemake("tables", "--rerun-incomplete")
    finally:
        for group in groups:
            with suppress(ProcessLookupError):
                os.killpg(group, signal.SIGKILL)
    assert project.outcome() == undisturbed


@torch_only
def test_ctrl_c_saves(project, undisturbed):
    del project.config["checkpoint_seconds"]
    process = project.start("tables")
    project.wait_for(project.steps_taken, process)
    assert re.search(r"my study +0 +1 +0 +0", project.redescent("status"))
    os.killpg(process.pid, signal.SIGINT)
    process.communicate()
    assert "Waiting to go on from a checkpoint" in project.redescent("status")
    project.snakemake("tables")
    assert project.outcome() == undisturbed
    assert project.table().resumed_from_step.item() > 0


@torch_only
def test_a_truncated_checkpoint(project, undisturbed):
    process = trainer(project)()
    wait_for_a_save(project, process)
    process.terminate()
    process.communicate()
    (path,) = saved()
    os.truncate(path, path.stat().st_size // 2)
    project.snakemake("tables")
    assert project.outcome() == undisturbed
    assert project.table().resumed_from_step.item() == 0
    assert any("is damaged" in log.read_text() for log in store.LOGS.glob("train/*"))


@torch_only
def test_two_processes_on_one_run(project, undisturbed):
    start = trainer(project)
    both = [start(), start()]
    logs = "".join(process.communicate()[0] for process in both)
    assert [process.returncode for process in both] == [0, 0]
    assert logs.count("already finished") == 1
    project.snakemake("tables")
    assert project.outcome() == undisturbed


@torch_only
def test_a_full_disk(project, undisturbed):
    store.RUNS.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "none", store.RUNS], check=True)
    try:
        process, ballast = project.start("tables"), store.RUNS / "ballast"
        wait_for_a_save(project, process)
        with ballast.open("wb", buffering=0) as file:
            while process.poll() is None:
                with suppress(OSError):
                    file.write(bytes(2**20))
                time.sleep(0.01)
        output, _ = process.communicate()
        assert "Error: the disk or its quota is full" in output
        assert "Traceback" not in output
        ballast.unlink()
        project.snakemake("tables")
        assert project.outcome() == undisturbed
        assert project.table().resumed_from_step.item() > 0
    finally:
        subprocess.run(["umount", "--lazy", Path(store.RUNS)], check=True)


@torch_only
def test_a_closed_terminal_saves_and_leaves_no_lock(project, undisturbed):
    del project.config["checkpoint_seconds"]
    terminal, output = os.openpty()
    process = project.start("tables", output=output)
    os.close(output)
    project.wait_for(project.steps_taken, process)
    os.close(terminal)
    # The shell and then the system send it.
    for _ in range(2):
        os.killpg(process.pid, signal.SIGHUP)
        time.sleep(0.01)
    process.wait()
    project.snakemake("tables")
    assert project.outcome() == undisturbed
    assert project.table().resumed_from_step.item() > 0


@torch_only
def test_a_file_system_without_flock(project, undisturbed, without_flock):
    shutil.rmtree("results")
    project.environment |= without_flock(524)
    project.snakemake("data")
    start = trainer(project)
    killed = start()
    wait_for_a_save(project, killed)
    assert re.search(r"my study +0 +1 +0 +0", project.redescent("status"))
    killed.kill()
    killed.communicate()
    logs = "".join(process.communicate()[0] for process in [start(), start()])
    assert (logs.count("Going on"), logs.count("already finished")) == (1, 1)
    project.snakemake("tables")
    assert project.outcome() == undisturbed
