"""How the config describes a data set."""

import math
import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from redescent.data.cuts import grammar
from redescent.fields import Names, Strict, as_list

TRACK_FEATURES = ("pt", "qOverP", "deta", "dphi", "d0", "z0SinTheta")


def _without_nulls(classes: Any) -> Any:
    """Drops the classes that are set to null, which is how a config removes a bundled class."""
    if not isinstance(classes, dict):
        return classes
    return {name: files for name, files in classes.items() if files is not None}


def _is_a_cut(cut: str) -> str:
    grammar.parse(cut)
    return cut


def _record_id(given: Any) -> int | str:
    if not re.fullmatch(r"([A-Za-z]\w{0,19}-)?[1-9]\d{0,11}", text := str(given), re.ASCII):
        raise ValueError(f"should be a record's id, such as 93940 or atlas-93940, not {given!r}")
    return int(text) if text.isdigit() else text


def _marker(value: Any) -> float | str:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        raise ValueError(f"should hold numbers or text, not {value!r}")
    try:
        return float(value)
    except ValueError:
        return str(value)


def _markers(entry: Any) -> Any:
    if isinstance(entry, dict):
        return {str(name): [*map(_marker, as_list(given))] for name, given in entry.items()}
    if isinstance(marker := _marker(entry), str):
        raise ValueError(f"{marker!r} is no number; text needs its column, as in {{kind: NA}}")
    return marker


def _class_name(name: Any) -> Any:
    return str(name).lower() if isinstance(name, bool) else name


Column = Annotated[str, Field(min_length=1)]
# The portal's newer ids start with the experiment, as in atlas-93940.
RecordId = Annotated[int | str, BeforeValidator(_record_id)]
Markers = tuple[float | str, ...]
# A marker of missing values for all columns, or those of some columns.
Missing = Annotated[float | dict[str, Markers], BeforeValidator(_markers)]


class Selection(Strict):
    """What events and jets share: which rows are read, and their answer, weight and group."""

    model_config = ConfigDict(ser_json_inf_nan="strings")

    features: Names
    label: str | None = None
    target: Column | None = None
    weight: Column | None = None
    group: Column | None = None
    cut: Annotated[str, AfterValidator(_is_a_cut)] | None = None

    def own_markers(self, column: str) -> Markers:
        return ()

    def markers(self, column: str) -> tuple[float, ...]:
        """The numbers that mean "missing" in this column."""
        return (math.nan,)

    def row_columns(self) -> dict[str, str]:
        """The columns that it reads besides the features, each with the setting that names it."""
        cut = grammar.parse(self.cut) if self.cut else None
        named = {getattr(self, key): key for key in ("group", "weight", "label", "target")}
        named.pop(None, None)
        return dict.fromkeys([*cut.numbers, *cut.texts] if cut else [], "cut") | named


class EventSelection(Selection):
    """What is read from flat tables."""

    kind: Literal["events"] = "events"
    tree: str | None = None
    missing: Annotated[tuple[Missing, ...], BeforeValidator(as_list)] = ()

    def own_markers(self, column: str) -> Markers:
        by_column = (entry for entry in self.missing if isinstance(entry, dict))
        return tuple(marker for entry in by_column for marker in entry.get(column, ()))

    def markers(self, column: str) -> tuple[float, ...]:
        return tuple(m for m in (*self.missing, *self.own_markers(column)) if isinstance(m, float))

    def has_no_markers(self, column: str) -> bool:
        """Whether the user says so with an empty list, which overrides the checks."""
        return any(isinstance(e, dict) and e.get(column) == () for e in self.missing)


class JetSelection(Selection):
    """What is read from files in the JetSet layout. Only the `features` are fields of tracks."""

    kind: Literal["jets"] = "jets"
    features: Names = TRACK_FEATURES
    target: Column | None = "pt_btagJes"

    @model_validator(mode="before")
    @classmethod
    def _a_label_replaces_the_target(cls, given: dict[str, Any]) -> dict[str, Any]:
        return given if given.get("label") is None else {"target": None, **given}


class Origin(Strict):
    """What does not change the rows. With a `record`, files are named as the portal names them."""

    record: RecordId | None = None
    folder: str | None = None
    credit: str | None = None
    allow_leaks: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()
    signal: Annotated[str | None, BeforeValidator(_class_name)] = None

    @model_validator(mode="after")
    def _folder_holds_a_record(self) -> Self:
        if self.folder is not None and self.record is None:
            raise ValueError("`folder` is for the files of a `record`; put it into the paths")
        return self


class Events(Origin, EventSelection):
    classes: Annotated[dict[str, Names] | None, BeforeValidator(_without_nulls)] = None
    files: Names | None = None
    exclude: dict[str, Names] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _has_an_answer(self) -> Self:
        keys = ("classes", "files", "label", "target")
        given = [key for key in keys if getattr(self, key) is not None]
        if given not in (["classes"], ["files", "label"], ["files", "target"]):
            raise ValueError("give either `classes`, or `files` together with `label` or `target`")
        if self.classes is not None and len(self.classes) < 2:
            raise ValueError("`classes` needs two classes or more")
        for key, name in (("label", self.label), ("target", self.target)):
            if name in self.features:
                raise ValueError(f"the {key} {name!r} is the answer; remove it from `features`")
        if self.weight in self.features:
            raise ValueError(
                f"the weight {self.weight!r} tells the simulated samples apart; remove it from "
                "`features`"
            )
        if self.exclude and (self.record is None or self.exclude.keys() - {*(self.classes or ())}):
            raise ValueError("`exclude` lists files of a `record` under the names of `classes`")
        return self


class Jets(Origin, JetSelection):
    files: Names

    @model_validator(mode="after")
    def _does_not_leak(self) -> Self:
        if (self.label is None) == (self.target is None):
            raise ValueError("give either a `label` or a `target`")
        if self.target and "ptfrac" in self.features:
            raise ValueError(
                "a track's pt over its `ptfrac` is the jet's pT, which gives the target away; "
                "remove it from `features`"
            )
        return self


Dataset = Events | Jets
DATASETS: dict[str, type[Dataset]] = {"events": Events, "jets": Jets}
