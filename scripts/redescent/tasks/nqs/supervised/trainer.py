"""Moss et al.'s fit of a network to the Ising chain's exact state, and the steps from it to VMC.

The network, the optimiser and the batch size stay the same under each `training`.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from redescent.machine import Processor
from redescent.store.records import Metrics, Status
from redescent.tasks.nqs import snapshots
from redescent.tasks.nqs.adam import adam
from redescent.tasks.nqs.arrays import count_parameters, transposed_copy
from redescent.tasks.nqs.fitting import score_state, training_set, unseen
from redescent.tasks.nqs.runtime import compiled, start_jax
from redescent.tasks.nqs.supervised.task import WITH_TRAINING_SET, Supervised
from redescent.tasks.nqs.systems import ising
from redescent.tasks.nqs.systems.z2 import States
from redescent.tasks.trainer import DEAD_SPREAD, Arrays, Summary, final_row

# Random numbers are drawn for this many steps at a time.
BLOCK = 1024
DECAY_STEPS = 1000
NORM_EPSILON = 1e-6
# A fitted ψ with a smaller norm has vanished. That of the exact state is 1.
VANISHED_NORM = 0.01

# Each layer's weight and bias, and for a hidden one also the scale and shift of its norm.
Parameters = list[tuple[Array, ...]]


class State(NamedTuple):
    """What a checkpoint holds. The names of the fields are its keys, and must not change."""

    parameters: Parameters
    moments: tuple[Parameters, Parameters]


class Chain(NamedTuple):
    """The Ising chain. `spins` is (dimension, sites), and the next two are (dimension,)."""

    spins: Array
    target: Array
    bond_energies: Array
    field: Array


def initial_parameters(rng: np.random.Generator, sites: int, width: int, depth: int) -> Parameters:
    """He's uniform initialisation."""
    layers = []
    for n_in, n_out in pairwise([sites, *[width] * depth, 1]):
        weight = rng.uniform(-1, 1, (n_in, n_out)) * (6 / n_in) ** 0.5
        layers.append((weight, np.zeros(n_out), np.ones(n_out), np.zeros(n_out)))
    single: Parameters = jax.tree.map(np.float32, [*layers[:-1], layers[-1][:2]])
    return single


@jax.custom_vjp
def _product(inputs: Array, weight: Array) -> Array:
    return jnp.matmul(inputs, weight, precision="highest")


def _product_gradients(factors: tuple[Array, Array], grad_output: Array) -> tuple[Array, Array]:
    inputs, weight = factors
    return _product(grad_output, weight.T), _product(transposed_copy(inputs), grad_output)


_product.defvjp(lambda *factors: (_product(*factors), factors), _product_gradients)


def _gelu(x: Array) -> Array:
    """`jax.nn.gelu` by way of an exponential, as XLA's tanh is slow on rows of ragged length."""
    return x * jax.nn.sigmoid((8 / math.pi) ** 0.5 * (x + 0.044715 * x**3))


def log_psi(parameters: Parameters, inputs: Array) -> Array:
    """From spins of the shape (batch, sites) to (batch,)."""
    for weight, bias, scale, shift in parameters[:-1]:
        linear = _product(inputs, weight) + bias
        centred = linear - linear.mean(axis=-1, keepdims=True)
        variance = (centred**2).mean(axis=-1, keepdims=True)
        inputs = _gelu(centred * jax.lax.rsqrt(variance + NORM_EPSILON) * scale + shift)
    weight, bias = parameters[-1]
    return (_product(inputs, weight) + bias)[:, 0]


def hellinger_loss(parameters: Parameters, chain: Chain, batch: Array) -> Array:
    residuals = jnp.exp(log_psi(parameters, chain.spins[batch])) - chain.target[batch]
    # At an exact fit the root has no derivative.
    return jnp.sqrt(residuals @ residuals / 2 + np.finfo(np.float32).tiny)


def energy_loss(parameters: Parameters, chain: Chain, uniform: Array) -> Array:
    """A loss with the gradient of the energy. `uniform` (batch,) picks samples of |ψ|²."""
    table = log_psi(jax.lax.stop_gradient(parameters), chain.spins)
    cumulated = jnp.cumsum(jax.nn.softmax(2 * table))
    batch = jnp.searchsorted(cumulated[:-1], uniform * cumulated[-1], side="right")
    flipped = table[batch[:, None] ^ 1 << np.arange(chain.spins.shape[1])]
    ratios = jnp.exp(flipped - table[batch, None])
    local = chain.bond_energies[batch] - chain.field * ratios.sum(axis=1)
    return 2 * jnp.mean((local - local.mean()) * log_psi(parameters, chain.spins[batch]))


@compiled(0)
def _advance(
    by_energy: bool, state: State, chain: Chain, draws: Array, rates: Array, start: int, stop: int
) -> State:
    gradient_of = jax.grad(energy_loss if by_energy else hellinger_loss)

    def take_step(step: Array, state: State) -> State:
        gradient = gradient_of(state.parameters, chain, draws[step % BLOCK])
        direction, moments = adam(state.moments, gradient, step)
        rate = rates[step % BLOCK]
        return State(jax.tree.map(lambda p, d: p - rate * d, state.parameters, direction), moments)

    advanced: State = jax.lax.fori_loop(start, stop, take_step, state)
    return advanced


_table = compiled()(log_psi)


def _batches(train: States, shape: tuple[int, int], rng: np.random.Generator) -> States:
    """Epoch after epoch, each in a new order, as (steps, batch)."""
    n_rows = math.prod(shape)
    epochs = rng.permuted(np.tile(train, (-(-n_rows // len(train)), 1)), axis=1)
    return epochs.ravel()[:n_rows].reshape(shape)


class SupervisedTrainer:
    def __init__(self, settings: Supervised, seed: int, device: Processor) -> None:
        self.device_name = start_jax(device)
        self.settings, self.seed = settings, seed
        self.steps, self.evaluations = settings.steps, settings.evaluations
        sites = settings.sites
        self.exact = ising.ground_state(sites, settings.field)
        rng = np.random.default_rng(seed)
        parameters = initial_parameters(rng, sites, settings.width, settings.depth)
        zeros = jax.tree.map(np.zeros_like, parameters)
        self.snapshot: State = jax.device_put(State(parameters, (zeros, zeros)))
        self.n_params = count_parameters(parameters)

        is_fixed = settings.training in WITH_TRAINING_SET and not settings.steps_per_sample
        self.train = self._sample(0) if is_fixed else None
        self.train_counts = [] if self.train is None else [len(np.unique(self.train))]
        spins = 1 - 2 * (np.arange(1 << sites)[:, None] >> np.arange(sites) & 1)
        tables = spins, self.exact.amplitudes, ising.bond_energies(sites), settings.field
        self.chain = Chain(*jax.device_put([np.asarray(table, np.float32) for table in tables]))

    def _sample(self, number: int) -> States:
        """Each has a stream of its own, so that a seed has the same samples at every width."""
        rng = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=[number]))
        return training_set(self.settings.training, self.settings.training_size(), self.exact, rng)

    def draws(self, block: int) -> NDArray[np.int64 | np.float32]:
        """The configurations to train on, as (steps, batch). For VMC, uniform numbers instead."""
        settings, rng = self.settings, np.random.default_rng([self.seed, 1 + block])
        shape = BLOCK, settings.batch_size
        if settings.training == "vmc":
            return rng.random(shape, np.float32)
        if settings.training == "fresh_samples":
            return rng.choice(len(self.exact.amplitudes), shape, p=self.exact.amplitudes**2)
        if self.train is not None:
            return _batches(self.train, shape, rng)
        samples = np.arange(block * BLOCK, (block + 1) * BLOCK) // (settings.steps_per_sample or 1)
        uses = zip(*np.unique(samples, return_counts=True), strict=True)
        return np.vstack([_batches(self._sample(i), (n, shape[1]), rng) for i, n in uses])

    def advance(self, start: int, stop: int) -> None:
        settings = self.settings
        warmup_steps = max(1, math.floor((settings.warmup or 0) * settings.steps))
        for block in range(start // BLOCK, -(-stop // BLOCK)):
            steps = np.arange(block * BLOCK, (block + 1) * BLOCK)
            rates = settings.learning_rate * settings.decay ** (steps / DECAY_STEPS)
            rates *= np.minimum(1, (steps + 1) / warmup_steps)
            self.snapshot = _advance(
                settings.training == "vmc",
                self.snapshot,
                self.chain,
                self.draws(block),
                rates.astype(np.float32),
                max(start, block * BLOCK),
                min(stop, (block + 1) * BLOCK),
            )
        jax.block_until_ready(self.snapshot)  # type: ignore[no-untyped-call]

    def _log_psi(self) -> NDArray[np.float64]:
        return np.asarray(_table(self.snapshot.parameters, self.chain.spins), np.float64)

    def _has_collapsed(self) -> bool:
        """A fit can overshoot to ψ = 0, where its gradient vanishes too. VMC ignores the norm."""
        table = self._log_psi()
        log_norm = np.logaddexp.reduce(2 * table) / 2
        has_vanished = self.settings.training != "vmc" and log_norm < np.log(VANISHED_NORM)
        return bool(has_vanished or table.std() < DEAD_SPREAD)

    def evaluate(self, step: int) -> Metrics:
        table = self._log_psi()
        hamiltonian = ising.hamiltonian(self.settings.sites, self.settings.field)
        with np.errstate(over="ignore", invalid="ignore"):
            row = score_state(table, hamiltonian, self.exact)
            if self.train is not None:
                squares = (np.exp(table) - self.exact.amplitudes) ** 2 / 2
                row["train_loss"] = float(np.sqrt(squares[np.unique(self.train)].sum()))
                row["test_loss"] = float(np.sqrt(squares[unseen(self.train, len(table))].sum()))
        return row

    def summarise(self, curves: list[Metrics]) -> tuple[Status, Summary]:
        final: Summary = {**final_row(curves), "exact_energy": self.exact.energy}
        return "collapsed" if self._has_collapsed() else "ok", final

    def state(self) -> Arrays:
        return snapshots.as_arrays(self.snapshot)

    def restore(self, state: Arrays) -> None:
        self.snapshot = snapshots.restored(self.snapshot, state)

    def weights(self) -> Arrays:
        layers = self.snapshot.parameters
        pairs = [layer[i : i + 2] for layer in layers for i in range(0, len(layer), 2)]
        return {f"layer_{i}": np.vstack(pair) for i, pair in enumerate(pairs)}
