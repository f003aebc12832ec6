"""Replays steps from CUDA graphs, as a small network would only wait for its kernels' launches.

Each seed has a stream of its own, so that the seeds of a job share the card.
"""

from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, Protocol

import torch
from torch import Tensor

from redescent.tasks.hep.adam import Adam, Rate, learning_rates
from redescent.tasks.hep.arithmetic import arithmetic
from redescent.tasks.hep.cost import MOST_REPLAYED_PARAMETERS
from redescent.tasks.hep.order import Order
from redescent.tasks.hep.packing import Batch

# A graph of an MLP holds so many steps. Jets have too many shapes for more than one.
BLOCK_STEPS = 16
MOST_GRAPHS = 128

Step = Callable[[Batch, Rate], None]
Call = Callable[[], None]


class Stream(Protocol):
    """All that needs a card."""

    def current(self) -> AbstractContextManager[Any]: ...

    def capture(self, call: Call) -> Call:
        """Records the kernels of `call` without running them, and gives what replays them."""

    def wait(self) -> None: ...


class CudaStream:
    def __init__(self, device: torch.device) -> None:
        self.device, self.stream = device, torch.cuda.Stream(device)  # type: ignore[no-untyped-call]
        # No graph leaves a result in the pool, so all can share it in any order.
        self.pool = torch.cuda.graph_pool_handle()

    def current(self) -> AbstractContextManager[Any]:
        return torch.cuda.stream(self.stream)

    def capture(self, call: Call) -> Call:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool=self.pool, stream=self.stream):
            call()
        return graph.replay

    def wait(self) -> None:
        torch.cuda.synchronize(self.device)


@dataclass
class _Graph:
    # The graph reads its batches and rates from these two.
    indices: Tensor
    rates: Tensor
    replay: Call
    is_checked: bool = False


def _take_steps(step: Step, batches: Sequence[Batch], rates: Tensor) -> None:
    for batch, rate in zip(batches, rates, strict=True):
        step(batch, rate)


class Replayer:
    """A block of steps is eager when its shapes are new, and is replayed from then on."""

    def __init__(self, adam: Adam, stream: Stream) -> None:
        self.stream, self.state = stream, (*adam.vectors, adam.counts)
        self.graphs: dict[Hashable, _Graph] = {}
        self.is_eager = adam.n_params > MOST_REPLAYED_PARAMETERS

    def _give_up(self, because: str) -> None:
        print(f"{because} The run goes on without CUDA graphs, which is slower but as right.")
        self.is_eager = True

    def _capture(self, key: Hashable, step: Step, batches: Sequence[Batch], rates: Tensor) -> None:
        indices, rates = torch.cat([batch.indices for batch in batches]), rates.clone()
        parts = indices.split_with_sizes([len(batch.indices) for batch in batches])
        held = [Batch(part, batch.shape) for part, batch in zip(parts, batches, strict=True)]
        try:
            replay = self.stream.capture(partial(_take_steps, step, held, rates))
            self.graphs[key] = _Graph(indices, rates, replay)
        except RuntimeError as error:
            self._give_up(f"A CUDA graph could not be captured ({str(error).strip()[:200]}).")

    def _check(self, graph: _Graph, eagerly: Call) -> None:
        """Takes the same steps both ways, and keeps the eager result."""
        before = [tensor.clone() for tensor in self.state]
        graph.replay()
        replayed = [tensor.clone() for tensor in self.state]
        for tensor, earlier in zip(self.state, before, strict=True):
            tensor.copy_(earlier)
        eagerly()
        pairs = zip(self.state, replayed, strict=True)
        graph.is_checked = all(torch.allclose(*pair, 0, 0, equal_nan=True) for pair in pairs)
        if not graph.is_checked:
            self._give_up("A CUDA graph gave other weights than the same steps taken one by one.")

    def take(self, step: Step, batches: Sequence[Batch], rates: Tensor) -> None:
        eagerly = partial(_take_steps, step, batches, rates)
        key = tuple((len(batch.indices), batch.shape) for batch in batches)
        if self.is_eager or not (graph := self.graphs.get(key)):
            # This also makes the buffers, which a capture must find in place.
            eagerly()
            if not self.is_eager and len(self.graphs) < MOST_GRAPHS:
                self._capture(key, step, batches, rates)
            return
        torch.cat([batch.indices for batch in batches], out=graph.indices)
        graph.rates.copy_(rates)
        if graph.is_checked:
            graph.replay()
        else:
            self._check(graph, eagerly)


class Replayed(Protocol):
    order: Order
    replayer: Replayer | None

    def step(self, batch: Batch, rate: Rate) -> None: ...


def _blocks(start: int, stop: int, size: int) -> list[range]:
    """Whole blocks start at multiples of their size, so there are few kinds. The rest is single."""
    edges = [
        s for s in range(start, stop) if s % size == 0 or not start <= s - s % size <= stop - size
    ]
    return [range(*pair) for pair in pairwise([*edges, stop])]


def advance_on_streams(seeds: Sequence[Replayed], start: int, stop: int) -> None:
    replayers = [seed.replayer for seed in seeds if seed.replayer]
    order, stream = seeds[0].order, replayers[0].stream
    rates = replayers[0].state[0].new_tensor(learning_rates(order.settings, start, stop))
    # The seeds' streams must see the rates, and any weights that a checkpoint has brought.
    stream.wait()
    with arithmetic(order.settings.precision, torch.no_grad()):
        for steps in _blocks(start, stop, 1 if order.settings.on_jets else BLOCK_STEPS):
            own_rates = rates[steps.start - start : steps.stop - start]
            for seed, replayer in zip(seeds, replayers, strict=True):
                with replayer.stream.current():
                    replayer.take(seed.step, [*map(seed.order.batch, steps)], own_rates)
    stream.wait()
