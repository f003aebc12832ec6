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

# For more parameters, an iterative solver finds the step of SR faster.
MOST_SOLVED_EXACTLY = 256


def hamiltonian(lattice: Lattice, coupling: float) -> Any:
    links = nk.hilbert.Spin(1 / 2, lattice.n_links)
    p = [nk.operator.spin.sigmax(links, link) for link in range(lattice.n_links)]
    q = [nk.operator.spin.sigmaz(links, link) for link in range(lattice.n_links)]
    electric = sum(1 - flip for flip in p)
    magnetic = sum(1 - q[a] @ q[b] @ q[c] @ q[d] for a, b, c, d in lattice.plaquettes)
    return coupling**2 * electric + magnetic / coupling**2


class NetKetEngine:
    """NetKet's driver for the optimiser, on any Hamiltonian and any variational state."""

    def __init__(
        self, settings: Vmc, operator: Any, state: Any, solves_exactly: bool = False
    ) -> None:
        self.operator = operator
        rule = (optax.adam if settings.optimizer == "adam" else optax.sgd)(settings.learning_rate)
        if settings.max_step:
            rule = optax.chain(rule, optax.clip_by_global_norm(settings.max_step))
        shift, options = settings.diag_shift, {"variational_state": state}
        if shift and (solves_exactly or state.n_parameters <= MOST_SOLVED_EXACTLY):
            self.driver = nk.driver.VMC_SR(operator, rule, diag_shift=shift, **options)
            return
        # One advises a driver that is slower on a CPU, and the other a mere shortcut.
        warnings.simplefilter("ignore", nk.errors.InsufficientSamplesForSRWarning)
        warnings.simplefilter("ignore", nk.errors.HolomorphicUndeclaredWarning)
        options |= {"preconditioner": nk.optimizer.SR(diag_shift=shift)} if shift else {}
        self.driver = nk.driver.VMC(operator, rule, **options)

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
        super().__init__(settings, operator, state, solves_exactly=True)

    @property
    def parameters(self) -> Parameters:
        return list(self.state.parameters["layers"])
