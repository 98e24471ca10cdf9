"""Reads one column of a data frame."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from rarefit._data import columns, times
from rarefit._data.columns import Coded, Column
from rarefit._data.labels import unwrap_arrow
from rarefit._data.times import Timed
from rarefit._data.zones import zone_name
from rarefit._types import Array

# Up to here, a Python dict codes text in less than the 0.5 ms that Polars' queries take to start.
_SHORT_TEXT_ROWS = 2048


def from_series(series: Any, name: object) -> Column:
    """Read a narwhals series."""
    series = unwrap_arrow(series)
    dtype = series.dtype
    if dtype.is_nested():
        raise columns.nested_error(name)
    if dtype.is_temporal() or hasattr(_pandas_array(series), "freqstr"):
        return _from_temporal(series)
    if dtype.is_numeric() or dtype == nw.Boolean:
        return _from_numeric(series, name)
    if dtype in (nw.Categorical, nw.Enum):
        return _from_categories(*_native_codes(series, name), name)
    if series.implementation.is_pandas() and dtype != nw.String:
        return columns.from_array(np.asarray(series.to_numpy()), name)
    if dtype != nw.String or (
        series.implementation.is_polars() and len(series) <= _SHORT_TEXT_ROWS
    ):
        return columns.from_objects(series.to_list(), name)
    codes, values = _native_codes(series, name)
    return columns.from_distinct(codes, values.tolist(), series.to_list, name)


def _pandas_array(series: Any) -> Any:
    return series.to_native().array if series.implementation.is_pandas() else None


def _from_numeric(series: Any, name: object) -> Column:
    dtype = series.dtype
    has_numpy_type = not (dtype.is_decimal() or dtype in (nw.Int128, nw.UInt128))
    if dtype.is_float() or (has_numpy_type and not series.null_count()):
        return columns.from_array(series.to_numpy(), name)
    if series.implementation.is_pyarrow():  # whose safe cast refuses to round an integer
        rounded = series.to_native().cast("float64", safe=False).to_numpy()
    else:
        rounded = series.cast(nw.Float64).to_numpy()
    return columns.from_rounded(rounded, series.to_list)


def _from_temporal(series: Any) -> Timed:
    dtype, array = series.dtype, _pandas_array(series)
    if hasattr(array, "to_timestamp"):  # periods, which narwhals does not know
        seconds = times.from_array(array.to_timestamp().to_numpy()).seconds
        return Timed(seconds, times.period_kind(array.freqstr), None)
    if dtype == nw.Time:
        if series.implementation.is_pyarrow():  # narwhals does not tell the unit
            series = nw.from_native(series.to_native().cast("time64[ns]"), series_only=True)
        spans = series.cast(nw.Int64).fill_null(np.iinfo(np.int64).min).to_numpy().view("m8[ns]")
        return Timed(times.from_array(spans).seconds, "time", None)
    if getattr(array, "tz", None):  # narwhals knows pandas' zones only as they print, if at all
        return times.from_array(array.tz_convert(None).to_numpy(), zone_name(array.tz))
    zone = getattr(dtype, "time_zone", None)
    timed = times.from_array(series.to_numpy(), zone and zone_name(zone))
    return Timed(timed.seconds, "date", None) if dtype == nw.Date else timed


def from_pandas_categories(array: Any, name: object) -> Coded:
    codes = array.codes
    if len(codes) == 1 and codes[0] >= 0:  # a row to serve, for which `take` is slow
        levels = columns.as_levels([array.categories[codes[0]]], name)
        return Coded(codes * 0, levels, has_category_dtype=True)
    return _from_categories(codes, array.categories, name)


def _from_categories(codes: Array, values: Any, name: object) -> Coded:
    """A column of category dtype, from its codes (-1 for a gap) and its library's values."""
    if len(values) > len(codes):  # a few rows of a column that declares a great many categories
        used = np.unique(codes[codes >= 0])
        codes = np.where(codes >= 0, np.searchsorted(used, codes), -1)
        values = values.take(used)
    return Coded(codes, columns.as_levels(values.tolist(), name), has_category_dtype=True)


def _native_codes(series: Any, name: object) -> tuple[Array, Any]:
    """Codes (-1 for a gap) and values, from the library's own hash table or dictionary.

    narwhals has no factorize. On a million rows, its `replace_strict` takes 10 times as long in
    pandas, and up to twice as long in Arrow and 6 times in Polars.
    """
    native = series.to_native()
    if series.implementation.is_polars():
        return _polars_codes(native)
    if series.implementation.is_pyarrow():
        return _arrow_codes(native, name)
    try:
        return native.factorize()
    except TypeError:
        raise columns.nested_error(name) from None


def _polars_codes(native: Any) -> tuple[Array, Any]:
    pl = nw.dependencies.get_polars()
    if native.dtype == pl.String:
        # A plain Categorical would add the text to the user's global categories.
        if hasattr(pl, "Categories"):
            native = native.cast(pl.Categorical(pl.Categories.random()))
        else:  # before Polars 1.32; this takes two passes
            native = native.cast(pl.Enum(native.unique().drop_nulls()))
    distinct = native.unique().drop_nulls()
    physical = distinct.to_physical().to_numpy()
    places = np.full(int(physical.max(initial=0)) + 2, -1, np.int32)
    places[physical] = np.arange(len(physical))
    codes = places.take(native.to_physical().fill_null(len(places) - 1).to_numpy())
    return codes, distinct.to_numpy()


def _arrow_codes(native: Any, name: object) -> tuple[Array, Any]:
    pa = nw.dependencies.get_pyarrow()
    if not pa.types.is_dictionary(native.type):
        if pa.types.is_nested(native.type):
            raise columns.nested_error(name)
        if pa.types.is_string_view(native.type) or pa.types.is_null(native.type):
            # Arrow's kernels either lack these types or lose their nulls.
            native = pa.chunked_array([native.to_pylist()], pa.large_string())
        encoded = native.dictionary_encode().combine_chunks()
        return _arrow_indices(encoded), encoded.dictionary
    # Arrow's own unify_dictionaries refuses nulls among the values, and overflows narrow indices.
    dictionaries = pa.chunked_array([c.dictionary for c in native.chunks], native.type.value_type)
    places, values = _arrow_codes(dictionaries, name)
    codes, start = [np.zeros(0, np.int32)], 0
    for chunk in native.chunks:
        stop = start + len(chunk.dictionary)
        codes.append(np.append(places[start:stop], np.int32(-1)).take(_arrow_indices(chunk)))
        start = stop
    return np.concatenate(codes), values


def _arrow_indices(encoded: Any) -> Array:
    return encoded.indices.cast("int32").fill_null(-1).to_numpy()
