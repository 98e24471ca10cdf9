"""The tables that we return, in the user's data frame library."""

from collections.abc import Container, Mapping
from importlib import import_module
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import narwhals.stable.v2 as nw

from rarefit._types import Array, Indices


class Texts(NamedTuple):
    """The column ``distinct[places]``. A frame library then converts each text only once."""

    distinct: Array
    places: Indices


def free_name(name: str, taken: Container[str]) -> str:
    return free_name(name + "_", taken) if name in taken else name


def with_index_of(X: Any, result: Any) -> Any:
    """A result with a line for each row of X, which pandas would otherwise misalign."""
    if all(map(nw.dependencies.is_pandas_dataframe, (X, result))):
        result.index = X.index
    return result


def make_table(data: Mapping[str, Array | Texts], backend: str | None) -> Any:
    """A result as a data frame of the user's library, or as a dict of arrays."""
    plain = {name: _column(values, backend) for name, values in data.items()}
    if backend is None:
        return plain
    if backend == "pandas":  # narwhals would copy the columns
        return import_module(backend).DataFrame(plain, copy=False)
    frame = nw.from_dict(plain, backend=backend)  # type: ignore[arg-type]
    for name, values in plain.items():
        first = next(filter(None, values), None) if isinstance(values, list) else None
        zone = getattr(first, "tzinfo", None)
        if backend == "polars" and isinstance(zone, ZoneInfo):  # 1.20 reads zoned objects as UTC
            frame = frame.with_columns(frame.get_column(name).dt.convert_time_zone(zone.key))
    return frame.to_native()


def _column(values: Array | Texts, backend: Any) -> Any:
    if not isinstance(values, Texts):
        return values.tolist() if backend and values.dtype == object else values
    if backend is None:
        return values.distinct[values.places]
    texts = values.distinct.tolist()
    if backend == "pandas":
        return import_module(backend).Series(texts).array.take(values.places)
    return nw.new_series("", texts, nw.String(), backend=backend)[values.places]
