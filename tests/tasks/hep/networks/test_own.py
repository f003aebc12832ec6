"""A user's own network, and regression on a flat table."""

import copy
import os
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from fitting import fit
from learning import sample_of
from torch import nn

from redescent import store
from redescent.data.preparation import make_shard
from redescent.errors import InputError
from redescent.planning.planner import make_plan
from redescent.store.records import read_record
from redescent.tasks.hep.classification.trainer import classifier
from redescent.training import checkpoint
from redescent.training.job import make_trainer, train_job
from redescent.training.loop import History

NETS = """
from torch import nn
from parts.blocks import block

def build(width, n_inputs, n_outputs):
    return nn.Sequential(block(n_inputs, width), nn.LazyLinear(n_outputs))
"""
BLOCKS = """
from torch import nn
from .rates import RATE

def block(n_in, n_out):
    return nn.Sequential(nn.Linear(n_in, n_out), nn.BatchNorm1d(n_out), nn.Tanh(), nn.Dropout(RATE))
"""
# Two batches and a lone row.
STUDY = {"dataset": "d", "model": "nets:build", "width": 5, "n_train": 33, "batch_size": 16}
STUDY |= {"n_validation": 30, "n_test": 200, "epochs": 4, "learning_rate": 0.01, "seeds": 1}
TASKS = ["classification", "regression"]


@pytest.fixture(autouse=True)
def plan(bundled_config, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("parts").mkdir()
    for name, text in {"nets": NETS, "parts/blocks": BLOCKS, "parts/rates": "RATE = 0.3"}.items():
        Path(f"{name}.py").write_text(text)
    a, b, noise = np.random.default_rng(0).normal(size=(3, 1000))
    table = {"a": a, "b": b, "y": a + noise > 0, "m": 50 + 3 * a + 4 * b**2 / 2**0.5}
    pd.DataFrame(table).to_csv("a.csv")

    def jobs(task="classification", **given):
        answer = {"label": "y"} if task == "classification" else {"target": "m"}
        dataset = {"kind": "events", "files": "a.csv", "features": ["a", "b"], **answer}
        suites = {"demo": {"s": {"task": task, **STUDY, **given}}}
        config = {"datasets": {"d": dataset}, "suites": suites, "keep_weights": True}
        planned = make_plan({**bundled_config, **config, "device": "cpu"})
        for spec in planned.shards.values():
            make_shard(spec.source, spec.access)
        return planned

    yield jobs
    for name in ("nets", "parts", "parts.blocks", "parts.rates"):
        sys.modules.pop(name, None)


@pytest.fixture
def trainer(plan):
    return lambda *task, **given: make_trainer(plan(*task, **given).jobs[0].runs[0], "cpu")


def plain_mlp(trainer):
    layers = []
    for matrix in map(torch.tensor, trainer.weights().values()):
        layers += [nn.Linear(len(matrix) - 1, matrix.shape[1]), nn.ReLU()]
        layers[-2].load_state_dict({"weight": matrix[:-1].T, "bias": matrix[-1]})
    return nn.Sequential(*layers[:-1])


@pytest.mark.parametrize(
    ("task", "model"), [*((task, "nets:build") for task in TASKS), ("regression", "mlp")]
)
def test_training_equals_plain_pytorch(trainer, task, model):
    Path("parts/rates.py").write_text("RATE = 0.0")
    # Batch normalisation leaves the bias before it a gradient of mere rounding.
    Path("parts/blocks.py").write_text(
        BLOCKS.replace("n_in, n_out), nn", "n_in, n_out, False), nn")
    )
    ours = trainer(task, model=model)
    theirs = plain_mlp(ours) if model == "mlp" else copy.deepcopy(ours.network.parameters)
    optimiser = torch.optim.Adam(theirs.parameters(), lr=0.01)

    def loss(split, rows):
        outputs = theirs(ours.inputs.features[split][rows])
        if task == "regression":
            return nn.functional.mse_loss(outputs[:, 0], ours.objective.targets[split][rows])
        return nn.functional.cross_entropy(outputs, ours.objective.labels[split][rows])

    theirs.train()
    for epoch in range(4):
        order = np.random.default_rng([0, 1 + epoch]).permutation(33)
        for rows in np.split(order, [16, 32] if model == "mlp" else [16]):
            optimiser.zero_grad()
            loss(0, rows).backward()
            optimiser.step()
    theirs.eval()
    assert fit(ours, 3).metrics["test_loss"] == pytest.approx(loss(2, slice(None)).item(), rel=1e-4)
    assert ours.n_params == sum(p.numel() for p in theirs.parameters())


def test_the_mlp_learns_what_a_linear_fit_cannot(trainer):
    sizes = {"n_train": 500, "n_test": 400, "batch_size": 100, "epochs": 60}
    found = fit(trainer("regression", model=None, width=16, **sizes), 2).metrics
    # The square has 16 parts of the variance, and the linear term 9.
    assert found["baseline_test_loss"] == pytest.approx(16 / 25, rel=0.3)
    assert found["test_loss"] < 0.05


@pytest.mark.parametrize("task", TASKS)
def test_dropout_and_batch_norm_resume_bit_for_bit_whenever_they_are_evaluated(trainer, task):
    whole = trainer(task)
    whole.advance(0, 8)
    first = trainer(task)
    first.advance(0, 3)
    assert first.evaluate(3) == first.evaluate(3)
    checkpoint.save("run", first, History(step=3))
    second = trainer(task)
    second.advance(checkpoint.resume("run", second).step, 8)
    np.testing.assert_equal(dict(second.state()), dict(whole.state()))
    assert whole.state()["model.0.1.num_batches_tracked"] == 8


def test_each_step_drops_other_units(trainer):
    learner, masks = trainer(), []
    learner.network.parameters[0].register_forward_hook(lambda *call: masks.append(call[2] == 0))
    learner.advance(0, 3)
    assert masks[0].any()
    assert not torch.equal(masks[0], masks[2])


def test_a_job_keeps_weights_that_pytorch_loads(plan, trainer):
    network, (job,) = trainer().network.parameters, plan().jobs
    train_job(job)
    with np.load(store.weights(job.runs[0].id)) as stored:
        state = {n.removeprefix("model."): torch.tensor(stored[n]) for n in {*stored} - {"header"}}
    network.load_state_dict(state)
    assert network[0][1].num_batches_tracked == 8
    assert read_record(job.runs[0].id).identity["settings"]["model"] == "nets:build"


def test_the_network_and_its_state_move_to_the_device(plan):
    events, meta = sample_of(np.ones((33, 2), np.float32), np.arange(33) % 2), torch.device("meta")
    learner = classifier(plan().jobs[0].settings, 0, events, meta)
    learner.advance(0, 2)
    assert {tensor.device for tensor in learner.adam.state.values()} == {meta}


def test_runs_are_named_by_the_source_and_what_it_imports(plan):
    def runs():
        table = plan(model=["mlp", "nets:build"], depth=[1, 2]).tables["s"]
        assert set(table.swept) == {"model", "depth", "init"}
        return table.runs

    before = runs()
    Path("unrelated.py").write_text("x = 1")
    assert runs() == before
    Path("parts/rates.py").write_text("RATE = 0.4\nraise SystemExit")
    assert [old == new for old, new in zip(before, runs(), strict=True)] == [True, True, False]


def test_a_job_trains_the_planned_source_or_nothing(plan, trainer, capsys, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    (job,), path = plan().jobs, Path("parts/rates.py")
    assert trainer().network.parameters[0][3].p == 0.3
    stat = path.stat()
    path.write_text("RATE = 0.4")
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    with pytest.raises(SystemExit):
        train_job(job)
    assert "has changed since the workflow started" in capsys.readouterr().err
    assert not job.runs[0].finished
    assert trainer().network.parameters[0][3].p == 0.4


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("nets.py:build", "s.model: should be `module:function`"),
        ("net:build", "s.model: there is no module 'net'. Put net.py into"),
        ("nets:biuld", "has no function 'biuld'. Did you mean 'build'"),
        ("broken:build", "broken.py', line 2: "),
    ],
)
def test_planning_finds_a_wrong_name(plan, model, message):
    Path("broken.py").write_text("\ndef build(:")
    with pytest.raises(InputError, match=re.escape(message)):
        plan(model=model)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            "nn.Linear(n, 7)",
            "gives (16, 7) for 16 events. It must give a tensor of the shape (16, 2)",
        ),
        ("nn.GRU(n, m)", "gives tuple"),
        ("nn.ReLU()", "has no parameters to train"),
        ("sys.path.append('..') or __import__('far') and nn.Linear(n, m)", "use PYTHONPATH"),
        ("None", "returns NoneType"),
        ("nn.Linear(n, m / 0)", "nets.py', line 3. ZeroDivisionError"),
        ("__import__('parts.rates') and nn.Linear(n, m)", "Add `import parts.rates`"),
    ],
)
def test_a_wrong_network_is_explained_before_its_first_step(trainer, body, message):
    Path("../far.py").touch()
    Path("nets.py").write_text(
        f"import sys; from torch import nn\ndef build(width, n, m):\n  return {body}"
    )
    with pytest.raises(InputError, match=re.escape(message)):
        trainer()
