import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from redescent import checkpoint, store
from redescent.errors import InputError
from redescent.runs import Run
from redescent.settings import Classification, Regression, Supervised, Vmc
from redescent.trainer import History, fit
from redescent.training import make_trainer

# Three batches to an epoch, so that a run is also cut inside one.
LEARNING = {"width": 4, "n_train": 40, "batch_size": 16, "n_test": 50, "n_validation": 50}
LEARNING |= {"epochs": 4, "learning_rate": 1e-2, "schedule": "cosine", "warmup": 0.3}
VMC = {"width": 4, "lattice": 2, "steps": 12, "samples": 64}
DATASETS = {"classification": "simulated_events4", "regression": "simulated_jets"}


@pytest.fixture
def new_trainer(shards, bundled_config):
    def make(settings):
        dataset = DATASETS.get(settings.task)
        paths = shards(**bundled_config["datasets"][dataset]) if dataset else []
        return make_trainer(Run(settings, 3, tuple(p.name.split(".")[0] for p in paths)), "cpu")

    return make


class Stop(Exception):
    pass


@pytest.mark.parametrize(
    "settings",
    [
        Classification(**LEARNING),
        Regression(**LEARNING),
        Vmc(**VMC, optimizer="sr"),
        Supervised(width=4, sites=6, steps=12, training="fixed_sample"),
        Vmc(**VMC, optimizer="adam", network="dense"),
        pytest.param(Vmc(**VMC, optimizer="adam", engine="netket"), marks=pytest.mark.slow),
        pytest.param(Vmc(**VMC, optimizer="sr", engine="netket"), marks=pytest.mark.slow),
    ],
)
def test_a_run_cut_again_and_again_is_the_same_bit_for_bit(new_trainer, settings, monkeypatch):
    whole = new_trainer(settings)
    expected = fit(whole, 3)

    def save_and_stop(history):
        # Step 3 is evaluated, and step 12 is the last.
        if history.step in (3, 7, 12):
            checkpoint.save("run", trainer, history)
            raise Stop

    monkeypatch.setattr("redescent.trainer.STRIDE_SECONDS", 1e-9)
    for step in (0, 3, 7):
        trainer = new_trainer(settings)
        history = checkpoint.resume("run", trainer)
        assert history.step == step
        with pytest.raises(Stop):
            fit(trainer, 3, history, save_and_stop)
    trainer = new_trainer(settings)
    found = fit(trainer, 3, checkpoint.resume("run", trainer))
    assert (found.metrics, found.history.curves) == (expected.metrics, expected.history.curves)
    np.testing.assert_equal(dict(trainer.state()), dict(whole.state()))
    assert sum(matrix.size for matrix in trainer.weights().values()) == trainer.n_params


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
