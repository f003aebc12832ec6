import pytest
from learning import classification, regression

from redescent.machine import cost
from redescent.planning.planner import make_plan
from redescent.tasks.hep.cost import mlp_size, transformer_size
from redescent.tasks.hep.networks import mlp, transformer

MLP = classification(width=7, depth=5, n_train=2)
TRANSFORMER = regression(width=6, depth=3, feedforward_ratio=2, n_train=2)


@pytest.mark.parametrize(
    ("size", "network"),
    [
        (mlp_size(MLP, 11, 4), mlp.initial_layers(MLP, 11, 4)),
        (transformer_size(TRANSFORMER, 11, 4), transformer.initial_layers(TRANSFORMER, 11, 4)),
    ],
)
def test_parameters_are_counted_as_torch_does(size, network):
    expected = sum(parameter.numel() for layer in network for parameter in layer.parameters())
    assert size.n_params == expected


def test_a_billion_parameters_get_room_for_adam(bundled_config):
    study = {"task": "classification", "dataset": "simulated_events8", "n_train": 150_000}
    study |= {"depth": 16, "width": [8, 8192], "seeds": 1}
    plan = make_plan({**bundled_config, "device": "cpu", "suites": {"demo": {"s": study}}})
    small, large = (job.resources for job in plan.training["s"])
    assert small.mem_mb < 2500
    assert 16_000 < large.mem_mb < 30_000
    assert (small.threads, large.threads) == (1, cost.MAX_THREADS)
