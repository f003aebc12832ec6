import math
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from redescent import store
from redescent.store.copies import Copies
from redescent.training.loop import History
from redescent.training.supervisor import Paused, Supervisor


@pytest.mark.parametrize(
    ("seconds_left", "signals", "requeue"),
    [(0.2, [], True), (-1, [], False), (math.inf, [15], False), (0.2, [15], False)],
)
def test_only_a_job_that_used_its_time_goes_back_in_the_queue(seconds_left, signals, requeue):
    trainer = SimpleNamespace(steps=9, state=dict)
    deadline = time.monotonic() + seconds_left
    supervisor = Supervisor(
        {0: SimpleNamespace(id="run", copies=Copies())}, Path(), 600, deadline, signals
    )
    time.sleep(0.2)
    with pytest.raises(Paused) as pause:
        supervisor.between_steps({0: (trainer, History(step=1))})
    assert (pause.value.requeue, store.checkpoint("run").exists()) == (requeue, True)
