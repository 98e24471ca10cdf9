"""One column of any library or dtype, as numbers or as category codes."""

from collections.abc import Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from numbers import Complex, Real
from typing import Any, NamedTuple, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np

from rarefit._data.labels import is_missing
from rarefit._types import Array

# A category's value; None is the category of the gaps.
Level: TypeAlias = str | int | float | None

_NUMBERS = (Real, Decimal, np.bool_)
_TIMES = (date, time, timedelta, np.datetime64, np.timedelta64)


class Coded(NamedTuple):
    """Row i has the category ``levels[codes[i]]``; a code outside the levels is a gap."""

    codes: Array
    levels: Sequence[Level]


Column: TypeAlias = Array | Coded


def from_array(values: Array, name: object) -> Column:
    """Read a NumPy column, without copying it if it holds ordinary numbers."""
    kind = values.dtype.kind
    if kind in "biuf":
        return values if values.itemsize <= 8 else values.astype(np.float64)
    if kind in "mM":
        raise _time_error(name)
    if kind == "c":
        raise _complex_error(name)
    items = values.tolist()
    if set(map(type, items)) <= {float, int, bool}:
        return np.array(items, np.float64)
    places: dict[object, int] = {}
    try:
        codes = np.array([places.setdefault(item, len(places)) for item in items], np.int32)
    except TypeError:
        raise _nested_error(name) from None
    return _from_objects(codes, list(places), name)


def from_series(series: Any, name: object) -> Column:
    """Read a narwhals series."""
    dtype = series.dtype
    if dtype.is_temporal():
        raise _time_error(name)
    if dtype.is_nested():
        raise _nested_error(name)
    if dtype.is_numeric() or dtype == nw.Boolean:
        if dtype.is_decimal() or (dtype == nw.Boolean and series.null_count()):
            series = series.cast(nw.Float64)
        return from_array(series.to_numpy(), name)
    is_declared = dtype in (nw.Categorical, nw.Enum)
    if not (is_declared or dtype == nw.String):
        return from_array(np.asarray(series.to_numpy()), name)
    try:
        codes, values = _native_codes(series)
    except TypeError:
        raise _nested_error(name) from None
    if len(values) > len(codes):  # a few rows of a column that declares a great many categories
        used = np.unique(codes[codes >= 0])
        codes = np.where(codes >= 0, np.searchsorted(used, codes), -1)
        values = values.take(used)
    if is_declared:
        return Coded(codes, _as_levels(values.tolist(), name))
    return _from_objects(codes, values.tolist(), name)


def as_coded(column: Column, name: object) -> Coded:
    """Take a column's numbers as the names of categories."""
    if isinstance(column, Coded):
        return column
    with np.errstate(invalid="ignore"):
        whole = column.astype(np.int32)
    if len(whole) and whole.min() >= 0 and whole.max() < len(whole) and (whole == column).all():
        return Coded(whole, range(whole.max() + 1))  # codes already, so nothing to sort
    values, codes = np.unique(column, return_inverse=True)
    return Coded(codes.astype(np.int32), _as_levels(values.tolist(), name))


def as_numbers(column: Coded) -> Array:
    """The values of a column whose categories are numbers."""
    values = np.array([*column.levels, None], np.float64)
    return values[np.where(column.codes < 0, -1, np.minimum(column.codes, len(values) - 1))]


def holds_text(levels: Sequence[Level]) -> bool | None:
    """Whether the categories are text or numbers; None if there are only gaps."""
    return next((isinstance(level, str) for level in levels if level is not None), None)


def mixed_error(name: object) -> ValueError:
    return ValueError(
        f"Column {name!r} mixes numbers and text. Convert it to numbers, with NaN for gaps, "
        "or wholly to text."
    )


def _native_codes(series: Any) -> tuple[Array, Any]:
    """Codes (-1 for a gap) and values, from the library's own hash table or dictionary."""
    native = series.to_native()
    if series.implementation.is_polars():
        if series.dtype == nw.String:
            native = native.cast(series.implementation.to_native_namespace().Categorical)
        distinct = native.unique().drop_nulls()
        physical = distinct.to_physical().to_numpy()
        places = np.full(int(physical.max(initial=0)) + 2, -1, np.int32)
        places[physical] = np.arange(len(physical))
        codes = places.take(native.to_physical().fill_null(len(places) - 1).to_numpy())
        return codes, distinct.to_numpy()
    if series.implementation.is_pyarrow():
        encoded = native.dictionary_encode().unify_dictionaries().combine_chunks()
        return encoded.indices.cast("int32").fill_null(-1).to_numpy(), encoded.dictionary
    if hasattr(native.array, "codes"):
        return native.array.codes, native.array.categories
    return native.factorize()


def _from_objects(codes: Array, values: list[Any], name: object) -> Column:
    """A column of Python objects: numbers if they all are, and otherwise text."""
    for kind in set(map(type, values)):
        if issubclass(kind, _TIMES) or kind.__name__ == "Period":
            raise _time_error(name)
    column = Coded(codes, _as_levels(values, name))
    return column if holds_text(column.levels) else as_numbers(column)


def _as_levels(values: list[Any], name: object) -> list[Level]:
    if set(map(type, values)) in ({str}, {int}):
        return values
    levels = [_as_level(value, name) for value in values]
    if len({isinstance(level, str) for level in levels if level is not None}) > 1:
        raise mixed_error(name)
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


def infinity_error(name: object) -> ValueError:
    return ValueError(
        f"Column {name!r} contains infinity, or a value too large to compute with. "
        "Replace it with NaN, which counts as a gap, or clip it."
    )


def sparse_gap_error(name: object) -> ValueError:
    return ValueError(
        f"Column {name!r} of the sparse matrix contains NaN or infinity. Gaps need a dense table; "
        "here, store 0 and add a column that marks them."
    )


def _time_error(name: object) -> ValueError:
    return ValueError(
        f"Column {name!r} holds dates or durations. Derive numbers from it, such as an age in "
        "days or the day of the week, or drop it."
    )


def _complex_error(name: object) -> ValueError:
    return ValueError(
        f"Complex data not supported: split column {name!r} into its real and imaginary parts."
    )


def _nested_error(name: object) -> TypeError:
    return TypeError(
        f"Column {name!r} holds lists or records, but each argument must be a string or a number. "
        "Spread it over several columns, or drop it."
    )
