"""The two networks as they are usually written, and the usual loops that train them."""

import itertools

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


def mlp(settings, n_features, n_classes):
    sizes = [n_features, *[settings.width] * settings.depth]
    hidden = [part for pair in itertools.pairwise(sizes) for part in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*hidden, nn.Linear(settings.width, n_classes))


class Transformer(nn.Module):
    def __init__(self, settings, n_features):
        super().__init__()
        width, hidden = settings.width, settings.feedforward_ratio * settings.width
        layer = nn.TransformerEncoderLayer(width, settings.heads, hidden, 0.0, batch_first=True)
        self.embedding = nn.Linear(n_features, width)
        self.encoder = nn.TransformerEncoder(layer, settings.depth, enable_nested_tensor=False)
        self.head = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1))

    def forward(self, slots, valid):
        tokens = self.encoder(self.embedding(slots), src_key_padding_mask=~valid)
        return self.head((tokens * valid[..., None]).sum(1))[:, 0]


def textbook(network, loss, tensors, settings, device):
    """A DataLoader, Adam's defaults, and `loss.item()` in each step."""
    optimizer = torch.optim.Adam(network.to(device).parameters(), settings.learning_rate)
    loader = DataLoader(TensorDataset(*tensors), settings.batch_size, shuffle=True)
    batches = itertools.chain.from_iterable(itertools.repeat(loader))

    def take_steps(n):
        for batch in itertools.islice(batches, n):
            *inputs, target = (tensor.to(device) for tensor in batch)
            optimizer.zero_grad()
            value = loss(network(*inputs), target)
            value.backward()
            optimizer.step()
            value.item()

    return take_steps


def resident(network, loss, tensors, settings, device, compiled=False):
    """The data on the device and fused Adam; with `compiled`, `torch.compile` on top of those."""
    network, tensors = network.to(device), [tensor.to(device) for tensor in tensors]
    optimizer = torch.optim.Adam(network.parameters(), settings.learning_rate, fused=True)
    orders = (torch.randperm(len(tensors[0]), device=device) for _ in itertools.count())
    batches = (rows for order in orders for rows in order.split(settings.batch_size))

    def objective(rows):
        *inputs, target = (tensor.index_select(0, rows) for tensor in tensors)
        return loss(network(*inputs), target)

    if compiled:
        torch.compiler.reset()
        objective = torch.compile(objective, dynamic=False)

    def take_steps(n):
        for rows in itertools.islice(batches, n):
            optimizer.zero_grad()
            value = objective(rows)
            value.backward()
            optimizer.step()
        value.item()

    return take_steps
