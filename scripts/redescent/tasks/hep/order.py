"""The batch of each step. It follows from the seed and the step, so no checkpoint holds it."""

from collections.abc import Callable, Sequence

import numpy as np

from redescent.data.shards import Rows
from redescent.tasks.hep.packing import Batch
from redescent.tasks.hep.settings import Learning

# The batches of about so many events or jets go to the device in one copy.
ROWS_AT_ONCE = 2**15


def batch_sizes(settings: Learning, n_rows: int, size: int) -> list[int]:
    full = [size] * (settings.n_batches(n_rows, size) - 1)
    return [*full, n_rows - sum(full)]


class Order:
    """For several seeds, a batch joins theirs. Their training sets then stand one after another."""

    def __init__(
        self,
        settings: Learning,
        seeds: Sequence[int],
        batches: Callable[[Rows, list[int]], Sequence[Batch]],
    ) -> None:
        self.settings, self.seeds, self._batches = settings, seeds, batches
        self._edges = np.cumsum([0, *batch_sizes(settings, settings.n_train, settings.batch_size)])
        self._epoch: tuple[int, Rows] = (-1, np.arange(0))
        self._first_step = 0
        self._ready: Sequence[Batch] = []

    def _rows(self, step: int) -> Rows:
        epoch, index = divmod(step, len(self._edges) - 1)
        if epoch != self._epoch[0]:
            n_train = self.settings.n_train
            orders = np.arange(len(self.seeds) * n_train).reshape(-1, n_train)
            for seed, order in zip(self.seeds, orders, strict=True):
                np.random.default_rng([seed, 1 + epoch]).shuffle(order)
            self._epoch = epoch, orders
        return self._epoch[1][:, self._edges[index] : self._edges[index + 1]].ravel()

    def batch(self, step: int) -> Batch:
        if not 0 <= step - self._first_step < len(self._ready):
            n_steps = min(ROWS_AT_ONCE // self._edges[1], self.settings.steps - step, 1000)
            stop = step + max(1, n_steps)
            rows = [*map(self._rows, range(step, stop))]
            self._first_step = step
            self._ready = self._batches(np.concatenate(rows), [*map(len, rows)])
        return self._ready[step - self._first_step]
