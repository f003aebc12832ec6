"""How the config describes a data set, and the sources that it resolves to."""

import math
import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from redescent.errors import InputError
from redescent.identity import READER_REVISIONS, digest
from redescent.settings import Strict

BUNDLED = "bundled:"
BUNDLED_FOLDER = Path(__file__).parent / "data" / "simulation" / "files"
TRACK_FEATURES = ("pt", "qOverP", "deta", "dphi", "d0", "z0SinTheta")


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _each_once(names: tuple[str, ...]) -> tuple[str, ...]:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"lists {repeated[0]!r} twice; remove one")
    return names


Names = Annotated[
    tuple[str, ...], BeforeValidator(as_list), AfterValidator(_each_once), Field(min_length=1)
]


class EventSelection(Strict):
    """What is read from flat tables."""

    model_config = ConfigDict(ser_json_inf_nan="strings")

    kind: Literal["events"] = "events"
    features: Names
    tree: str | None = None
    label: str | None = None
    missing: Annotated[tuple[float, ...], BeforeValidator(as_list)] = ()

    @property
    def allows_empty(self) -> bool:
        return any(math.isnan(marker) for marker in self.missing)


class JetSelection(Strict):
    """What is read from files in the JetSet layout."""

    kind: Literal["jets"] = "jets"
    features: Names = TRACK_FEATURES
    target: str = "pt_btagJes"


class Events(EventSelection):
    classes: dict[str, Names] | None = None
    files: Names | None = None
    credit: str | None = None

    @model_validator(mode="after")
    def _has_classes(self) -> Self:
        given = [key for key in ("classes", "files", "label") if getattr(self, key) is not None]
        if given not in (["classes"], ["files", "label"]):
            raise ValueError("give either `classes`, or `files` together with `label`")
        if self.classes is not None and len(self.classes) < 2:
            raise ValueError("`classes` needs two classes or more")
        if self.label in self.features:
            raise ValueError(f"the label {self.label!r} is the answer; remove it from `features`")
        return self


class Jets(JetSelection):
    files: Names
    credit: str | None = None

    @model_validator(mode="after")
    def _does_not_leak(self) -> Self:
        if "ptfrac" in self.features:
            raise ValueError(
                "a track's pt over its `ptfrac` is the jet's pT, which gives the target away; "
                "remove it from `features`"
            )
        return self


DATASETS: dict[str, type[Events | Jets]] = {"events": Events, "jets": Jets}


class File(Strict):
    path: Path
    digest: str


class Source(Strict):
    """The files that make one shard."""

    dataset: str
    class_name: str | None
    files: tuple[File, ...]
    selection: Annotated[EventSelection | JetSelection, Field(discriminator="kind")]

    @property
    def id(self) -> str:
        """The identity of the data: content and selection, but no name or path."""
        selection = self.selection.model_dump(mode="json", exclude_none=True)
        revision = READER_REVISIONS[self.selection.kind]
        return digest([[file.digest for file in self.files], selection, revision])

    @property
    def n_bytes(self) -> int:
        return sum(file.path.stat().st_size for file in self.files)

    @property
    def setting(self) -> str:
        return f"datasets.{self.dataset}"


class Data(Strict):
    """A data set whose files have been found and digested."""

    name: str
    credit: str
    sources: tuple[Source, ...]

    @property
    def classes(self) -> tuple[str, ...]:
        """Those that the config names. A label column shows its own only when it is read."""
        return tuple(source.class_name for source in self.sources if source.class_name)


def locate(file: str) -> Path:
    if file.startswith(BUNDLED):
        return BUNDLED_FOLDER / file.removeprefix(BUNDLED)
    return Path(os.path.expanduser(file))  # noqa: PTH111 (pathlib raises on an unknown user)


def resolve(name: str, dataset: Events | Jets, file_digest: Callable[[Path], str]) -> Data:
    classes = dataset.classes if isinstance(dataset, Events) else None
    groups: dict[Any, tuple[str, ...]] = classes or {None: dataset.files or ()}
    kind = EventSelection if isinstance(dataset, Events) else JetSelection
    selection = kind(**dataset.model_dump(include=set(kind.model_fields)))
    sources = []
    seen: dict[str, Path] = {}
    for class_name, names in groups.items():
        setting = f"datasets.{name}." + (f"classes.{class_name}" if classes else "files")
        files = []
        for path in map(locate, names):
            if not path.is_file():
                raise InputError(
                    f"{setting}: there is no file '{path}'. Correct the path, which is relative "
                    f"to the working directory, '{Path.cwd()}'."
                )
            content = file_digest(path)
            if content in seen:
                raise InputError(
                    f"{setting}: '{path}' has the same content as '{seen[content]}', so its "
                    "events would be used twice. Remove one of them."
                )
            seen[content] = path
            files.append(File(path=path, digest=content))
        sources.append(
            Source(dataset=name, class_name=class_name, files=tuple(files), selection=selection)
        )
    credit = dataset.credit or f"data set {name}"
    if any(path.resolve().is_relative_to(BUNDLED_FOLDER.resolve()) for path in seen.values()):
        credit = "simulated data (Pythia 8), not ATLAS data"
    return Data(name=name, credit=credit, sources=tuple(sources))
