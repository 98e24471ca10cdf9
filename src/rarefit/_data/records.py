"""Rows as a server receives them: a dict, or a list of dicts, with values as JSON gives them."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime, time, timedelta
from typing import Any

import numpy as np

from rarefit._data import columns
from rarefit._data.columns import Column
from rarefit._data.schema import Schema
from rarefit._data.table import Table
from rarefit._data.times import Kind

_PLAIN = {float, int, bool, type(None)}
_NUMBER = r"(\d+(?:\.\d+)?)"
_DURATION = re.compile(
    rf"(-?)P(?=.)(?:{_NUMBER}W)?(?:{_NUMBER}D)?(?:T(?=.)(?:{_NUMBER}H)?(?:{_NUMBER}M)?(?:{_NUMBER}S)?)?"
)
_DURATION_UNITS = "weeks", "days", "hours", "minutes", "seconds"


def as_records(X: Any) -> Sequence[Mapping[Any, Any]] | None:
    """X as a list of dicts, if it is that or one dict."""
    if isinstance(X, list | tuple):
        if not (X and isinstance(X[0], Mapping)):
            return None if X else []
        if not all(isinstance(row, Mapping) for row in X):
            raise TypeError("X mixes dicts with other rows.")
        return X
    return [X] if isinstance(X, Mapping) and not hasattr(X, "shape") else None  # DOK is a dict


def read_records(records: Sequence[Mapping[Any, Any]], schema: Schema) -> Table:
    """With the schema's columns, in its order."""
    table = Table(len(records), schema.n_columns, names=schema.names)
    if schema.names is None and records:
        raise ValueError(
            "A dict is matched by name, but this model was fitted without column names. Pass a "
            "list of rows, or fit on a data frame."
        )
    rows = [_cells(record, schema.names or [], number) for number, record in enumerate(records)]
    if not (schema.levels or schema.times) and all(_PLAIN.issuperset(map(type, r)) for r in rows):
        table.matrix = np.array(rows, float).reshape(len(rows), schema.n_columns)
    else:
        by_column = ([row[index] for row in rows] for index in range(schema.n_columns))
        table.columns = [_column(cells, schema, index) for index, cells in enumerate(by_column)]
    return table


def _cells(record: Mapping[Any, Any], names: list[Any], number: int) -> list[Any]:
    """A name that is no text may be written as text, since JSON has no other keys."""
    keys = [name if name in record else str(name) for name in names]
    if missing := [name for name, key in zip(names, keys, strict=True) if key not in record]:
        raise ValueError(f"Row {number} of X lacks the keys {missing}. Use None if unknown.")
    return [record[key] for key in keys]


def _column(cells: list[Any], schema: Schema, index: int) -> Column:
    name = schema.name(index)
    if index in schema.levels:  # values, never codes
        return columns.coded_objects(cells, name)
    if index in schema.times:
        kind = schema.times[index][0]
        cells = [_from_iso(cell, kind, name) if isinstance(cell, str) else cell for cell in cells]
    elif _PLAIN.issuperset(map(type, cells)):
        return np.array(cells, float)
    return columns.from_objects(cells, name)


def _from_iso(text: str, kind: Kind, name: object) -> datetime | time | timedelta:
    try:
        if kind != "duration":
            return (time if kind == "time" else datetime).fromisoformat(text)
        if not (match := _DURATION.fullmatch(text)):
            raise ValueError("not a duration")
    except ValueError:
        example = {"duration": "P1DT2H30M", "time": "14:30:00"}.get(kind, "2024-03-01T14:30:00")
        raise ValueError(
            f"Column {name!r} holds {text!r}, which is not ISO 8601 text such as {example!r}."
        ) from None
    sign, *parts = match.groups("0")
    span = timedelta(**dict(zip(_DURATION_UNITS, map(float, parts), strict=True)))
    return -span if sign == "-" else span
