"""What `met.pt` and `Jet_pt[0]` mean, in every format that has records and lists."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from redescent.data.formats.base import TableInfo, require_columns
from redescent.data.sources import Location
from redescent.errors import InputError


@dataclass(frozen=True)
class Leaf:
    """A column as a user names it: a stored column, or a field of the records in one."""

    name: str
    # The format's own name for the stored column, and the way from there to the field.
    key: str
    fields: tuple[str, ...]
    type: str
    # The number of lists around each value, or None if the values cannot be read.
    depth: int | None


@dataclass(frozen=True)
class Choice:
    """A leaf, or one entry of its lists."""

    leaf: Leaf
    entry: int | None

    def take(self, stored: Any) -> pa.Array:
        """The column, from the stored one as an awkward array."""
        import awkward as ak

        for field in self.leaf.fields:
            stored = stored[field]
        return (
            self.entries(stored) if self.leaf.depth else ak.to_arrow(stored, extensionarray=False)
        )

    def entries(self, lists: Any) -> pa.Array:
        """The lists, each cut down to the chosen entry. One that is too short becomes empty."""
        import awkward as ak

        lists = ak.from_regular(lists)
        if self.entry is not None:
            lists = lists[:, self.entry : self.entry + 1]
        column = ak.to_arrow(lists, extensionarray=False)
        return column.cast(pa.large_list(column.type.value_type))


def leaves_of(
    form: Any, name: str, key: str, fields: tuple[str, ...] = (), depth: int = 0
) -> Iterator[Leaf]:
    """The leaves of a stored column, from its awkward form."""
    is_text = form.parameter("__array__") in ("string", "bytestring")
    if form.is_record:
        for field in form.fields:
            yield from leaves_of(
                form.content(field), f"{name}.{field}", key, (*fields, field), depth
            )
    elif is_text or form.is_numpy:
        depth += 0 if is_text else len(form.inner_shape)
        kind = "string" if is_text else form.primitive
        yield Leaf(name, key, fields, kind + "[]" * depth, depth)
    elif form.is_list or form.is_option or form.is_indexed:
        yield from leaves_of(form.content, name, key, fields, depth + form.is_list)
    else:
        yield Leaf(name, key, fields, str(form.type), None)


def describe(name: str, shape: tuple[int, ...], leaves: Iterable[Leaf]) -> TableInfo:
    leaves = list(leaves)
    values, lists = (frozenset(leaf.name for leaf in leaves if leaf.depth == n) for n in (0, 1))
    return TableInfo(name, shape, tuple((leaf.name, leaf.type) for leaf in leaves), values, lists)


def split_entry(name: str) -> tuple[str, int | None]:
    match = re.fullmatch(r"(.+)\[([0-9]+)\]", name)
    return (match[1], int(match[2])) if match else (name, None)


def choose(wanted: Mapping[str, str], path: Location, leaves: Sequence[Leaf]) -> dict[str, Choice]:
    """What each wanted name stands for. Only the leaves that are asked for can be at fault."""
    by_name, names = {leaf.name: leaf for leaf in leaves}, [leaf.name for leaf in leaves]
    choices = {}
    for name, setting in wanted.items():
        # A column may itself be named `x[0]`.
        stem, entry = (name, None) if name in by_name else split_entry(name)
        require_columns({stem: setting}, path, names)
        leaf = by_name[stem]
        start = f"{setting}: '{path}', column {stem!r}: {leaf.type}"
        if leaf.depth not in (0, 1):
            raise InputError(
                f"{start} is not one number per event, nor a list of them. Choose another column."
            )
        if entry is not None and not leaf.depth:
            raise InputError(f"{start} is not a list. Remove [{entry}] from the name.")
        choices[name] = Choice(leaf, entry)
    return choices
