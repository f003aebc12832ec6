"""A control that must peak: a least-norm fit of random features to the gauge theory's log ψ.

With as many features as training configurations, the fit passes through all of them and swings
wildly in between.
"""

import numpy as np

from redescent.machine import Processor
from redescent.store.records import Metrics, Status
from redescent.tasks.nqs.fitting import score_state, training_set, unseen
from redescent.tasks.nqs.random_features.task import RandomFeatures
from redescent.tasks.nqs.systems import z2
from redescent.tasks.trainer import Arrays, Summary, final_row


class RandomFeatureTrainer:
    device_name = "cpu"
    steps = evaluations = 1

    def __init__(self, settings: RandomFeatures, seed: int, device: Processor) -> None:
        self.hamiltonian = z2.hamiltonian(settings.lattice, settings.coupling)
        self.exact = z2.ground_state(settings.lattice, settings.coupling)
        self.target = np.log(np.maximum(self.exact.amplitudes, np.finfo(float).eps))
        rng = np.random.default_rng(seed)
        self.train = np.unique(
            training_set(settings.training, settings.training_size(), self.exact, rng)
        )
        self.train_counts, self.n_params = [len(self.train)], settings.width

        basis = z2.flux_basis(settings.lattice)
        fluxes = 1.0 - 2.0 * (basis.all_states()[:, None] >> np.arange(basis.n_bits) & 1)
        weight = rng.normal(0, basis.n_bits**-0.5, (basis.n_bits, settings.width))
        self.layer = np.vstack([weight, rng.normal(size=settings.width)])
        # (configurations, width)
        self.features = np.tanh(fluxes @ self.layer[:-1] + self.layer[-1])
        self.coefficients = np.zeros(settings.width)

    def advance(self, start: int, stop: int) -> None:
        self.coefficients = np.linalg.lstsq(self.features[self.train], self.target[self.train])[0]

    def evaluate(self, step: int) -> Metrics:
        log_psi = self.features @ self.coefficients
        squares = (log_psi - self.target) ** 2
        return {
            "train_loss": float(squares[self.train].mean()),
            "test_loss": float(squares[unseen(self.train, len(squares))].mean()),
            **score_state(log_psi, self.hamiltonian, self.exact),
        }

    def summarise(self, curves: list[Metrics]) -> tuple[Status, Summary]:
        return "ok", {**final_row(curves), "exact_energy": self.exact.energy}

    def state(self) -> Arrays:
        return {"coefficients": self.coefficients}

    def restore(self, state: Arrays) -> None:
        self.coefficients = state["coefficients"].reshape(self.coefficients.shape)

    def weights(self) -> Arrays:
        return {"layer_0": self.layer, "layer_1": np.append(self.coefficients, 0)[:, None]}
