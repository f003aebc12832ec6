"""The settings that classification and regression share."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from redescent.data.datasets import Dataset
from redescent.data.demands import SampleRequest
from redescent.errors import SettingError
from redescent.fields import Arguments, Count, Fraction, Function, NotNegative, Positive
from redescent.tasks.base import Settings

# The bundled network for each kind of data, and the settings of each with their defaults.
NETWORKS = {"events": "mlp", "jets": "transformer"}
DEFAULTS: dict[str, dict[str, Any]] = {
    "mlp": {"depth": 3, "init": "he"},
    "transformer": {"depth": 2, "heads": 1, "feedforward_ratio": 4, "pooling": "sum"},
}
WARMUP = {"events": 0.0, "jets": 0.05}
# A user's network is tried on at most so many training rows, before any training.
TRIAL_ROWS = 2000

# Zero is stored as None, so that it names the same run as leaving the setting out.
_unset_if_zero = AfterValidator(lambda value: value or None)


def complete(given: dict[str, Any], dataset: Dataset) -> dict[str, Any]:
    """Adds the network's defaults. Settings of another one are unset, and so add no runs."""
    network, model = NETWORKS[dataset.kind], given.get("model")
    if model != network and model in NETWORKS.values():
        raise SettingError("model", f"{dataset.kind} need `{network}`, or `module:function`.")
    if dataset.kind == "jets" and given.get("init") is not None:
        raise SettingError(
            "init", "this is for flat tables, and jets are for the transformer. Remove the setting."
        )
    is_own = model not in (None, network)
    defaults = {} if is_own else DEFAULTS[network]
    for key in defaults:
        if key != "heads" and given.get(key, True) is None:
            raise SettingError(key, "it is empty. Give it a value, or remove it.")
    unset = {key: None for known in DEFAULTS.values() for key in known}
    own = {
        key: default if given.get(key) is None else given[key] for key, default in defaults.items()
    }
    # The transformer's settings show that a run is on jets, and for a user's network this does.
    inputs = {"inputs": "tracks" if is_own and dataset.kind == "jets" else None}
    no_model = {} if is_own else {"model": None, "model_args": None}
    return {"warmup": WARMUP[dataset.kind], **given, **unset, **own, **inputs, **no_model}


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
    label_noise: Annotated[Fraction | None, _unset_if_zero] = None
    weight_decay: Annotated[NotNegative | None, _unset_if_zero] = None
    model: Function | None = None
    model_digest: SkipJsonSchema[str | None] = None
    model_args: Arguments = None
    inputs: SkipJsonSchema[Literal["tracks"] | None] = None
    # `complete` gives these their defaults.
    depth: Count | None = None
    init: Literal["he", "torch"] | None = None
    heads: Count | None = None
    feedforward_ratio: Count | None = None
    pooling: Literal["sum", "mean"] | None = None

    @model_validator(mode="after")
    def _heads_divide_the_width(self) -> Self:
        if self.heads and self.width % self.heads:
            raise ValueError(
                f"`heads` ({self.heads}) must divide `width` ({self.width}); change one of them"
            )
        return self

    def for_a_trial(self) -> Self:
        return self.model_copy(update={"n_train": min(self.n_train, TRIAL_ROWS)})

    def n_batches(self, n_rows: int, size: int) -> int:
        """For a `model`, a last batch of one row joins the one before: batch norm needs two."""
        joins = self.model is not None and n_rows > size and n_rows % size == 1
        return -(-n_rows // size) - joins

    @property
    def on_jets(self) -> bool:
        return bool(self.heads or self.inputs)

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
