"""The settings that classification and regression share."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from redescent.data.demands import SampleRequest
from redescent.fields import Count, Fraction, Positive
from redescent.tasks.base import Settings

MLP_SETTINGS = ("depth", "init")
MLP_DEPTH = 3


def _check_model_name(model: str | None) -> str | None:
    if model is None or model == "mlp":
        return None
    module, _, function = model.partition(":")
    if module.endswith(".py") or not all(map(str.isidentifier, [*module.split("."), function])):
        raise ValueError(
            f"should be `mlp` or `module:function`, as in nets:build for nets.py, not {model!r}"
        )
    return model


class Learning(Settings):
    """Supervised learning with Adam. The defaults are the paper's."""

    user_code: ClassVar[Mapping[str, str]] = {"model": "model_digest"}

    n_train: Annotated[Count, Field(ge=2)]
    n_train_is_ceiling: bool = False
    n_validation: Count = 1000
    n_test: Count = 4000
    epochs: Count = 1000
    batch_size: Count = 128
    learning_rate: Positive = 1e-4
    warmup: Fraction = 0.0
    schedule: Literal["constant", "cosine"] = "constant"
    # The precision of matrix products on a GPU. TF32 keeps 10 bits of the mantissa.
    precision: Literal["float32", "tf32"] = "float32"
    evaluations: Count = 60
    # A noise of 0 is stored as None, so that it names the same run as leaving the setting out.
    label_noise: Annotated[Fraction | None, AfterValidator(lambda noise: noise or None)] = None
    model: Annotated[str | None, AfterValidator(_check_model_name)] = None
    model_digest: SkipJsonSchema[str | None] = None
    if TYPE_CHECKING:
        # Each task defines these fields, with defaults of its own.
        depth: int | None
        init: Literal["he", "torch"] | None

    @model_validator(mode="before")
    @classmethod
    def _drop_mlp_settings_of_a_model(cls, given: dict[str, Any]) -> dict[str, Any]:
        # They have no effect on a user's network, so sweeping them must not make more runs.
        is_own = given.get("model") not in (None, "mlp")
        return {**given, **dict.fromkeys(MLP_SETTINGS)} if is_own else given

    def _require(self, keys: tuple[str, ...]) -> None:
        for key in keys:
            if getattr(self, key) is None:
                raise ValueError(f"`{key}` is empty; give it a value, or remove it")

    def n_batches(self, n_rows: int, size: int) -> int:
        """For a `model`, a last batch of one row joins the one before: batch norm needs two."""
        joins = self.model is not None and n_rows > size and n_rows % size == 1
        return -(-n_rows // size) - joins

    @property
    def on_jets(self) -> bool:
        return False

    @property
    def steps_per_epoch(self) -> int:
        return self.n_batches(self.n_train, self.batch_size)

    def sample(self) -> SampleRequest:
        """What the check before training verifies, and what the trainer then draws."""
        given = self.model_dump(include=set(SampleRequest.model_fields))
        # Only classification has classes to balance.
        return SampleRequest(**{"balanced": False} | given)

    @property
    def steps(self) -> int:
        return self.epochs * self.steps_per_epoch
