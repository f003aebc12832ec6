"""What the declarations of the quantum tasks share."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from redescent.fields import Positive

# Duality with the Ising model in two dimensions, whose critical field is 3.04438.
CRITICAL_COUPLING = 0.75705125711294
NAMED_COUPLINGS = {"critical": CRITICAL_COUPLING}
# The largest lattice of the gauge theory whose exact ground state is computed.
MAX_EXACT_LATTICE = 4


def _coupling_from_name(value: Any) -> Any:
    return NAMED_COUPLINGS.get(value, value) if isinstance(value, str) else value


Coupling = Annotated[
    Positive,
    BeforeValidator(_coupling_from_name, json_schema_input_type=Positive | Literal["critical"]),
]


def with_one_size(given: dict[str, Any]) -> dict[str, Any]:
    """A fit's `n_train` stands in place of its `train_fraction`."""
    if given.get("n_train") is None:
        return given
    if given.get("train_fraction") is not None:
        raise ValueError("`n_train` and `train_fraction` both size the training set; remove one")
    return {**given, "train_fraction": None}


def training_size(n_train: int | None, fraction: float | None, dimension: int) -> int:
    """How many configurations a fit draws. Some must be left to test it on."""
    if fraction is not None:
        return max(1, int(fraction * dimension))
    if n_train is None:
        raise ValueError("a training set needs a `train_fraction` or an `n_train`")
    if n_train >= dimension:
        raise ValueError(
            f"`n_train` ({n_train}) must be below the {dimension} configurations of this system, "
            "so that some are left for the test"
        )
    return n_train
