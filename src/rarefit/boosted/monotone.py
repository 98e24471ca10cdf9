"""Reads `monotonic_cst`."""

from typing import Any

import numpy as np

from rarefit._data.schema import Schema
from rarefit._data.table import find_column
from rarefit._types import Array


def stated(monotonic_cst: Any) -> dict[Any, int]:
    """The direction for each name or position."""
    if monotonic_cst is None:
        return {}
    if not hasattr(monotonic_cst, "items") and np.ndim(monotonic_cst) != 1:
        raise ValueError(
            "monotonic_cst must be a dict of columns, or a list with an item for each column, "
            f"not {monotonic_cst!r}."
        )
    items = dict(
        monotonic_cst.items() if hasattr(monotonic_cst, "items") else enumerate(monotonic_cst)
    )
    for column, direction in items.items():
        if np.ndim(direction) or direction not in (-1, 0, 1):
            raise ValueError(f"monotonic_cst must be -1, 0 or 1, not {direction!r} for {column!r}.")
    return items


def directions(monotonic_cst: Any, schema: Schema, n_classes: int) -> Array:
    """For each column."""
    items, result = stated(monotonic_cst), np.zeros(schema.n_columns, np.int8)
    is_listed = monotonic_cst is not None and not hasattr(monotonic_cst, "items")
    if is_listed and len(items) != schema.n_columns:
        raise ValueError(f"monotonic_cst has {len(items)} items for {schema.n_columns} columns.")
    seen: dict[int, int] = {}
    for item, direction in items.items():
        column = item if is_listed else find_column("monotonic_cst", item, schema)
        if seen.setdefault(column, direction) != direction:
            raise ValueError(f"monotonic_cst gives column {schema.name(column)!r} two directions.")
        if direction and schema.is_categorical[column]:
            raise ValueError(
                f"monotonic_cst has column {schema.name(column)!r}, whose categories have no "
                "order. Convert it to numbers."
            )
        result[column] = direction
    if result.any() and n_classes > 2:
        raise ValueError(f"monotonic_cst needs two classes, but y has {n_classes}.")
    return result
