"""A control that must peak: a least-norm fit of random features to the gauge theory's log ψ.

With as many features as training configurations, the fit passes through all of them and is wild
in between.
"""

import numpy as np

from redescent.nqs import exact
from redescent.nqs.fitting import score_state, training_set, unseen
from redescent.nqs.lattice import flux_basis
from redescent.runs import Metrics, Status
from redescent.settings import RandomFeatures
from redescent.trainer import Arrays, Summary, final_row


class RandomFeatureTrainer:
    device_name = "cpu"
    steps = 1

    def __init__(self, settings: RandomFeatures, seed: int) -> None:
        self.hamiltonian = exact.hamiltonian(settings.lattice, settings.coupling)
        self.exact = exact.ground_state(settings.lattice, settings.coupling)
        self.target = np.log(np.maximum(self.exact.amplitudes, np.finfo(float).eps))
        rng = np.random.default_rng(seed)
        self.train = np.unique(
            training_set(settings.training, settings.train_fraction, self.exact, rng)
        )
        self.train_counts, self.n_params = [len(self.train)], settings.width

        basis = flux_basis(settings.lattice)
        fluxes = 1.0 - 2.0 * (basis.all_states()[:, None] >> np.arange(basis.n_bits) & 1)
        weight = rng.normal(0, basis.n_bits**-0.5, (basis.n_bits, settings.width))
        self.layer = np.vstack([weight, rng.normal(size=settings.width)])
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
