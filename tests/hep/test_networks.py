"""The networks and the optimiser against torch.nn, autograd and torch.optim."""

import copy

import numpy as np
import pytest
import torch
from torch import nn

from redescent.hep.adam import Adam, learning_rate
from redescent.hep.mlp import Mlp
from redescent.hep.transformer import Packing, Transformer
from redescent.settings import Classification, Regression


@pytest.mark.parametrize(("depth", "init"), [(1, "he"), (3, "torch"), (16, "he")])
def test_twenty_mlp_steps_equal_autograd_and_torchs_adam(depth, init):
    torch.manual_seed(0)
    mlp = Mlp(Classification(width=9, depth=depth, init=init, n_train=2), 5, 3).double()
    layers = [part for layer in copy.deepcopy(mlp.linears) for part in (layer, nn.ReLU())]
    reference = nn.Sequential(*layers[:-1])
    ours, theirs = Adam(mlp), torch.optim.Adam(reference.parameters(), lr=0.01)
    for step in range(20):
        features, labels = torch.randn(16, 5).double(), torch.randint(3, (16,))
        mlp.backpropagate(features, torch.eye(3)[labels])
        ours.update(step, 0.01)
        theirs.zero_grad()
        nn.functional.cross_entropy(reference(features), labels).backward()
        theirs.step()
    expected = nn.utils.parameters_to_vector(reference.parameters())
    torch.testing.assert_close(ours.weights, expected, rtol=0, atol=1e-10)


def torchs_layer(ours, heads):
    layer = nn.TransformerEncoderLayer(8, heads, 32, dropout=0, batch_first=True).double()
    layer.self_attn.in_proj_weight, layer.self_attn.in_proj_bias = ours.qkv.weight, ours.qkv.bias
    layer.self_attn.out_proj = ours.mix
    layer.linear1, _, layer.linear2 = ours.feedforward
    layer.norm1, layer.norm2 = ours.attention_norm, ours.feedforward_norm
    return layer


@pytest.mark.parametrize(("heads", "pooling"), [(1, "sum"), (4, "mean")])
def test_the_packed_transformer_equals_torchs_on_shuffled_padded_slots(heads, pooling):
    torch.manual_seed(0)
    network = Transformer(Regression(width=8, heads=heads, pooling=pooling, n_train=2), 3).double()
    n_tracks = np.array([4, 1, 7, 2])
    tracks = torch.randn(14, 3).double()
    ours = network(tracks, Packing.of(n_tracks, torch.device("cpu")))

    slots, valid = torch.randn(4, 40, 3).double(), torch.zeros(4, 40, dtype=torch.bool)
    for jet, own in enumerate(tracks.split(list(n_tracks))):
        places = torch.randperm(40)[: len(own)]
        slots[jet, places], valid[jet, places] = own, True
    tokens = network.embedding(slots)
    for layer in network.layers:
        tokens = torchs_layer(layer, heads)(tokens, src_key_padding_mask=~valid)
    pooled = (tokens * valid[..., None]).sum(1)
    theirs = network.head(pooled / valid.sum(1, keepdim=True) if pooling == "mean" else pooled)

    torch.testing.assert_close(ours, theirs[:, 0])
    gradients = (
        torch.autograd.grad(y.square().sum(), network.parameters()) for y in (ours, theirs)
    )
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize(
    ("schedule", "rates"), [("constant", [0.1, 1, 1, 1, 1]), ("cosine", [0.1, 1, 1, 0.5, 0])]
)
def test_the_rate_warms_up_over_a_twentieth_of_the_steps(schedule, rates):
    settings = Regression(width=1, n_train=129, epochs=100, learning_rate=1, schedule=schedule)
    found = [learning_rate(settings, step) for step in (0, 9, 10, 105, 199)]
    assert found == pytest.approx(rates, abs=1e-4)
