"""A user's system and ansatz, as NetKet's and Flax's objects. Each is tried out as it is made."""

from typing import Any

import flax.linen
import jax
import netket as nk
import numpy as np
from flax import nnx
from jax import Array

from redescent.tasks.nqs.systems.z2 import Lattice
from redescent.tasks.nqs.vmc import netket_engine, network
from redescent.tasks.nqs.vmc.task import Vmc
from redescent.tasks.usercalls import UserFunction

# Functions are tried on so many random configurations. No system is likely to have as many sites.
N_TRIED = 37


def _random_states(hilbert: Any) -> Any:
    return hilbert.random_state(jax.random.key(0), N_TRIED)


def _breaks_the_constraint(operator: Any) -> bool:
    hilbert = operator.hilbert
    if not hilbert.constrained:
        return False
    connected, elements = operator.get_conn_padded(_random_states(hilbert))
    return not np.all(hilbert.constraint(np.asarray(connected)[np.asarray(elements) != 0]))


def operator_of(settings: Vmc) -> Any:
    if not settings.hamiltonian:
        return netket_engine.hamiltonian(Lattice(settings.gauge.lattice), settings.gauge.coupling)
    user = UserFunction(settings, "hamiltonian")
    operator = user(nk.operator.AbstractOperator, "a NetKet operator")
    with user.running():
        if not operator.is_hermitian:
            raise user.mistake("is not Hermitian. Add the conjugate of each term.")
    if not (settings.sampler or isinstance(operator, nk.operator.DiscreteOperator)):
        raise user.mistake("is not on a lattice, and so needs a `sampler` of yours.")
    if isinstance(operator, nk.operator.DiscreteOperator) and _breaks_the_constraint(operator):
        raise user.mistake(
            f"leads out of its space, {operator.hilbert}. Remove the constraint, or the terms that "
            "do not keep it."
        )
    return operator


def sampler_of(settings: Vmc, operator: Any) -> Any:
    hilbert = operator.hilbert
    if settings.sampler:
        user = UserFunction(settings, "sampler")
        sampler = user(nk.sampler.Sampler, "a NetKet sampler", hilbert=hilbert)
        if sampler.hilbert != hilbert:
            raise user.mistake(f"samples {sampler.hilbert}. It must sample {hilbert}.")
        if _leaves_the_space(sampler):
            raise user.mistake(
                f"flips single sites, which breaks the constraint of {hilbert}. Use "
                "MetropolisExchange, or remove `sampler`."
            )
        return sampler
    # The flip of one site would leave a space of fixed magnetisation or particle number.
    if hilbert.constrained:
        return nk.sampler.MetropolisHamiltonian(hilbert, operator, n_chains=settings.chains)
    return nk.sampler.MetropolisLocal(hilbert, n_chains=settings.chains)


def _leaves_the_space(sampler: Any) -> bool:
    is_local = isinstance(getattr(sampler, "rule", None), nk.sampler.rules.LocalRule)
    return is_local and sampler.hilbert.constrained


def _dense_network(settings: Vmc, seed: int, operator: Any) -> dict[str, Any]:
    """The bundled one. Its ψ is positive, so the ground state must be positive too."""
    user = UserFunction(settings, "hamiltonian")
    if not isinstance(operator, nk.operator.DiscreteOperator):
        raise user.mistake("is not on a lattice, and so needs a `model` of yours.")
    states = _random_states(operator.hilbert)
    connected, elements = operator.get_conn_padded(states)
    flips = np.asarray(elements)[np.any(connected != states[:, None], axis=-1)]
    if not np.allclose(flips, -np.abs(flips)):
        raise user.mistake(
            "has positive or complex elements off its diagonal, so its ground state has signs that "
            "the bundled network cannot learn. Give a complex `model`, or apply a sign rule."
        )

    def apply(variables: dict[str, Any], states: Array, **_: Any) -> Array:
        return network.log_psi(variables["params"]["layers"], states.astype(float))

    sizes = operator.hilbert.size, settings.width, settings.gauge.depth
    layers = network.initial_parameters(np.random.default_rng(seed), *sizes)
    return {"apply_fun": apply, "variables": {"params": {"layers": layers}}}


def state_of(settings: Vmc, seed: int, operator: Any, sampler: Any) -> Any:
    # The chains go on from the step before, and ψ has hardly moved.
    options = {"n_discard_per_chain": 0, "sampler_seed": 2 * seed + 1}
    options["n_samples"] = -(-settings.samples // sampler.n_chains) * sampler.n_chains
    if not settings.model:
        return nk.vqs.MCState(sampler, **_dense_network(settings, seed, operator), **options)
    user = UserFunction(settings, "model", f" at width {settings.width}")
    rngs = {"rngs": nnx.Rngs(2 * seed)} if user.takes("rngs") else {}
    user.keywords |= rngs
    kinds = flax.linen.Module, nnx.Module
    model = user(kinds, "a Flax module", width=settings.width, hilbert=operator.hilbert)
    if isinstance(model, nnx.Module) and not rngs:
        raise user.mistake(
            "gives an NNX module, whose weights would be the same for all seeds. Give the function "
            "a further argument `rngs`, and make the module with it."
        )
    with user.running():
        state = nk.vqs.MCState(sampler, model, seed=2 * seed, **options)
        values = state.log_value(_random_states(operator.hilbert))
    if np.shape(values) != (N_TRIED,):
        raise user.mistake(
            f"gives the shape {np.shape(values)} for {N_TRIED} configurations. It must give "
            f"({N_TRIED},), which is one log ψ for each."
        )
    if not state.n_parameters:
        raise user.mistake("has no parameters to train.")
    if np.isnan(values).any():
        raise user.mistake(
            "gives NaN before any training. For a ψ with signs, log ψ must be complex."
        )
    return state
