"""A table's own values, for the tables and pictures that we return."""

import numpy as np

from rarefit._data import columns, times
from rarefit._data.columns import Coded, Column, Rounded
from rarefit._data.schema import Schema
from rarefit._data.table import Table
from rarefit._data.times import Timed
from rarefit._types import Array, Indices


def cells_at(table: Table, schema: Schema, rows: Indices, indices: Indices) -> Array:
    """The cell of each row in its column: floats if all columns are numeric, or else objects.

    They are text for a library whose columns have one type.
    """
    is_numeric = not (schema.levels or schema.times)
    if table.is_sparse or (is_numeric and table.matrix is not None):
        return np.asarray(table.matrix[rows, indices], float).ravel() if len(rows) else np.zeros(0)
    found = np.empty(len(rows), float if is_numeric else object)
    counts = np.bincount(indices)
    order = indices.astype(np.min_scalar_type(len(counts))).argsort(kind="stable")  # a radix sort
    for index, end in zip(
        np.flatnonzero(counts).tolist(), counts.cumsum()[counts > 0], strict=True
    ):
        places = order[end - counts[index] : end]
        found[places] = cells_of(table.column(index), rows[places])
    if is_numeric or schema.backend in (None, "pandas"):
        return found
    return np.array([None if cell is None or cell != cell else str(cell) for cell in found], object)


def cells_of(column: Column, rows: Indices) -> Array:
    """Numbers as they are; categories and times as objects, with None for a gap."""
    if isinstance(column, Rounded):
        column = columns.coded_objects(column.cells(), None)
    if isinstance(column, Coded):
        levels = np.array([*column.levels, None], object)
        return levels[column.codes[rows].astype(np.intp).clip(-1, len(levels) - 1)]
    if isinstance(column, Timed):
        return times.shown(column.seconds[rows], column.kind, column.zone).astype(object)
    return column[rows]
