"""One column, as numbers, category codes or times."""

from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from itertools import compress
from numbers import Complex, Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from rarefit._data import times
from rarefit._data.labels import is_missing
from rarefit._data.misreads import odd_cell
from rarefit._data.times import Timed
from rarefit._kernels import survey
from rarefit._types import Array, Floats

# A category's value; None is the category of the gaps.
Level: TypeAlias = str | int | float | None

_NUMBERS = (Real, Decimal, np.bool_)
_FIRST_ROUNDED = 2.0**53  # from here on, float64 merges neighbouring integers


class Coded(NamedTuple):
    """Row i has the category ``levels[codes[i]]``; a code outside the levels is a gap."""

    codes: Array
    levels: Sequence[Level]
    has_category_dtype: bool = False


class Rounded(NamedTuple):
    """Numbers that float64 may have merged, with the cells that tell them apart as categories."""

    numbers: Floats
    cells: Callable[[], list[Any]]


Column: TypeAlias = Array | Coded | Rounded | Timed


def from_array(values: Array, name: object) -> Column:
    """Read a NumPy column, without copying it if it holds ordinary numbers."""
    kind = values.dtype.kind
    if kind in "biuf":
        return values if values.itemsize <= 8 else values.astype(np.float64)
    if kind in "mM":
        return times.from_array(values)
    if kind == "c":
        raise _complex_error(name)
    return from_objects(values.tolist(), name)


def from_objects(cells: list[Any], name: object) -> Column:
    """Read Python objects: numbers or times if they all are, and otherwise text."""
    if set(map(type, cells)) <= {float, int, bool}:
        return from_rounded(np.array(cells, np.float64), cells.copy)
    return from_distinct(*_factorize(cells, name), cells.copy, name)


def from_distinct(
    codes: Array, values: list[Any], cells: Callable[[], list[Any]], name: object
) -> Column:
    """As `from_objects`, for cells that are factorized already."""
    if any(map(times.is_time, set(map(type, values)))):
        # Not from the values: the two instants of an hour that a zone repeats compare equal.
        return times.from_objects(cells(), name)
    column = Coded(codes, as_levels(values, name))
    return column if holds_text(column.levels) else from_rounded(as_numbers(column), cells)


def from_rounded(numbers: Floats, cells: Callable[[], list[Any]]) -> Column:
    """Numbers that were converted to float64 from these cells."""
    return Rounded(numbers, cells) if may_be_rounded(numbers) else numbers


def may_be_rounded(numbers: Floats) -> bool:
    return bool(
        np.fmax.reduce(numbers, None, initial=0) >= _FIRST_ROUNDED
        or np.fmin.reduce(numbers, None, initial=0) <= -_FIRST_ROUNDED
    )


def _factorize(cells: list[Any], name: object) -> tuple[Array, list[Any]]:
    places: dict[object, int] = {}
    try:
        codes = np.array([places.setdefault(cell, len(places)) for cell in cells], np.int32)
    except TypeError:
        raise nested_error(name) from None
    return codes, list(places)


def coded_objects(cells: list[Any], name: object) -> Coded:
    """Read Python objects as the names of categories."""
    codes, values = _factorize(cells, name)
    return Coded(codes, as_levels(values, name))


def as_coded(column: Column, name: object) -> Coded:
    """Take a column's numbers or times as the names of categories."""
    if isinstance(column, Coded):
        return column
    if isinstance(column, Rounded):
        return coded_objects(column.cells(), name)
    if isinstance(column, Timed):
        seconds, codes = np.unique(column.seconds, return_inverse=True)
        cells = times.shown(seconds, column.kind, column.zone).tolist()
        return Coded(codes.astype(np.int32), as_levels(cells, name))
    with np.errstate(invalid="ignore"):
        whole = column.astype(np.int32)
    if len(whole) and whole.min() >= 0 and whole.max() < len(whole) and (whole == column).all():
        return Coded(whole, range(whole.max() + 1))  # codes already, so nothing to sort
    values, codes = np.unique(column, return_inverse=True)
    return Coded(codes.astype(np.int32), as_levels(values.tolist(), name))


def as_numbers(column: Column) -> Array:
    """The values of a column that holds no text; those of times are seconds."""
    if isinstance(column, np.ndarray):
        return column
    if not isinstance(column, Coded):
        return column.seconds if isinstance(column, Timed) else column.numbers
    values = np.array([*column.levels, None], np.float64)
    return values[np.where(column.codes < 0, -1, np.minimum(column.codes, len(values) - 1))]


def holds_text(levels: Sequence[Level]) -> bool | None:
    """Whether the categories are text or numbers; None if there are only gaps."""
    return next((isinstance(level, str) for level in levels if level is not None), None)


def count_levels(column: Coded, weights: Floats | None) -> dict[Level, int]:
    """The rows of nonzero weight that each category has, if any."""
    counts = survey.count_codes(column.codes, len(column.levels), weights).tolist()
    levels = list(compress((*column.levels, None), counts))
    counts = list(filter(None, counts))
    merged = dict(zip(levels, counts, strict=True))
    if len(merged) < len(levels):  # such as None beside NaN
        merged = dict.fromkeys(merged, 0)
        for level, count in zip(levels, counts, strict=True):
            merged[level] += count
    return merged


def as_levels(values: list[Any], name: object) -> list[Level]:
    if set(map(type, values)) in ({str}, {int}):
        return values
    levels = [_as_level(value, name) for value in values]
    if len({isinstance(level, str) for level in levels if level is not None}) > 1:
        raise mixed_error(name, levels)
    return levels


def _as_level(value: Any, name: object) -> Level:
    if is_missing(value):
        return None
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, _NUMBERS):
        if abs(float(value)) == np.inf:
            raise infinity_error(name)
        number: Any = value
        return int(number) if number == int(number) else float(number)
    if isinstance(value, Complex):
        raise _complex_error(name)
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def shown_text(levels: Iterable[Level]) -> str:
    """A clause for an error, which quotes a text among the levels if there is one."""
    texts = [level for level in levels if isinstance(level, str)]
    return f", such as {odd_cell(texts)!r}" if texts else ""


def mixed_error(name: object, levels: Iterable[Level]) -> ValueError:
    return ValueError(
        f"Column {name!r} mixes numbers and text{shown_text(levels)}. Convert it to numbers, with "
        "NaN where missing, as pandas.to_numeric(errors='coerce') does, or wholly to text."
    )


def infinity_error(name: object) -> ValueError:
    return ValueError(
        f"Column {name!r} contains infinity, or a value too large to compute with. "
        "Replace it with NaN, which counts as missing, or clip it."
    )


def sparse_gap_error(name: object) -> ValueError:
    return ValueError(
        f"Column {name!r} of the sparse matrix contains NaN or infinity. Missing values need "
        "a dense table; here, store 0 and add a column that marks them."
    )


def _complex_error(name: object) -> ValueError:
    return ValueError(
        f"Complex data not supported: split column {name!r} into its real and imaginary parts."
    )


def nested_error(name: object) -> TypeError:
    return TypeError(
        f"Column {name!r} holds lists or records, but each argument must be a string or a number. "
        "Spread it over several columns, or drop it."
    )
