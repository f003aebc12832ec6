"""Turns one column of a flat table into checked numbers, labels or groups."""

import hashlib
import math
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

MAX_CLASSES = 1000
EMPTY_WORDS = ("", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None")
EMPTY_CELLS = pa.array(EMPTY_WORDS)
_NUMERIC = (
    pa.types.is_integer,
    pa.types.is_floating,
    pa.types.is_decimal,
    pa.types.is_boolean,
    pa.types.is_null,
)

Doubles = NDArray[np.float64]


class BadCell(Exception):
    def __init__(self, row: int, problem: str) -> None:
        self.row, self.problem = row, problem


def is_text(column: pa.Array) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def parse_numbers(text: pa.Array) -> pa.Array:
    text = pc.if_else(pc.is_in(text, EMPTY_CELLS), None, text)
    with suppress(pa.ArrowInvalid):
        return text.cast(pa.float64())
    text = pc.replace_substring_regex(text, r"[−–]([\d.])", r"-\1")
    for word, digit in (("true", "1"), ("false", "0")):
        text = pc.replace_substring_regex(text, f"(?i)^{word}$", digit)
    try:
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        for row, cell in enumerate(text):
            try:
                cell.cast(pa.float64())
            except pa.ArrowInvalid:
                raise BadCell(row, f"{cell.as_py()[:60]!r} is not a number. Correct it.") from None
        raise


def lacks_entry(column: pa.Array) -> NDArray[np.bool_]:
    """Where a column of lists has no entry. That is a missing value, whatever the config says."""
    if not pa.types.is_large_list(column.type):
        return np.zeros(len(column), bool)
    return np.asarray(pc.equal(pc.fill_null(pc.list_value_length(column), 0), 0))


def only_entries(column: pa.Array) -> pa.Array:
    """The only entry of each list, or null. A column of anything but lists stays as it is."""
    if not pa.types.is_large_list(column.type):
        return column
    lengths = np.asarray(pc.fill_null(pc.list_value_length(column), 0))
    if (lengths > 1).any():
        row = int((lengths > 1).argmax())
        problem = f"a list of {lengths[row]} is not one number per event."
        raise BadCell(row, f"{problem} Add [0] to the name for its first entry.")
    return column.flatten().take(pa.array(lengths.cumsum() - 1, mask=lengths == 0))


def doubles(column: pa.Array) -> Doubles:
    """The column in double precision, with NaN for an empty cell."""
    column = only_entries(column)
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if is_text(column):
        column = parse_numbers(column)
    elif not any(is_kind(column.type) for is_kind in _NUMERIC):
        raise BadCell(0, f"{column.type} is not one number per event. Choose another column.")
    return np.asarray(column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def singles(values: Doubles | Sequence[float]) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):
        return np.array(values, np.float32)


def is_marker(values: Doubles, missing: Sequence[float]) -> NDArray[np.bool_]:
    """Which values mean "missing". They are compared as float32, since -99.9 may be in either."""
    return np.isin(singles(values), singles(missing))


def allows_empty(missing: Sequence[float]) -> bool:
    return any(map(math.isnan, missing))


def is_listed(column: pa.Array, markers: Sequence[float | str]) -> NDArray[np.bool_]:
    """Which cells are one of these words or numbers. NaN stands for an empty cell too."""

    def is_one(text: str) -> bool:
        with suppress(ValueError):
            return str(float(text or "nan")) in map(str, markers)
        return text in markers

    coded = texts(column).dictionary_encode()
    listed = np.flatnonzero([*map(is_one, coded.dictionary.to_pylist())])
    return np.isin(coded.indices, listed)


def numbers(column: pa.Array, missing: Sequence[float], words: Sequence[str] = ()) -> Doubles:
    """NaN stands for the `missing` values and `words`. All others must be finite as float32."""
    is_word = np.zeros(len(column), bool)
    if words and is_text(column):
        is_word = np.asarray(pc.is_in(column, pa.array(words, column.type)))
        column = pc.if_else(is_word, None, column)
    values = doubles(column)
    rounded, marked = singles(values), is_marker(values, missing) | is_word
    bad = ~marked & (np.isinf(rounded) if allows_empty(missing) else ~np.isfinite(rounded))
    if bad.any() and (bad := bad & ~lacks_entry(column)).any():
        row = int(bad.argmax())
        if np.isnan(values[row]):
            found, marker = "the cell is empty or NaN", ".nan"
        else:
            found = f"{values[row]} is not finite in single precision"
            marker = ".inf" if values[row] > 0 else "-.inf"
        raise BadCell(row, f"{found}. Correct it, or add {marker} to `missing`.")
    return np.where(marked, np.nan, values)


def exact_doubles(column: pa.Array) -> Doubles:
    """Refuses integers that a double would round, which would spoil a cut on `eventNumber % 2`."""
    values = doubles(column)
    if (large := np.abs(values) >= 2**53).any() and not pa.types.is_floating(column.type):
        large &= np.asarray(pc.match_substring_regex(texts(column), r"^-?\d+$"))
        if large.any():
            problem = "a cut cannot hold a whole number beyond 2^53. Cut on another column."
            raise BadCell(int(large.argmax()), problem)
    return values


def texts(column: pa.Array) -> pa.Array:
    return pc.fill_null(only_entries(column).cast(pa.string()), "")


def _refuse_empty(names: pa.Array, noun: str) -> pa.Array:
    if (row := pc.index(pc.match_substring_regex(names, "(?i)^(nan)?$"), True).as_py()) >= 0:
        raise BadCell(row, f"the {noun} is empty. Fill it in.")
    return names


def _normal_form(name: str) -> str:
    """Equal for labels that look alike. Short ones keep their case: b quark, B meson."""
    name = unicodedata.normalize("NFKC", name)
    return name.casefold() if len(name) > 3 else name


def _objection_to_class(name: str, classes: Sequence[str]) -> str | None:
    if len(classes) == MAX_CLASSES:
        return f"there are more than {MAX_CLASSES} classes. Choose another `label`."
    if "\0" in name:
        return f"the label {name!r} has a null character. Remove it."
    form = _normal_form(name)
    if twin := next((other for other in classes if _normal_form(other) == form), None):
        return f"the labels {name!a} and {twin!a} look alike. Spell each class in one way."
    return None


def _plain_numbers(names: pa.Array) -> pa.Array:
    """numpy.savetxt writes the class 1 as 1.000000000000000000e+00."""
    found = pc.unique(names)
    plain = [
        f"{float(name):.15g}" if re.fullmatch(r"-?\d\.\d+[eE][-+]0\d", name) else name
        for name in found.to_pylist()
    ]
    return pa.array(plain, pa.string()).take(pc.index_in(names, found))


def labels(column: pa.Array, classes: list[str]) -> NDArray[np.int16]:
    """The index of each event's label in `classes`. New labels are appended to that list."""
    # A spreadsheet may write the class 1 as 1.0.
    names = pc.replace_substring_regex(
        _refuse_empty(texts(column), "label"), r"^(-?\d+)\.0*$", r"\1"
    )
    if pc.any(pc.match_substring_regex(pc.unique(names), r"\d[eE][-+]0\d$")).as_py():
        names = _plain_numbers(names)
    for name in pc.unique(names).to_pylist():
        if name not in classes:
            if problem := _objection_to_class(name, classes):
                raise BadCell(pc.index(names, name).as_py(), problem)
            classes.append(name)
    return np.asarray(pc.index_in(names, pa.array(classes, pa.string())), np.int16)


def _group_key(name: str) -> int:
    with suppress(InvalidOperation):
        number = Decimal(name.replace(",", "."))
        if -(2**64) < number < 2**64 and number == int(number):
            return int(number) % 2**64
        name = repr(float(number))
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest())


def groups(column: pa.Array) -> NDArray[np.uint64]:
    """A key for each value: the same for 17, 17.0 and "17", as files may differ in their types."""
    names = _refuse_empty(texts(column), "group")
    if pc.all(pc.match_substring_regex(names, r"^-?\d{1,18}$")).as_py():
        return np.asarray(names.cast(pa.int64())).astype(np.uint64)
    coded = names.dictionary_encode()
    keys = np.array([_group_key(name) for name in coded.dictionary.to_pylist()], np.uint64)
    return np.asarray(keys[np.asarray(coded.indices)])
