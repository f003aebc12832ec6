"""What a study asks of its data."""

from collections.abc import Iterable, Iterator

from redescent.data.sources import Data, Source, source_ids
from redescent.errors import InputError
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


def _needs(source: Source, demands: Iterable[Demand]) -> Iterator[tuple[int, bool, str]]:
    """The rows that each sample takes from this source, whether fewer will do, and its study."""
    for demand in demands:
        sources = demand.data.sources
        for request in demand.samples if source.id in source_ids(demand.data) else ():
            # Under the natural prior, a class's share is known only once all classes are.
            if request.balanced or len(sources) == 1:
                total = request.n_train + request.n_validation + request.n_test
                yield total // len(sources), request.n_train_is_ceiling, demand.setting


def rows_needed(source: Source, demands: Iterable[Demand]) -> int:
    return max((rows for rows, _, _ in _needs(source, demands)), default=0)


def name_if_too_small(source: Source, n_rows: int, demands: Iterable[Demand]) -> None:
    """Raises if a study cannot do with this whole source. Under a ceiling it only says so."""
    for needed, is_ceiling, study in sorted(set(_needs(source, demands)), key=lambda n: n[1]):
        if n_rows < needed:
            fault = (
                f"{source.files_setting}: it has {n_rows:,} {source.selection.kind}, and {study} "
                f"asks for {needed:,}."
            )
            if not is_ceiling:
                remove = ", or set the class to null" if source.class_name else ""
                raise InputError(f"{fault} Lower `n_train`, `n_validation` or `n_test`{remove}.")
            print(f"{fault} It will train on those there are.")
