import pkgutil

import numpy as np
import pytest
import torch
from fitting import fit
from learning import classification, regression
from torch.nn.functional import cross_entropy

from redescent.data.samples import Jets, Split
from redescent.errors import InputError
from redescent.tasks.hep.classification import metrics
from redescent.tasks.hep.learner import early_stopping
from redescent.tasks.hep.regression.baselines import baseline_loss
from redescent.tasks.registry import TASKS

SMALL = {"n_train": 200, "n_validation": 200, "n_test": 400, "batch_size": 64}


@pytest.fixture
def make(shards, bundled_config):
    def trainer(settings, seed=0, device="cpu"):
        name = "simulated_jets" if settings.task == "regression" else "simulated_events4"
        make = pkgutil.resolve_name(TASKS[settings.task].trainer)
        return make(settings, seed, device, *shards(**bundled_config["datasets"][name]))

    return trainer


def test_a_wide_mlp_interpolates_and_is_overconfident(make):
    settings = classification(width=48, epochs=150, learning_rate=3e-3, **SMALL)
    found = fit(make(settings), 15).metrics
    assert (found["train_error"], found["guessing_error"]) == (0, 0.75)
    assert found["test_error"] < 0.65
    assert found["best_test_loss"] <= found["early_stopped_test_loss"] < np.log(4)
    assert found["scaled_test_loss"] < np.log(4) < found["test_loss"]


def test_the_transformer_beats_the_mean(make):
    settings = regression(width=8, epochs=30, learning_rate=1e-2, **SMALL)
    assert fit(make(settings), 8).metrics["early_stopped_test_loss"] < 0.75


def test_deep_narrow_mlps_die_under_torchs_initialisation_and_train_under_hes(make):
    def statuses(init):
        settings = classification(
            width=8, depth=16, init=init, learning_rate=1e-3, epochs=100, **SMALL
        )
        outcomes = [fit(make(settings, seed), 1) for seed in range(8)]
        return [(o.status, o.metrics["train_error"] < 0.6) for o in outcomes]

    assert statuses("he").count(("ok", True)) >= 7
    assert statuses("torch").count(("collapsed", False)) >= 3


def test_an_exploding_run_is_recorded_as_diverged(make):
    settings = classification(width=8, epochs=5, learning_rate=1e30, **SMALL)
    assert fit(make(settings), 3).status == "diverged"


@pytest.mark.parametrize("task", [classification, regression])
def test_evaluating_does_not_disturb_training(make, task):
    settings = task(width=4, epochs=4, learning_rate=1e-2, **SMALL)
    rarely, often = (fit(make(settings), n).history.curves[-1] for n in (1, 12))
    assert rarely == often


def test_each_epoch_visits_every_row_once_in_a_new_order(make):
    trainer, batches = make(classification(width=2, **SMALL)), []
    select = trainer.inputs.select
    trainer.inputs.select = lambda split, batch: (
        batches.append(batch.indices) or select(split, batch)
    )
    trainer.advance(0, 8)
    first, second = np.concatenate(batches).reshape(2, 200)
    assert sorted(first) == sorted(second) == list(range(200))
    assert list(first) != list(second)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_a_promised_gpu_that_is_absent_is_an_error(make):
    with pytest.raises(InputError, match="finds no GPU"):
        make(classification(width=2, **SMALL), device="cuda")


def test_the_temperature_undoes_a_known_scaling():
    torch.manual_seed(0)
    logits = torch.randn(40_000, 4).double()
    labels = torch.multinomial(logits.softmax(dim=1), 1)[:, 0]
    assert metrics.fit_temperature(25 * logits.T, labels) == pytest.approx(25, rel=0.03)


@pytest.mark.parametrize("scale", [0, 1e-3, 0.3, 1, 400, 1e9])
@pytest.mark.parametrize("skill", [-1, 0.5, 3, 30])
def test_no_temperature_gives_a_lower_loss(scale, skill):
    torch.manual_seed(0)
    labels = torch.randint(4, (300,))
    logits = scale * (torch.randn(300, 4) + skill * torch.eye(4)[labels]).double()
    found = metrics.fit_temperature(logits.T, labels)
    least = min(cross_entropy(logits / t, labels) for t in np.geomspace(1e-2, 1e6, 200))
    assert 1e-2 <= found <= 1e6
    assert metrics.cross_entropy(logits.T / found, labels) <= least * 1.003 + 1e-9


def test_scores_do_not_depend_on_the_blocks_in_which_jets_are_scored(make, monkeypatch):
    settings = regression(width=4, **SMALL)
    whole = make(settings).evaluate(0)
    monkeypatch.setattr("redescent.tasks.hep.learner.SCORING_ROWS", 1)
    assert make(settings).evaluate(0) == pytest.approx(whole, rel=1e-5)


def test_the_baseline_leaves_only_the_noise():
    rng = np.random.default_rng(0)

    def jets():
        log_sum, n_tracks = rng.normal(10, 1, 20_000), rng.integers(1, 20, 20_000)
        target = 0.1 * log_sum**2 - log_sum + np.log(n_tracks) + rng.normal(0, 0.3, 20_000)
        return Split(Jets(None, n_tracks, np.exp(log_sum)), target)

    assert baseline_loss(jets(), jets()) == pytest.approx(0.09, rel=0.03)


def test_the_two_rules_of_early_stopping():
    rows = [(1, 0.9, 0.5), (2, 0.4, 0.7), (3, 0.6, 0.8)]
    curves = [{"epoch": e, "validation_loss": v, "test_loss": t} for e, v, t in rows]
    assert early_stopping(curves) == {
        "early_stopped_test_loss": 0.7,
        "early_stopped_epoch": 2,
        "best_test_loss": 0.5,
        "best_epoch": 1,
    }


@pytest.mark.parametrize("task", [classification, regression])
def test_an_epoch_under_a_ceiling_is_one_pass_over_what_there_is(make, task):
    trainer = make(task(width=2, epochs=2, n_train=10**9, n_train_is_ceiling=True, batch_size=5000))
    assert 10_000 < sum(trainer.train_counts) < 34_000
    assert trainer.steps == 2 * -(-sum(trainer.train_counts) // 5000)
    assert fit(trainer, 1).history.curves[-1]["epoch"] == 2
