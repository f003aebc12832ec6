import pytest

from redescent import cost
from redescent.hep import mlp, transformer
from redescent.planner import make_plan
from redescent.settings import Classification, Regression

MLP = Classification(width=7, depth=5, n_train=2)
TRANSFORMER = Regression(width=6, depth=3, feedforward_ratio=2, n_train=2)


@pytest.mark.parametrize(
    ("settings", "network", "n_outputs"),
    [
        (MLP, mlp.initial_layers(MLP, 11, 4), 4),
        (TRANSFORMER, transformer.initial_layers(TRANSFORMER, 11), 1),
    ],
)
def test_parameters_are_counted_as_torch_does(settings, network, n_outputs):
    expected = sum(parameter.numel() for layer in network for parameter in layer.parameters())
    assert cost.n_parameters(settings, 11, n_outputs) == expected


def test_a_billion_parameters_get_room_for_adam(bundled_config):
    study = {"task": "classification", "dataset": "simulated_events8", "n_train": 150_000}
    study |= {"depth": 16, "width": [8, 8192], "seeds": 1}
    plan = make_plan({**bundled_config, "device": "cpu", "suites": {"demo": {"s": study}}})
    small, large = (job.resources for job in plan.training["s"])
    assert small.mem_mb < 2500
    assert 16_000 < large.mem_mb < 30_000
    assert (small.threads, large.threads) == (1, cost.MAX_THREADS)
