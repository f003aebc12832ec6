import os
import subprocess
import sys

import pytest

CLAIM = """
from redescent import store
from redescent.machine import gpus
with gpus.claim_one(store.LOCKS):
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
