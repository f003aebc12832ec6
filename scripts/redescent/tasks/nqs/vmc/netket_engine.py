"""Variational Monte Carlo in plain NetKet."""

import warnings
from typing import Any

import jax
import netket as nk
import numpy as np
import optax
from flax import serialization
from jax import Array

from redescent.tasks.nqs.systems.z2 import Lattice
from redescent.tasks.nqs.vmc.network import Parameters, log_psi
from redescent.tasks.nqs.vmc.task import Vmc


def hamiltonian(lattice: Lattice, coupling: float) -> Any:
    links = nk.hilbert.Spin(1 / 2, lattice.n_links)
    p = [nk.operator.spin.sigmax(links, link) for link in range(lattice.n_links)]
    q = [nk.operator.spin.sigmaz(links, link) for link in range(lattice.n_links)]
    electric = sum(1 - flip for flip in p)
    magnetic = sum(1 - q[a] @ q[b] @ q[c] @ q[d] for a, b, c, d in lattice.plaquettes)
    return coupling**2 * electric + magnetic / coupling**2


class NetKetEngine:
    """NetKet's driver for the optimiser, on any Hamiltonian and any variational state."""

    def __init__(self, settings: Vmc, operator: Any, state: Any) -> None:
        self.operator = operator
        rule = (optax.adam if settings.optimizer == "adam" else optax.sgd)(settings.learning_rate)
        if settings.max_step:
            rule = optax.chain(rule, optax.clip_by_global_norm(settings.max_step))
        self.driver = self._driver(rule, settings.diag_shift, state)

    def _driver(self, rule: Any, shift: float | None, state: Any) -> Any:
        """With a `shift`, SR by the iterative solver, which is mostly the fastest."""
        options = {"preconditioner": nk.optimizer.SR(diag_shift=shift)} if shift else {}
        # NetKet advises its other driver for wide networks, although that is slower on a CPU.
        warnings.simplefilter("ignore", nk.errors.InsufficientSamplesForSRWarning)
        return nk.driver.VMC(self.operator, rule, variational_state=state, **options)

    @property
    def state(self) -> Any:
        return self.driver.state

    @property
    def snapshot(self) -> Any:
        return serialization.to_state_dict(self.driver)

    @snapshot.setter
    def snapshot(self, saved: Any) -> None:
        self.driver = serialization.from_state_dict(self.driver, saved)

    def advance(self, start: int, stop: int) -> None:
        # The driver's `run` would also wait in each step for statistics that nobody reads.
        for _ in range(start, stop):
            self.driver.reset_step()
            self.driver.update_parameters(self.driver.compute_loss_and_update()[1])
        jax.block_until_ready(self.state.parameters)  # type: ignore[no-untyped-call]


class GaugeEngine(NetKetEngine):
    """The gauge theory on links, with a bundled network: the reference for the fast engine."""

    def __init__(self, settings: Vmc, seed: int, parameters: Parameters) -> None:
        lattice = Lattice(settings.gauge.lattice)
        operator = hamiltonian(lattice, settings.gauge.coupling)

        def apply(variables: dict[str, Any], links: Array, **_: Any) -> Array:
            if settings.network == "invariant":
                links = links[..., np.array(lattice.plaquettes)].prod(axis=-1)
            return log_psi(variables["params"]["layers"], links.astype(float))

        state = nk.vqs.MCState(
            nk.sampler.MetropolisLocal(operator.hilbert, n_chains=settings.chains),
            apply_fun=apply,
            variables={"params": {"layers": parameters}},
            n_samples=settings.samples,
            # The chains go on from the step before, and ψ has hardly moved.
            n_discard_per_chain=0,
            sampler_seed=seed,
        )
        super().__init__(settings, operator, state)

    def _driver(self, rule: Any, shift: float | None, state: Any) -> Any:
        """SR is solved exactly, as in the fast engine."""
        if shift is None:
            return super()._driver(rule, shift, state)
        return nk.driver.VMC_SR(self.operator, rule, variational_state=state, diag_shift=shift)

    @property
    def parameters(self) -> Parameters:
        return list(self.state.parameters["layers"])
