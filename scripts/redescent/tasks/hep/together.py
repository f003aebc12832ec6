"""Advances several seeds of one network together: as a stack on a CPU, and on streams on a GPU."""

from collections.abc import Sequence
from functools import partial

import torch

from redescent.tasks.hep.adam import Adam, learning_rates
from redescent.tasks.hep.arithmetic import arithmetic
from redescent.tasks.hep.graphs import advance_on_streams
from redescent.tasks.hep.learner import TRAIN, Learner
from redescent.tasks.hep.networks.mlp import Mlp
from redescent.tasks.hep.networks.parameters import Parameters
from redescent.tasks.hep.order import Order
from redescent.tasks.hep.packing import Batch
from redescent.tasks.trainer import Advance


class Stack:
    """MLPs along a leading axis. Between two calls, each seed's learner holds its own state."""

    def __init__(self, learners: Sequence[Learner]) -> None:
        first, own = learners[0], learners[0].network.parameters
        assert isinstance(own, Parameters)
        self.learners, self.settings = learners, first.settings
        self.network = Mlp(Parameters(own.shapes, own.values, len(learners)))
        self.adam = Adam(self.network.parameters, first.adam.decay)
        # Each event's features and then its answer, so that a step fetches both in one go.
        self.n_features, rows = own.shapes[0][0] - 1, torch.arange(first.settings.n_train)
        self.events = torch.cat(
            [
                torch.hstack([each.inputs.select(TRAIN, Batch(rows))[0], each.answers(rows)])
                for each in learners
            ]
        ).numpy()
        seeds = [learner.seed for learner in learners]
        self.order = Order(self.settings, seeds, partial(first.inputs.batches, TRAIN))

    def advance(self, start: int, stop: int) -> None:
        states = [learner.adam.state for learner in self.learners]
        stacked = {name: torch.stack([state[name] for state in states]) for name in states[0]}
        self.adam.restore(stacked | {"count": states[0]["count"]})
        with arithmetic(self.settings.precision, torch.inference_mode()):
            for step, rate in enumerate(learning_rates(self.settings, start, stop).tolist(), start):
                rows = self.order.batch(step).indices.numpy().reshape(len(states), -1)
                events = torch.from_numpy(self.events.take(rows, axis=0))
                self.network.backpropagate(*events.tensor_split([self.n_features], -1))
                self.adam.update(rate)
        reached = self.adam.state
        for i, learner in enumerate(self.learners):
            learner.adam.restore({name: t[i] if t.ndim else t for name, t in reached.items()})


def join(learners: Sequence[Learner]) -> Advance:
    if learners[0].replayer:
        return partial(advance_on_streams, learners)
    return Stack(learners).advance
