"""What decides the result of a run, for each task, with the defaults."""

import re
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

# Duality with the Ising model in two dimensions, whose critical field is 3.04438.
CRITICAL_COUPLING = 0.75705125711294
VMC_LEARNING_RATES = {"sgd": 0.02, "adam": 0.003, "sr": 0.02}
_MLP = ("depth", "init")
_TRANSFORMER = ("heads", "feedforward_ratio", "pooling")


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"should be a number, not {str(value).lower()}")
    return value


def _whole_number(value: Any) -> Any:
    """YAML takes 1e5 for text."""
    return (
        float(value) if re.fullmatch(r"\d+(\.\d*)?[eE]\+?\d\d?", str(value)) else _not_a_flag(value)
    )


def _name_coupling(value: Any) -> Any:
    return CRITICAL_COUPLING if value == "critical" else value


def _name_model(model: str | None) -> str | None:
    if model is None or model == "mlp":
        return None
    module, _, function = model.partition(":")
    if module.endswith(".py") or not all(map(str.isidentifier, [*module.split("."), function])):
        raise ValueError(
            f"should be `mlp` or `module:function`, as in nets:build for nets.py, not {model!r}"
        )
    return model


Count = Annotated[int, BeforeValidator(_whole_number), Field(ge=1)]
Positive = Annotated[float, BeforeValidator(_not_a_flag), Field(gt=0, allow_inf_nan=False)]
Fraction = Annotated[float, BeforeValidator(_not_a_flag), Field(ge=0, lt=1)]
Share = Annotated[Positive, Field(lt=1)]
Coupling = Annotated[Positive, BeforeValidator(_name_coupling)]
# What a job is told. A config may also leave the choice to the planner.
Processor = Literal["cpu", "cuda"]
Device = Literal["auto", Processor]


class Strict(BaseModel):
    """Refuses unknown keys, so that a typo never passes for a default."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Learning(Strict):
    """Supervised learning with Adam. The defaults are the paper's."""

    width: Count
    n_train: Annotated[Count, Field(ge=2)]
    n_train_is_ceiling: bool = False
    n_validation: Count = 1000
    n_test: Count = 4000
    epochs: Count = 1000
    batch_size: Count = 128
    learning_rate: Positive = 1e-4
    warmup: Fraction = 0.0
    schedule: Literal["constant", "cosine"] = "constant"
    # Of matrix products on a GPU. TF32 keeps 10 bits of each factor's mantissa.
    precision: Literal["float32", "tf32"] = "float32"
    evaluations: Count = 60
    # No noise is None, so that 0 names the same run as leaving it out.
    label_noise: Annotated[Fraction | None, AfterValidator(lambda noise: noise or None)] = None
    model: Annotated[str | None, AfterValidator(_name_model)] = None
    # Of the source of `model`. The planner fills it in.
    model_digest: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _follow_the_model(cls, given: dict[str, Any]) -> dict[str, Any]:
        # These belong to the MLP, and must not tell equal runs apart.
        is_own = given.get("model") not in (None, "mlp")
        return {**given, **dict.fromkeys(_MLP)} if is_own else given

    def _require(self, keys: tuple[str, ...]) -> None:
        for key in keys:
            if getattr(self, key) is None:
                raise ValueError(f"`{key}` is empty; give it a value, or remove it")

    def n_batches(self, n_rows: int, size: int) -> int:
        """Batch normalisation fails on one row, so for a `model` it joins the batch before."""
        joins = self.model is not None and n_rows > size and n_rows % size == 1
        return -(-n_rows // size) - joins

    @property
    def steps_per_epoch(self) -> int:
        return self.n_batches(self.n_train, self.batch_size)

    @property
    def on_jets(self) -> bool:
        return False

    @property
    def steps(self) -> int:
        return self.epochs * self.steps_per_epoch


class Classification(Learning):
    """An MLP, or the user's own network, that tells the classes of events apart."""

    task: Literal["classification"] = "classification"
    depth: Count | None = 3
    balanced: bool = True
    init: Literal["he", "torch"] | None = "he"

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        self._require(() if self.model else _MLP)
        return self


class Regression(Learning):
    """A transformer that finds a jet's log pT from its tracks, or an MLP on a flat table."""

    task: Literal["regression"] = "regression"
    depth: Count | None = 2
    heads: Count | None = 1
    feedforward_ratio: Count | None = 4
    pooling: Literal["sum", "mean"] | None = "sum"
    warmup: Fraction = 0.05
    init: Literal["he", "torch"] | None = None

    @staticmethod
    def on_events(given: dict[str, Any]) -> dict[str, Any]:
        """With the MLP's defaults, and nothing of the transformer to tell equal runs apart."""
        defaults = {key: Classification.model_fields[key].default for key in (*_MLP, "warmup")}
        return {**defaults, **given, **dict.fromkeys(_TRANSFORMER)}

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not self.on_jets:
            self._require(() if self.model else _MLP)
            return self
        self._require(("depth", *_TRANSFORMER))
        if self.heads and self.width % self.heads:
            raise ValueError(
                f"`heads` ({self.heads}) must divide `width` ({self.width}); change one of them"
            )
        return self

    @property
    def on_jets(self) -> bool:
        return any(getattr(self, key) for key in _TRANSFORMER)


class Vmc(Strict):
    """Variational Monte Carlo for the ground state of Z2 lattice gauge theory."""

    task: Literal["vmc"] = "vmc"
    width: Count
    # A configuration of the 2 L² links is held in 64 bits.
    lattice: Annotated[Count, Field(ge=2, le=5)] = 3
    coupling: Coupling = CRITICAL_COUPLING
    network: Literal["invariant", "dense"] = "invariant"
    depth: Count = 2
    optimizer: Literal["sgd", "adam", "sr"] = "sr"
    learning_rate: Positive = VMC_LEARNING_RATES["sr"]
    diag_shift: Positive | None = 1e-3
    engine: Literal["fast", "netket"] = "fast"
    samples: Annotated[Count, Field(ge=2)] = 1024
    chains: Count = 16
    steps: Count = 300
    evaluations: Count = 20

    @model_validator(mode="before")
    @classmethod
    def _follow_the_optimizer(cls, given: dict[str, Any]) -> dict[str, Any]:
        optimizer = given.get("optimizer")
        if optimizer not in ("sgd", "adam"):
            return given
        # The shift belongs to SR alone, and must not tell equal runs apart.
        return {"learning_rate": VMC_LEARNING_RATES[optimizer], **given, "diag_shift": None}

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


class Supervised(Strict):
    """A fit to the exact ground state of the Ising chain. The defaults are those of Moss et al."""

    task: Literal["supervised"] = "supervised"
    width: Count
    depth: Count = 3
    sites: Annotated[Count, Field(ge=3, le=16)] = 12
    field: Positive = 1.0
    training: Literal["top", "fixed_sample", "fresh_samples", "vmc"] = "top"
    train_fraction: Share | None = 0.75
    steps: Count = 720_000
    batch_size: Count = 64
    learning_rate: Positive = 1e-3
    decay: Annotated[Positive, Field(le=1)] = 0.99
    evaluations: Count = 20

    @model_validator(mode="before")
    @classmethod
    def _follow_the_training(cls, given: dict[str, Any]) -> dict[str, Any]:
        # These have no training set, whose size must not tell equal runs apart.
        is_fresh = given.get("training") in ("fresh_samples", "vmc")
        return {**given, "train_fraction": None} if is_fresh else given

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.training in ("top", "fixed_sample") and self.train_fraction is None:
            raise ValueError(f"`training: {self.training}` needs a `train_fraction`")
        return self


class RandomFeatures(Strict):
    """A least-norm fit of random features to the exact ground state of the gauge theory."""

    task: Literal["random_features"] = "random_features"
    width: Count
    lattice: Annotated[Count, Field(ge=2, le=4)] = 3
    coupling: Coupling = CRITICAL_COUPLING
    training: Literal["top", "fixed_sample"] = "top"
    train_fraction: Share = 0.75

    evaluations: ClassVar[int] = 1


AnySettings = Classification | Regression | Vmc | Supervised | RandomFeatures
Settings = Annotated[AnySettings, Field(discriminator="task")]
TASKS: dict[str, type[AnySettings]] = {
    "classification": Classification,
    "regression": Regression,
    "vmc": Vmc,
    "supervised": Supervised,
    "random_features": RandomFeatures,
}
