"""The declaration of the task."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from redescent.data.sources import Data
from redescent.fields import Count, Positive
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
# A state is summed over, and not sampled, if its configurations have at most this many bits.
MAX_SUMMED_BITS = 18
# A job gets memory to score this many configurations at once.
SCORED_CONFIGURATIONS = 131_072

OPTIMIZER_NAMES = {"sgd": "gradient descent", "adam": "Adam", "sr": "SR"}
OPTIMIZER_LINES = {"sr": ("-", "o"), "sgd": ("--", "s"), "adam": ("-.", "D")}
NETWORK_COLOURS: dict[str, Colour] = {"invariant": "blue", "dense": "vermilion"}


class Vmc(Settings):
    """Variational Monte Carlo for the ground state of Z2 lattice gauge theory."""

    task: Literal["vmc"] = "vmc"
    # A configuration of the 2 L² links is held in 64 bits.
    lattice: Annotated[Count, Field(ge=2, le=5)] = 3
    coupling: Coupling = CRITICAL_COUPLING
    network: Literal["invariant", "dense"] = "invariant"
    depth: Count = 2
    optimizer: Literal["sgd", "adam", "sr"] = "sr"
    learning_rate: Positive = LEARNING_RATES["sr"]
    diag_shift: Positive | None = 1e-3
    engine: Literal["fast", "netket"] = "fast"
    samples: Annotated[Count, Field(ge=2)] = 1024
    chains: Count = 16
    steps: Count = 300
    evaluations: Count = 20

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_the_optimizer(cls, given: dict[str, Any]) -> dict[str, Any]:
        optimizer = given.get("optimizer")
        if optimizer not in ("sgd", "adam"):
            return given
        # Only SR has a shift, so sweeping it must not make more runs of the others.
        return {"learning_rate": LEARNING_RATES[optimizer], **given, "diag_shift": None}

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.samples % self.chains:
            raise ValueError(
                f"`chains` ({self.chains}) must divide `samples` ({self.samples}); "
                "change one of them"
            )
        if self.optimizer == "sr" and self.diag_shift is None:
            raise ValueError("`optimizer: sr` needs a positive `diag_shift`")
        return self


def _free_bits(network: str, lattice: int) -> int:
    """Log2 of the number of a network's distinct inputs. The number of fluxes is always even."""
    return 2 * lattice**2 if network == "dense" else lattice**2 - 1


def is_summed(network: str, lattice: int) -> bool:
    return lattice <= MAX_EXACT_LATTICE and _free_bits(network, lattice) <= MAX_SUMMED_BITS


def _work(settings: Vmc, _: Data | None) -> Work:
    n_links, bits = 2 * settings.lattice**2, _free_bits(settings.network, settings.lattice)
    n_inputs = n_links if settings.network == "dense" else n_links // 2
    n_params = dense_parameters(n_inputs, *[settings.width] * settings.depth, 1)
    # The configurations that enter the gradient, and those on which the network is evaluated.
    rows, evaluated = settings.samples, 2 * settings.samples * n_links
    # The chains take their steps in turn, each with a kernel for each layer.
    kernels = n_links * settings.samples / settings.chains * (settings.depth + 2)
    overhead: dict[Processor, float] = {"cpu": 1e-6 * kernels, "cuda": 3e-6 * (kernels + 300)}
    if settings.engine == "fast" and 2**bits <= settings.samples:
        rows = evaluated = 2**bits
        overhead["cpu"] /= 40
    flop = 2 * n_params * (evaluated + 2 * rows)
    floats = 8 * n_params + 4 * (evaluated + SCORED_CONFIGURATIONS) * settings.width
    if settings.optimizer == "sr":
        matrix_size = min(rows, n_params)
        flop += matrix_size**3 + 4 * matrix_size * rows * settings.depth * settings.width
        floats += 6 * matrix_size * rows
        if settings.engine == "netket":
            flop += 2 * matrix_size * rows * n_params
            floats += 3 * rows * n_params
    flop_to_evaluate = 2 * n_params * 2 ** min(bits, MAX_SUMMED_BITS + 4)
    # Double precision runs at half the rate.
    return Work(
        n_params=n_params,
        steps=settings.steps,
        flop_per_step=2 * flop,
        overhead=overhead,
        flop_of_all_evaluations=settings.evaluations * 2 * flop_to_evaluate,
        n_bytes=8 * floats,
    )


def _has_stalled(run: Row, first: Row) -> bool:
    """Every run starts near the uniform state, which has only magnetic energy."""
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
    energy, state = best_metrics(runs)
    return [method_panel(runs[0], energy), method_panel(runs[0], state), TrainingPanel(energy)]


def _footnote(run: Row) -> str | None:
    if _IS_SUMMED.is_met(run):
        return None
    return "Energies of large lattices are sampled; see mc_energy_error in runs.csv."


_HAS_EXACT_ENERGY = Requirement(
    lambda run: run["lattice"] <= MAX_EXACT_LATTICE,
    f"the exact ground state, which is known only up to `lattice: {MAX_EXACT_LATTICE}`",
)
_IS_SUMMED = Requirement(
    lambda run: is_summed(run["network"], run["lattice"]),
    "the exact ground state, and few enough configurations to sum over them all",
)

VMC = Task(
    settings=Vmc,
    revision=1,
    data=ComputedData("simulated data (variational Monte Carlo)"),
    trainer="redescent.tasks.nqs.vmc.trainer:VmcTrainer",
    environment="jax",
    work=_work,
    metrics=(
        *reporting.state_metrics(exact_energy=_HAS_EXACT_ENERGY, overlap=_IS_SUMMED),
        Quantity("gauss_violation", "violation of Gauss’s law"),
        Quantity("acceptance", "acceptance"),
        Quantity("mc_energy", "sampled energy", logarithmic=False),
        Quantity("mc_energy_error", "error of the sampled energy"),
        Quantity("scored_by", "method of scoring"),
    ),
    judged=("relative_error", "infidelity"),
    axes=(WIDTH,),
    time=STEP,
    is_judged_over_time=False,
    interpolation=None,
    has_stalled=_has_stalled,
    figure_row=_figure_row,
    advice_on_failures=LOWER_THE_RATE,
    neutral_settings=("evaluations",),
    named_values={"coupling": NAMED_COUPLINGS},
    wording={**reporting.WORDING, "network": str, "optimizer": OPTIMIZER_NAMES.__getitem__},
    footnote=_footnote,
)
