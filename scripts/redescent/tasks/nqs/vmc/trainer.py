"""Trains a state of the gauge theory with either engine, and judges what came of it."""

from typing import Any, Protocol

import numpy as np

from redescent.machine import Processor
from redescent.store.records import Metrics, Status
from redescent.tasks.nqs import snapshots
from redescent.tasks.nqs.arrays import count_parameters
from redescent.tasks.nqs.runtime import start_jax
from redescent.tasks.nqs.settings import MAX_EXACT_LATTICE
from redescent.tasks.nqs.systems import z2
from redescent.tasks.nqs.vmc import scoring
from redescent.tasks.nqs.vmc.fast_engine import FastEngine
from redescent.tasks.nqs.vmc.network import Parameters, initial_parameters
from redescent.tasks.nqs.vmc.task import Vmc, is_own, is_summed
from redescent.tasks.trainer import Arrays, Summary, Trainer, final_row

# A state has collapsed below this fraction of the lowest acceptance of a true ground state.
COLLAPSED_FRACTION = 0.02


class Engine(Protocol):
    # A tree of arrays: the parameters, and the optimiser's and the sampler's state.
    snapshot: Any

    @property
    def parameters(self) -> Parameters: ...

    def advance(self, start: int, stop: int) -> None: ...


def has_collapsed(acceptance: float, coupling: float) -> bool:
    """Whether ψ is so narrow that a chain cannot leave it. No NaN shows this failure.

    The true state is narrow too at weak coupling, where a flip has the amplitude g⁴/4.
    """
    return acceptance < COLLAPSED_FRACTION * min(coupling**4 / 4, 0.5) ** 2


class VmcTrainer:
    engine: Engine

    def __init__(self, settings: Vmc, seed: int, device: Processor) -> None:
        self.device_name = start_jax(device)
        self.settings, self.seed = settings, seed
        self.steps, self.evaluations = settings.steps, settings.evaluations
        self.train_counts: list[int] = []
        gauge = settings.gauge
        self.basis, self.coupling = z2.basis_of(gauge.network, gauge.lattice), gauge.coupling
        rng = np.random.default_rng(seed)
        parameters = initial_parameters(rng, self.basis.n_bits, settings.width, gauge.depth)
        self.n_params = count_parameters(parameters)
        if settings.engine == "netket":
            # Importing NetKet takes longer than a small run.
            from redescent.tasks.nqs.vmc.netket_engine import GaugeEngine

            self.engine = GaugeEngine(settings, seed, parameters)
        else:
            chains = self.basis.random_states(rng, gauge.chains)
            self.engine = FastEngine(settings, seed, parameters, chains)

        self.exact_energy = self.exact_amplitudes = None
        if gauge.lattice <= MAX_EXACT_LATTICE:
            ground_state = z2.ground_state(gauge.lattice, gauge.coupling)
            self.exact_energy = ground_state.energy
            if is_summed(gauge.network, gauge.lattice):
                self.exact_amplitudes = scoring.exact_amplitudes(self.basis, ground_state)

    def advance(self, start: int, stop: int) -> None:
        self.engine.advance(start, stop)

    def _sampled(self, step: int) -> Metrics:
        rng = np.random.default_rng([self.seed, step])
        return scoring.sampled(self.basis, self.engine.parameters, self.coupling, rng)

    def evaluate(self, step: int) -> Metrics:
        if self.exact_amplitudes is None:
            row = self._sampled(step)
        else:
            row = scoring.summed(
                self.basis, self.engine.parameters, self.coupling, self.exact_amplitudes
            )
        if self.exact_energy is not None:
            row["relative_error"] = abs(row["energy"] / self.exact_energy - 1)
        return row

    def summarise(self, curves: list[Metrics]) -> tuple[Status, Summary]:
        final = final_row(curves)
        was_summed = self.exact_amplitudes is not None
        if was_summed:
            final = self._sampled(self.settings.steps) | final
        if self.exact_energy is not None:
            final["exact_energy"] = self.exact_energy
        collapsed = has_collapsed(final["acceptance"], self.coupling)
        scored_by = "summation" if was_summed else "sampling"
        return "collapsed" if collapsed else "ok", {**final, "scored_by": scored_by}

    def state(self) -> Arrays:
        return snapshots.as_arrays(self.engine.snapshot)

    def restore(self, state: Arrays) -> None:
        self.engine.snapshot = snapshots.restored(self.engine.snapshot, state)

    def weights(self) -> Arrays:
        return {f"layer_{i}": np.vstack(layer) for i, layer in enumerate(self.engine.parameters)}


def make_trainer(settings: Vmc, seed: int, device: Processor) -> Trainer:
    if not is_own(settings.model_dump()):
        return VmcTrainer(settings, seed, device)
    device_name = start_jax(device)
    from redescent.tasks.nqs.vmc.own_trainer import OwnTrainer

    return OwnTrainer(settings, seed, device_name)
