"""The MLP and the transformer beside the usual PyTorch, on random data of the real shapes."""

from functools import partial

import numpy as np
import peers_torch
import torch
from steps_timing import milliseconds, race, stepper, times
from torch.nn.functional import cross_entropy, mse_loss

from redescent.data.samples import Events, Jets
from redescent.tasks.hep.classification.task import Classification
from redescent.tasks.hep.classification.trainer import event_classifier
from redescent.tasks.hep.networks.transformer import Transformer
from redescent.tasks.hep.regression.task import Regression
from redescent.tasks.hep.regression.trainer import jet_regressor

N_TRAIN, EVENT_FEATURES, CLASSES = 16_384, 35, 4
TRACK_FEATURES, MEAN_TRACKS, SLOTS = 6, 8, 40
PRODUCT_SIZE = {"cpu": 1024, "cuda": 8192}


def mlp(width, device):
    """Our trainer, its rows per batch, the textbook's tensors, the tuned peers', and the rest."""
    settings, rng = Classification(width=width, n_train=N_TRAIN), np.random.default_rng(0)
    features = rng.normal(size=(N_TRAIN, EVENT_FEATURES)).astype(np.float32)
    events = Events(features, rng.integers(CLASSES, size=N_TRAIN))
    ours = event_classifier(settings, 0, [events] * 3, CLASSES, device)
    tensors = [torch.from_numpy(array) for array in (events.features, events.labels)]
    network = partial(peers_torch.mlp, settings, EVENT_FEATURES, CLASSES)
    return ours, settings.batch_size, tensors, tensors, network, cross_entropy


def transformer(width, device):
    settings, rng = Regression(width=width, n_train=N_TRAIN), np.random.default_rng(0)
    n_tracks = 1 + rng.poisson(MEAN_TRACKS - 1, N_TRAIN)
    valid = np.arange(SLOTS) < n_tracks[:, None]
    slots = rng.normal(size=(N_TRAIN, SLOTS, TRACK_FEATURES)).astype(np.float32)
    target = rng.normal(size=N_TRAIN).astype(np.float32)
    jets = Jets(slots[valid], n_tracks, np.exp(target), target)
    ours = jet_regressor(settings, 0, [jets] * 3, device)

    def tensors(n_slots):
        return [torch.tensor(array) for array in (slots[:, :n_slots], valid[:, :n_slots], target)]

    network = partial(peers_torch.Transformer, settings, TRACK_FEATURES)
    # The tuned peers drop the slots that no jet fills.
    tokens = settings.batch_size * MEAN_TRACKS
    return ours, tokens, tensors(SLOTS), tensors(n_tracks.max()), network, mse_loss


# The least speed-up over the textbook that is aimed for, by width.
CASES = {
    "MLP": (mlp, {8: 8, 64: 4, 512: 1.3, 2048: 1.15}),
    "Transformer": (transformer, {8: 3, 64: 3, 256: 4.5}),
}


def useful_flop(ours, n_rows):
    """Three products for each weight and row. A transformer's head sees jets, not tracks."""
    in_head = 0
    if isinstance(ours.network, Transformer):
        in_head = ours.network.hidden.values.numel() + ours.network.output.values.numel()
    return 6 * ((ours.n_params - in_head) * n_rows + in_head * ours.settings.batch_size)


def products(size, device):
    left, right, out = torch.randn(3, size, size, device=device)

    def multiply(n):
        for _ in range(n):
            torch.mm(left, right, out=out)
        out[0, 0].item()

    return multiply


def rows(wanted, device):
    size = PRODUCT_SIZE[device]
    for case, (prepare, aims) in CASES.items():
        for width, aim in aims.items():
            if not wanted(f"{case} {width}"):
                continue
            ours, n_rows, padded, trimmed, network, loss = prepare(width, torch.device(device))
            given = (ours.settings, device)
            seconds = race(
                {
                    "ours": stepper(ours),
                    "textbook": peers_torch.textbook(network(), loss, padded, *given),
                    "resident": peers_torch.resident(network(), loss, trimmed, *given),
                    "compiled": peers_torch.resident(network(), loss, trimmed, *given, True),
                    "product": products(size, device),
                }
            )
            own, tuned = seconds["ours"], min("resident", "compiled", key=seconds.get)
            rate = 2 * size**3 / seconds["product"]
            share = useful_flop(ours, n_rows) / own / rate
            yield {
                "Case": case,
                "Width": width,
                "ms per step": milliseconds(own),
                "Textbook, ms": milliseconds(seconds["textbook"]),
                "Speed-up": times(seconds["textbook"] / own),
                "Aim": f"{aim}×",
                "Over the better tuned peer": f"{times(seconds[tuned] / own)} ({tuned})",
                "Share of the product rate": f"{share:.0%} of {rate / 1e9:,.0f} GFLOP/s",
            }
