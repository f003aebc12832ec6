"""The declaration of the task."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from redescent.data.sources import Data
from redescent.fields import Arguments, Count, Function, Positive
from redescent.machine import Processor
from redescent.machine.cost import Work, dense_parameters
from redescent.tasks.base import (
    LOWER_THE_RATE,
    STEP,
    WIDTH,
    ComputedData,
    Quantity,
    Requirement,
    Row,
    Settings,
    Task,
)
from redescent.tasks.nqs import reporting
from redescent.tasks.nqs.settings import (
    CRITICAL_COUPLING,
    MAX_EXACT_LATTICE,
    NAMED_COUPLINGS,
    Coupling,
)
from redescent.tasks.panels import Colour, FinalPanel, Landmark, Line, Panel, TrainingPanel

LEARNING_RATES = {"sgd": 0.02, "adam": 0.003, "sr": 0.02}
SAMPLES = 1024
# The settings that each of a user's functions replaces.
REPLACED = {
    "hamiltonian": ("lattice", "coupling", "network", "engine"),
    "model": ("network", "depth", "engine"),
    "sampler": ("chains",),
}
# Planning calls no function of a user's. It takes a system for the dense network on this lattice.
LATTICE_ASSUMED = 4
# A state is summed over, and not sampled, if its configurations have at most this many bits.
MAX_SUMMED_BITS = 18
# A job gets memory to score this many configurations at once.
SCORED_CONFIGURATIONS = 131_072

ROUNDING = 1e-10
# A CPU samples a network of up to so many parameters in one kernel.
MAX_KERNEL_PARAMETERS = 700
# Fitted to tests/benchmarks/release.py. The last is beside the rate of a processor.
SECONDS_PER_TABLED_MOVE, SECONDS_PER_SMALL_MOVE, COST_OF_DOUBLES = 3e-9, 9e-8, 1.45

OPTIMIZER_NAMES = {"sgd": "gradient descent", "adam": "Adam", "sr": "SR"}
OPTIMIZER_LINES = {"sr": ("-", "o"), "sgd": ("--", "s"), "adam": ("-.", "D")}
NETWORK_COLOURS: dict[str, Colour] = {"invariant": "blue", "dense": "vermilion"}


class Vmc(Settings):
    """Variational Monte Carlo for the ground state of Z2 gauge theory, or of a user's system."""

    user_code: ClassVar[Mapping[str, str]] = {
        key: f"{key}_digest" for key in ("hamiltonian", "sampler", "model")
    }
    # Making the trainer tries each function out, and a step would take long to compile.
    trial_steps: ClassVar[int] = 0

    task: Literal["vmc"] = "vmc"
    # A configuration of the 2 L² links is held in 64 bits.
    lattice: Annotated[Count, Field(ge=2, le=5)] | None = 3
    coupling: Coupling | None = CRITICAL_COUPLING
    network: Literal["invariant", "dense"] | None = "invariant"
    depth: Count | None = 2
    optimizer: Literal["sgd", "adam", "sr"] = "sr"
    learning_rate: Positive = LEARNING_RATES["sr"]
    diag_shift: Positive | None = 1e-3
    # The largest norm of an SR step in the parameters.
    max_step: Positive | None = None
    engine: Literal["fast", "netket"] | None = "fast"
    samples: Annotated[Count, Field(ge=2)] = SAMPLES
    chains: Count | None = 16
    steps: Count = 300
    evaluations: Count = 20
    hamiltonian: Function | None = None
    hamiltonian_digest: SkipJsonSchema[str | None] = None
    hamiltonian_args: Arguments = None
    sampler: Function | None = None
    sampler_digest: SkipJsonSchema[str | None] = None
    model: Function | None = None
    model_digest: SkipJsonSchema[str | None] = None
    model_args: Arguments = None

    @model_validator(mode="before")
    @classmethod
    def _unset_what_has_no_effect(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Sweeping such a setting then makes no more runs."""
        unused = [f"{key}_args" for key in ("hamiltonian", "model") if given.get(key) is None]
        if is_own(given) or given.get("network") == "dense":
            # Few chains stick in one sector of the gauge, which SR then takes for the whole state.
            given = {"chains": given.get("samples", SAMPLES), **given}
        if is_own(given):
            unused += [key for own, keys in REPLACED.items() if given.get(own) for key in keys]
        return given | dict.fromkeys(unused)

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_the_optimizer(cls, given: dict[str, Any]) -> dict[str, Any]:
        optimizer = given.get("optimizer")
        if optimizer not in ("sgd", "adam"):
            return given
        # Only SR has a shift and a bound, so sweeping them must not make more runs of the others.
        return {
            "learning_rate": LEARNING_RATES[optimizer],
            **given,
            "diag_shift": None,
            "max_step": None,
        }

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        given = self.model_dump()
        if self.sampler and not is_own(given):
            raise ValueError("`sampler` is for a `hamiltonian` or a `model` of yours; remove it")
        replaced = {key for own, keys in REPLACED.items() if given[own] for key in keys}
        for key in {key for keys in REPLACED.values() for key in keys} - replaced:
            if given[key] is None:
                raise ValueError(f"`{key}` is empty; give it a value, or remove it")
        if self.chains and self.samples % self.chains:
            raise ValueError(
                f"`chains` ({self.chains}) must divide `samples` ({self.samples}); "
                "change one of them"
            )
        if self.optimizer == "sr" and self.diag_shift is None:
            raise ValueError("`optimizer: sr` needs a positive `diag_shift`")
        return self

    @property
    def gauge(self) -> "Gauge":
        """For the bundled system and networks, with which none of these is unset."""
        return Gauge(*(getattr(self, key) for key in Gauge._fields))


class Gauge(NamedTuple):
    lattice: int
    coupling: float
    network: str
    depth: int
    chains: int


def is_own(run: Row) -> bool:
    """Whether it has a user's Hamiltonian or ansatz. Tables hold NaN for an unset one."""
    return any(isinstance(run.get(key), str) for key in ("hamiltonian", "model"))


def _free_bits(network: str, lattice: int) -> int:
    """Log2 of the number of a network's distinct inputs. The number of fluxes is always even."""
    return 2 * lattice**2 if network == "dense" else lattice**2 - 1


def is_summed(network: str, lattice: int) -> bool:
    return lattice <= MAX_EXACT_LATTICE and _free_bits(network, lattice) <= MAX_SUMMED_BITS


def _work(settings: Vmc, _: Data | None) -> Work:
    assumed = Gauge(LATTICE_ASSUMED, CRITICAL_COUPLING, "dense", 2, 16)._asdict()
    lattice, _, network, depth, chains = (getattr(settings, k) or v for k, v in assumed.items())
    n_links, bits = 2 * lattice**2, _free_bits(network, lattice)
    n_inputs = n_links if network == "dense" else n_links // 2
    n_params = dense_parameters(n_inputs, *[settings.width] * depth, 1)
    # The configurations that enter the gradient, and those on which the network is evaluated.
    rows, evaluated = settings.samples, 2 * settings.samples * n_links
    # The chains take their steps in turn, each with a kernel for each layer.
    kernels = n_links * settings.samples / chains * (depth + 2)
    overhead: dict[Processor, float] = {"cpu": 1e-6 * kernels, "cuda": 3e-6 * (kernels + 300)}
    if settings.engine == "fast" and 2**bits <= settings.samples:
        rows = evaluated = 2**bits
        overhead["cpu"] = SECONDS_PER_TABLED_MOVE * n_links * settings.samples
    elif settings.engine == "fast" and n_params <= MAX_KERNEL_PARAMETERS:
        overhead["cpu"] = SECONDS_PER_SMALL_MOVE * n_links * settings.samples
    flop = 2 * n_params * (evaluated + 2 * rows)
    floats = 8 * n_params + 4 * (evaluated + SCORED_CONFIGURATIONS) * settings.width
    if settings.optimizer == "sr":
        # About half of a table's rows are drawn.
        rows = rows if rows == settings.samples else rows // 2
        matrix_size = min(rows, n_params)
        flop += matrix_size**3 + 4 * matrix_size * rows * depth * settings.width
        floats += 6 * matrix_size * rows
        if settings.engine != "fast":
            flop += 2 * matrix_size * rows * n_params
            floats += 3 * rows * n_params
    flop_to_evaluate = 2 * n_params * 2 ** min(bits, MAX_SUMMED_BITS + 4)
    return Work(
        n_params=n_params,
        steps=settings.steps,
        flop_per_step=COST_OF_DOUBLES * flop,
        overhead=overhead,
        flop_of_all_evaluations=settings.evaluations * COST_OF_DOUBLES * flop_to_evaluate,
        n_bytes=8 * floats,
    )


def _own_has_stalled(run: Row, first: Row) -> bool:
    if not first or run["steps"] == 1:
        return False
    gain = first["energy"] - run["energy"]
    if _IS_SUMMED.is_met(run):
        gap = first["energy"] - run["exact_energy"]
        return bool(gain < reporting.LEAST_PROGRESS * gap and run["relative_error"] > ROUNDING)
    # A state that is stuck near any eigenstate has a low variance, and must not count as good.
    return bool(gain <= 3 * math.hypot(first["mc_energy_error"], run["mc_energy_error"]))


def _has_stalled(run: Row, first: Row) -> bool:
    if is_own(run):
        return _own_has_stalled(run, first)
    # Every run starts near the uniform state, which has only magnetic energy.
    n_plaquettes, g = run["lattice"] ** 2, run["coupling"]
    uniform = n_plaquettes / g**2
    if _HAS_EXACT_ENERGY.is_met(run):
        lowest = run["exact_energy"]
    else:
        # With each plaquette taken alone, the gap comes out right to within 20%.
        lowest = uniform - n_plaquettes * (math.hypot(4 * g**2, 1 / g**2) - 4 * g**2)
    start = min(uniform, first.get("energy", uniform))
    return bool(start - run["energy"] < reporting.LEAST_PROGRESS * (start - lowest))


def best_metrics(runs: Sequence[Row]) -> tuple[str, str]:
    """The best measures of the energy and of the state that all of these runs have."""
    return (
        "relative_error" if all(map(_HAS_EXACT_ENERGY.is_met, runs)) else "energy",
        "infidelity" if all(map(_IS_SUMMED.is_met, runs)) else "gauss_violation",
    )


def method_panel(run: Row, metric: str) -> FinalPanel:
    """A line whose look tells the network and the optimiser, with both Hilbert dimensions."""
    network, optimizer, n_sites = run["network"], run["optimizer"], run["lattice"] ** 2
    label = f"{network}, {OPTIMIZER_NAMES[optimizer]}"
    line = Line(metric, NETWORK_COLOURS[network], label, *OPTIMIZER_LINES[optimizer])
    landmarks = [
        Landmark(2 ** (n_sites - 1), f"$2^{{{n_sites - 1}}}$ gauge-invariant states"),
        Landmark(2 ** (2 * n_sites), f"$2^{{{2 * n_sites}}}$ link states", style="--"),
    ]
    return FinalPanel([line], by_parameters=True, landmarks=landmarks)


def _figure_row(runs: Sequence[Row]) -> list[Panel]:
    if is_own(runs[0]):
        is_exact = any(map(_IS_SUMMED.is_met, runs))
        shown = ("relative_error", "infidelity") if is_exact else ("energy_variance", "energy")
        return [
            *(FinalPanel([Line(y, "blue", marker="o")]) for y in shown),
            TrainingPanel(shown[0]),
        ]
    energy, state = best_metrics(runs)
    return [method_panel(runs[0], energy), method_panel(runs[0], state), TrainingPanel(energy)]


def _footnote(run: Row) -> str | None:
    if _IS_SUMMED.is_met(run) or run["status"] == "diverged":
        return None
    return "Energies of large systems are sampled; see mc_energy_error in runs.csv."


def _is_summed(run: Row) -> bool:
    if is_own(run):
        # Only training sees how large the Hilbert space is.
        return bool(run.get("scored_by") == "summation")
    return is_summed(run["network"], run["lattice"])


_HAS_EXACT_ENERGY = Requirement(
    lambda run: _is_summed(run) if is_own(run) else run["lattice"] <= MAX_EXACT_LATTICE,
    f"the exact ground state, which is known only up to `lattice: {MAX_EXACT_LATTICE}`, or up to "
    f"{2**MAX_SUMMED_BITS:,} states of a system of yours",
)
_IS_SUMMED = Requirement(
    _is_summed, "the exact ground state, and few enough configurations to sum over them all"
)
_IS_BUNDLED = Requirement(lambda run: not is_own(run), "the bundled system and networks")

VMC = Task(
    settings=Vmc,
    revision=1,
    data=ComputedData("simulated data (variational Monte Carlo)"),
    trainer="redescent.tasks.nqs.vmc.trainer:make_trainer",
    environment="jax",
    work=_work,
    metrics=(
        *reporting.state_metrics(exact_energy=_HAS_EXACT_ENERGY, overlap=_IS_SUMMED),
        Quantity("gauss_violation", "violation of Gauss’s law", requires=_IS_BUNDLED),
        Quantity("acceptance", "acceptance"),
        Quantity("mc_energy", "sampled energy", logarithmic=False),
        Quantity("mc_energy_error", "error of the sampled energy"),
        Quantity("scored_by", "method of scoring"),
        Quantity("energy_variance", "variance of the energy", is_recent=True),
    ),
    judged=("relative_error", "infidelity"),
    judged_on_request=("energy_variance",),
    axes=(WIDTH,),
    time=STEP,
    is_judged_over_time=False,
    interpolation=None,
    has_stalled=_has_stalled,
    figure_row=_figure_row,
    advice_on_failures=f"{LOWER_THE_RATE}, or under SR bound the step by `max_step: 0.5`",
    neutral_settings=("evaluations",),
    named_values={"coupling": NAMED_COUPLINGS},
    wording={**reporting.WORDING, "network": str, "optimizer": OPTIMIZER_NAMES.__getitem__},
    footnote=_footnote,
)
