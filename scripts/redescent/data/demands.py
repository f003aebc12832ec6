"""What a study asks of its data."""

from redescent.data.sources import Data
from redescent.fields import Strict


class SampleRequest(Strict):
    """The training, validation and test sets that a run wants."""

    n_train: int
    n_validation: int
    n_test: int
    # Whether fewer events than `n_train` will do.
    n_train_is_ceiling: bool
    # Whether all classes get equal shares, and not those that they have in the files.
    balanced: bool
    label_noise: float | None


class Demand(Strict):
    """All samples that one study will draw. `setting` is the study's place in the config."""

    setting: str
    data: Data
    samples: tuple[SampleRequest, ...]
