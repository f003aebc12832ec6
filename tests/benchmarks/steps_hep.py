"""The MLP and the transformer beside the usual PyTorch, on random data of the real shapes."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import peers_torch
import torch
from learning import classification, regression, sample_of
from steps_timing import milliseconds, race, stepper, times
from torch.nn.functional import cross_entropy, mse_loss

from redescent.data.samples import Jets
from redescent.machine import cost
from redescent.tasks.hep.classification.trainer import classifier
from redescent.tasks.hep.cost import learning_work
from redescent.tasks.hep.regression.trainer import regressor
from redescent.tasks.hep.together import join

N_TRAIN, EVENT_FEATURES, CLASSES = 16_384, 35, 4
TRACK_FEATURES, MEAN_TRACKS, SLOTS = 6, 8, 40


def mlp(width, depth, batch, seeds, device):
    """Our trainers, the textbook's tensors, the tuned peers', and the rest."""
    settings = classification(width=width, depth=depth, batch_size=batch, n_train=N_TRAIN)
    rng = np.random.default_rng(0)
    features = rng.normal(size=(N_TRAIN, EVENT_FEATURES)).astype(np.float32)
    labels = rng.integers(CLASSES, size=N_TRAIN)
    events = sample_of(features, labels)
    ours = [classifier(settings, s, events, device) for s in range(seeds)]
    tensors = [torch.from_numpy(array) for array in (features, labels)]
    network = partial(peers_torch.mlp, settings, EVENT_FEATURES, CLASSES)
    return ours, tensors, tensors, network, cross_entropy


def transformer(width, depth, batch, seeds, device):
    settings = regression(width=width, depth=depth, batch_size=batch, n_train=N_TRAIN)
    rng = np.random.default_rng(0)
    n_tracks = 1 + rng.poisson(MEAN_TRACKS - 1, N_TRAIN)
    valid = np.arange(SLOTS) < n_tracks[:, None]
    slots = rng.normal(size=(N_TRAIN, SLOTS, TRACK_FEATURES)).astype(np.float32)
    target = rng.normal(size=N_TRAIN).astype(np.float32)
    jets = sample_of(Jets(slots[valid], n_tracks, np.exp(target)), target)
    ours = [regressor(settings, seed, jets, device) for seed in range(seeds)]

    def tensors(n_slots):
        return [torch.tensor(array) for array in (slots[:, :n_slots], valid[:, :n_slots], target)]

    network = partial(peers_torch.Transformer, settings, TRACK_FEATURES)
    # The tuned peers drop the slots that no jet fills.
    return ours, tensors(SLOTS), tensors(n_tracks.max()), network, mse_loss


NETWORKS = {"MLP": mlp, "Transformer": transformer}
# The network, depth, width, batch and seeds; and the least speed-up over the textbook aimed for.
CASES = {
    "cpu": {
        ("MLP", 3, 8, 128, 1): 8,
        ("MLP", 3, 8, 128, 10): 35,
        ("MLP", 3, 12, 100, 10): None,
        ("MLP", 3, 24, 64, 10): None,
        ("MLP", 3, 32, 128, 10): 16,
        ("MLP", 3, 64, 128, 1): 4,
        ("MLP", 3, 512, 128, 1): 1.3,
        ("MLP", 3, 2048, 128, 1): 1.15,
        ("MLP", 16, 16, 128, 5): None,
        ("Transformer", 2, 8, 128, 1): 3,
        ("Transformer", 2, 12, 64, 1): None,
        ("Transformer", 2, 64, 128, 1): 3,
        ("Transformer", 2, 256, 128, 1): 4.5,
    },
    "cuda": {
        ("MLP", 3, 256, 128, 1): 25,
        ("MLP", 3, 256, 128, 5): 80,
        ("MLP", 16, 256, 128, 1): 15,
        ("MLP", 16, 256, 128, 5): 45,
        ("MLP", 3, 2048, 128, 1): None,
        ("MLP", 16, 4096, 128, 1): None,
        ("Transformer", 2, 128, 128, 1): 10,
        ("Transformer", 2, 128, 128, 5): 20,
        ("Transformer", 2, 512, 128, 1): None,
    },
}
# The first steps on a GPU capture and check the graphs.
WARM_UP = {"cpu": 0, "cuda": 1280}


def planned_seconds(settings, seeds, device):
    """What the cost model expects of a step of one seed."""
    data = SimpleNamespace(
        sources=[], features=range(TRACK_FEATURES if settings.on_jets else EVENT_FEATURES)
    )
    work = replace(
        learning_work(settings, data, 1 if settings.on_jets else CLASSES), flop_of_all_evaluations=0
    )
    seconds = cost.estimate(work, seeds, device).core_seconds - cost.RATES[device].start_up_seconds
    return seconds / seeds / work.steps


def rows(wanted, device):
    for (case, depth, width, batch, seeds), aim in CASES[device].items():
        if not wanted(f"{case} {depth}x{width} "):
            continue
        prepared = NETWORKS[case](width, depth, batch, seeds, torch.device(device))
        ours, padded, trimmed, network, loss = prepared
        given = (ours[0].settings, device)
        advance = stepper(SimpleNamespace(advance=join(ours) if seeds > 1 else ours[0].advance))
        if WARM_UP[device]:
            advance(WARM_UP[device])
        seconds = race(
            {
                "ours": advance,
                "textbook": peers_torch.textbook(network(), loss, padded, *given),
                "resident": peers_torch.resident(network(), loss, trimmed, *given),
                "compiled": peers_torch.resident(network(), loss, trimmed, *given, True),
            }
        )
        own, tuned = seconds["ours"] / seeds, min("resident", "compiled", key=seconds.get)
        yield {
            "Case": f"{case} {depth} × {width}" + (f", batch {batch}" if batch != 128 else ""),
            "Seeds": seeds,
            "ms per step": milliseconds(own),
            "`plan`, ms": milliseconds(planned_seconds(given[0], seeds, device)),
            "Textbook, ms": milliseconds(seconds["textbook"]),
            "Speed-up": times(seconds["textbook"] / own),
            "Aim": f"{aim}×" if aim else "",
            "Over the better tuned peer": f"{times(seconds[tuned] / own)} ({tuned})",
        }
