"""The networks and the optimiser against torch.nn, autograd and torch.optim."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from learning import classification, regression
from torch import nn

from redescent.data.samples import Jets
from redescent.tasks.hep.adam import Adam, learning_rates
from redescent.tasks.hep.networks import mlp, products, transformer
from redescent.tasks.hep.networks.parameters import Parameters
from redescent.tasks.hep.packing import ResidentJets

CPU = torch.device("cpu")


@pytest.fixture(params=["numpy", "torch"])
def either_blas(request, monkeypatch):
    """Which library multiplies depends on the processor, so both are tested."""
    by_numpy = request.param == "numpy"
    monkeypatch.setattr(products, "_numpy_is_faster", lambda: by_numpy)
    monkeypatch.setattr(mlp, "MOST_STACKED_PARAMETERS", 0)


def flat_gradient(layers):
    """Autograd's gradient, in the order of `Parameters`."""
    pairs = [(layer.weight.grad.t(), layer.bias.grad) for layer in layers]
    return torch.cat([part.flatten() for pair in pairs for part in pair])


def assert_twenty_equal_steps(network, layers, step):
    """`step` backpropagates through our network, and returns the loss of torch's `layers`."""
    ours, n = Adam(network.parameters), network.parameters.count
    theirs = torch.optim.Adam(nn.ModuleList(layers).parameters(), lr=0.01)
    for _ in range(20):
        theirs.zero_grad()
        step().backward()
        torch.testing.assert_close(
            network.parameters.gradient[:n], flat_gradient(layers), rtol=1e-7, atol=1e-9
        )
        ours.update(0.01)
        theirs.step()
    # Adam magnifies the rounding of a gradient that is zero, such as that of the keys' bias.
    tolerance = 1e-10 if isinstance(network, mlp.Mlp) else 1e-7
    torch.testing.assert_close(
        network.parameters.values, Parameters.of(layers, CPU).values, rtol=0, atol=tolerance
    )


@pytest.mark.parametrize(("depth", "init"), [(1, "he"), (3, "torch"), (16, "he")])
def test_twenty_mlp_steps_equal_autograd_and_torchs_adam(depth, init, either_blas):
    torch.manual_seed(0)
    settings = classification(width=9, depth=depth, init=init, n_train=2)
    layers = [layer.double() for layer in mlp.initial_layers(settings, 5, 3)]
    network = mlp.Mlp(Parameters.of(layers, CPU))
    reference = nn.Sequential(*[part for layer in layers for part in (layer, nn.ReLU())][:-1])

    def step():
        n_events = int(torch.randint(15, 18, ()))
        features, labels = torch.randn(n_events, 5).double(), torch.randint(3, (n_events,))
        network.backpropagate(features, torch.eye(3)[labels])
        torch.testing.assert_close(network.forward(features).T, reference(features))
        return nn.functional.cross_entropy(reference(features), labels)

    assert_twenty_equal_steps(network, layers, step)


def torchs_encoder(layers, heads, tokens, valid):
    qkv, mix, *others = layers
    width = len(mix.bias)
    # Torch gives each head adjacent features, and we give it every `heads`-th.
    by_head = torch.arange(width).view(-1, heads).T.flatten()
    rows = torch.cat([by_head + part * width for part in range(3)])
    weights = {
        "self_attn.in_proj_weight": qkv.weight[rows],
        "self_attn.in_proj_bias": qkv.bias[rows],
        "self_attn.out_proj.weight": mix.weight[:, by_head],
        "self_attn.out_proj.bias": mix.bias,
    }
    for name, layer in zip(("norm1", "linear1", "linear2", "norm2"), others, strict=True):
        weights |= dict(layer.named_parameters(name))
    encoder = nn.TransformerEncoderLayer(width, heads, 4 * width, dropout=0, batch_first=True)
    masked = {"src_key_padding_mask": ~valid}
    return torch.func.functional_call(encoder, weights, tokens, masked, strict=True)


def torchs_transformer(settings, layers, tracks, n_tracks):
    """On 40 slots a jet, with its tracks anywhere among them and noise in the others."""
    slots = torch.randn(len(n_tracks), 40, tracks.shape[1]).double()
    valid = torch.zeros(len(n_tracks), 40, dtype=torch.bool)
    for jet, own in enumerate(tracks.split(list(n_tracks))):
        places = torch.randperm(40)[: len(own)]
        slots[jet, places], valid[jet, places] = own, True
    embedding, *encoder, hidden, output = layers
    tokens = embedding(slots)
    for first in range(0, len(encoder), 6):
        tokens = torchs_encoder(encoder[first : first + 6], settings.heads, tokens, valid)
    pooled = (tokens * valid[..., None]).sum(1)
    if settings.pooling == "mean":
        pooled = pooled / valid.sum(1, keepdim=True)
    return output(hidden(pooled).relu())[:, 0]


@pytest.mark.parametrize(("heads", "pooling"), [(1, "sum"), (4, "mean")])
def test_twenty_transformer_steps_equal_torchs_on_shuffled_padded_slots(
    heads, pooling, either_blas
):
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    settings = regression(width=8, heads=heads, pooling=pooling, n_train=2)
    layers = [layer.double() for layer in transformer.initial_layers(settings, 3, 1)]
    network = transformer.Transformer(layers, heads, pooling == "mean", CPU)

    def step():
        n_tracks = rng.integers(1, 20, 7)
        tracks, target = rng.normal(size=(n_tracks.sum(), 3)), torch.tensor(rng.normal(size=7))
        jets = ResidentJets(Jets(tracks, n_tracks), CPU)
        packed, rows = jets.unpack(*jets.pack([np.arange(7)]))
        network.backpropagate(packed, target[rows, None])
        theirs = torchs_transformer(settings, layers, torch.tensor(tracks), n_tracks)
        (ours,) = network.forward(packed)
        torch.testing.assert_close(ours, theirs[rows])
        return nn.functional.mse_loss(theirs, target)

    assert_twenty_equal_steps(network, layers, step)


def numbered(n_tracks):
    """Jets whose tracks hold their own number."""
    tracks = np.arange(n_tracks.sum())[:, None]
    return ResidentJets(Jets(tracks, n_tracks), CPU)


@given(st.lists(st.integers(1, 40), min_size=1, max_size=30), st.integers(1, 3))
def test_each_jet_lies_whole_in_one_packed_row(lengths, n_batches):
    jets = numbered(np.array(lengths))
    own_tracks = torch.arange(sum(lengths)).split(lengths)
    batches = np.array_split(np.arange(len(lengths))[::-1], min(n_batches, len(lengths)))
    for rows, packing in zip(batches, jets.pack(batches), strict=True):
        (tracks, owners, _), order = jets.unpack(packing)
        assert sorted(order.tolist()) == sorted(rows)
        for place, row in enumerate(order):
            assert torch.equal(tracks[0].view_as(owners)[owners == place], own_tracks[row])
            assert (owners == place).any(dim=1).sum() == 1


def test_the_packed_rows_of_a_batch_are_nearly_full():
    n_tracks = 1 + np.random.default_rng(0).poisson(5, 128)
    (packing,) = numbered(n_tracks).pack([np.arange(128)])
    assert n_tracks.sum() > 0.9 * packing.shape[1] * packing.shape[2]


@pytest.mark.parametrize(
    ("schedule", "rates"), [("constant", [0.1, 1, 1, 1, 1]), ("cosine", [0.1, 1, 1, 0.5, 0])]
)
def test_the_rate_warms_up_over_a_twentieth_of_the_steps(schedule, rates):
    settings = regression(width=1, n_train=129, epochs=100, learning_rate=1, schedule=schedule)
    found = learning_rates(settings, 0, 200)[[0, 9, 10, 105, 199]]
    assert found == pytest.approx(rates, abs=1e-4)
