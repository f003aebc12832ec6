"""A real Slurm of one node with pretend GPUs, on a loopback of its own. See .ci/servers."""

import os
import re
import shlex
import shutil
import socket
import stat
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
PREFIX = ROOT / ".slurm" / "usr"

SHORT_POLLS = """
if "--profile" in sys.orig_argv:
    import asyncio
    asyncio.sleep = lambda seconds, sleep=asyncio.sleep: sleep(min(seconds, 2))
"""
CONFIG = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.socket,cred_expire=5
PluginDir={plugins}
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd.log
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
ReturnToService=2
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=64000 Gres=gpu:fake:2 Features=a100
PartitionName=cores Nodes={host} Default=YES
PartitionName=cards Nodes={host} MaxTime=70
PartitionName=urgent Nodes={host} PriorityTier=9
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
"""


class Slurm:
    def __init__(self, folder, project):
        assert PREFIX.exists(), "run .ci/servers first"
        self.folder, self.project, self.daemons = folder, project, []
        (plugins,) = PREFIX.glob("lib/*/slurm-wlm")
        host = socket.gethostname().split(".")[0]
        (folder / "slurm.conf").write_text(CONFIG.format(host=host, folder=folder, plugins=plugins))
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (folder / "gres.conf").write_text(f"Name=gpu Type=fake File={folder}/gpu[0-1]\n")
        for name in ("gpu0", "gpu1"):
            os.mknod(folder / name, stat.S_IFCHR | 0o666, os.makedev(1, 3))
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "munge.key").chmod(0o600)
        (folder / "bin").mkdir()
        # Only the environment tells where this Slurm's config is, as at some sites.
        self.environment = {**os.environ, "SLURM_CONF": f"{folder}/slurm.conf"}
        project.environment["SLURM_CONF"] = self.environment["SLURM_CONF"]
        setting = f"export LD_LIBRARY_PATH={shlex.quote(str(plugins))}"
        for program in (*PREFIX.glob("bin/s*"), *PREFIX.glob("sbin/*")):
            self.script(
                program.name,
                f'{setting}\nexec {shlex.quote(str(program))} "$@"',
            )
        # The plugin asks the accounting database, which this Slurm does not have, for accounts.
        self.script("sacctmgr", "echo physics; echo atlas:usatlas")
        project.environment["PATH"] = f"{folder}/bin:{os.environ['PATH']}"
        # The plugin waits ten seconds longer after each poll that finds no change.
        with Path(project.environment["PYTHONPATH"], "sitecustomize.py").open("a") as hooks:
            hooks.write(SHORT_POLLS)
        project.options = ["--profile", ROOT / "envs" / "slurm", "--latency-wait", "5"]
        project.options += ["--slurm-init-seconds-before-status-checks", "2"]

    def script(self, name, text):
        (self.folder / "bin" / name).write_text(f"#!/bin/sh\n{text}\n")
        (self.folder / "bin" / name).chmod(0o755)

    def _daemon(self, name, *arguments):
        command = [self.folder / "bin" / name, *arguments]
        options = {"cwd": self.folder, "env": self.environment, "stderr": subprocess.DEVNULL}
        self.daemons.append(subprocess.Popen(command, **options))

    def start(self):
        files = ("socket=munge.socket", "key-file=munge.key", "pid-file=pid", "seed-file=seed")
        self._daemon("munged", "-Ff", *(f"--{f.replace('=', f'={self.folder}/')}" for f in files))
        self._until(lambda: (self.folder / "munge.socket").exists())
        self._daemon("slurmctld", "-D")
        self._daemon("slurmd", "-D", "-d", PREFIX / "sbin" / "slurmstepd")
        self._until(lambda: self("sinfo", "-h", "-o", "%t").strip() == "idle")

    def stop(self):
        try:
            self("scancel", "--user", "root")
            self._until(lambda: not self("squeue", "-h"))
        finally:
            for daemon in reversed(self.daemons):
                daemon.kill()
                daemon.wait()

    def _until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, [p.read_text() for p in self.folder.glob("*.log")]
            time.sleep(0.1)

    def __call__(self, command, *arguments):
        command = [self.folder / "bin" / command, *arguments]
        return subprocess.check_output(command, text=True, env=self.environment)

    def jobs(self):
        """What Slurm knows of each job, in the order of submission."""
        lines = self("scontrol", "--oneliner", "show", "jobs").splitlines()
        jobs = [dict(re.findall(r"(\S+?)=(\S*)", line)) for line in lines if "JobId" in line]
        return sorted(jobs, key=lambda job: int(job["JobId"]))


@pytest.fixture
def start_slurm(private_network, project):
    """Once called, the project's Snakemake uses the bundled profile."""
    folder, started = Path(tempfile.mkdtemp()), []
    # Munge wants others to reach its socket.
    folder.chmod(0o755)

    def start():
        started.append(Slurm(folder, project))
        started[0].start()
        return started[0]

    yield start
    for slurm in started:
        slurm.stop()
    shutil.rmtree(folder)
