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
