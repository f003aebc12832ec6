import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from redescent import store
from redescent.errors import InputError
from redescent.training import checkpoint
from redescent.training.loop import History


class Holder:
    def __init__(self, values=()):
        self.values = np.array(values)

    def state(self):
        return {"values": self.values}

    def restore(self, state):
        self.values = state["values"]


@hypothesis_settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 2000), st.integers(0, 8))
def test_damage_anywhere_never_gives_a_wrong_state(place, bit):
    checkpoint.save("run", Holder([1.5, 2.5]), History(step=7))
    content = bytearray(store.checkpoint("run").read_bytes())
    place %= len(content)
    if bit == 8:
        del content[place:]
    else:
        content[place] ^= 1 << bit
    store.checkpoint("run").write_bytes(content)
    holder = Holder()
    try:
        step = checkpoint.resume("run", holder).step
    except InputError as error:
        step = None if "Delete it" in str(error) else error
    assert (step, list(holder.values)) in [(0, []), (None, []), (7, [1.5, 2.5])]


@pytest.mark.parametrize(
    ("header", "message"),
    [({"format": 2}, "later release"), ({"format": 1, "run": "other"}, "belongs to the run other")],
)
def test_a_foreign_checkpoint_is_refused_and_kept(header, message):
    store.checkpoint("run").parent.mkdir(parents=True)
    np.savez(store.checkpoint("run"), header=json.dumps(header))
    with pytest.raises(InputError, match=message):
        checkpoint.resume("run", Holder())
    assert zipfile.is_zipfile(store.checkpoint("run"))


class Toucher:
    def __reduce__(self):
        return Path.touch, (Path("touched"),)


def test_no_code_in_a_checkpoint_is_run():
    header = json.dumps({"format": 1, "run": "run", "history": {}})
    store.checkpoint("run").parent.mkdir(parents=True)
    np.savez(store.checkpoint("run"), header=header, values=np.array([Toucher()]))
    with pytest.raises(InputError, match="no checkpoint of this run"):
        checkpoint.resume("run", Holder())
    store.checkpoint("run").write_bytes(pickle.dumps(Toucher()))
    assert checkpoint.resume("run", Holder()).step == 0
    assert not Path("touched").exists()
