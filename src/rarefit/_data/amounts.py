"""The columns that a cost names."""

from typing import Any

import numpy as np

from rarefit._data import columns
from rarefit._data.columns import Coded, Column
from rarefit._data.records import as_records
from rarefit._data.table import is_dask, read_table
from rarefit._data.times import Timed
from rarefit._types import Floats


def read_amounts(name: str, X: Any) -> Any:
    """One column of any table, checked; lazy if X is a Dask frame."""
    if (records := as_records(X)) is not None:
        if not all(name in record for record in records):
            raise missing_error(name)
        return checked(name, columns.from_objects([record[name] for record in records], name))
    if is_dask(X):
        if name not in getattr(X, "columns", ()):
            raise missing_error(name)
        return X[[name]].map_partitions(_as_series, name, meta=(name, float))
    table = read_table(X)
    if table.names is None or name not in table.names:
        raise missing_error(name)
    return checked(name, table.column(table.names.index(name)))


def _as_series(part: Any, name: str) -> Any:
    return part.assign(**{name: read_amounts(name, part)})[name]


def holds_amounts(column: Column) -> bool:
    is_text = isinstance(column, Coded) and columns.holds_text(column.levels)
    return not (is_text or isinstance(column, Timed))


def checked(name: str, column: Column) -> Floats:
    if not holds_amounts(column):
        raise kind_error(name)
    amounts = columns.as_numbers(column).astype(float)
    if not np.isfinite(amounts).all():
        raise gap_error(name)
    return amounts


def missing_error(name: str) -> ValueError:
    return ValueError(
        f"The cost names column {name!r}, which X does not have. It must reach the model under "
        "that name, and in its own units."
    )


def kind_error(name: str) -> ValueError:
    return ValueError(f"The cost names column {name!r}, which must hold plain numbers.")


def gap_error(name: str) -> ValueError:
    return ValueError(
        f"The cost names column {name!r}, which has a missing value or infinity. Each row needs "
        "an amount."
    )
