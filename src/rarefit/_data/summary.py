"""The first pass over the training rows: a summary of each partition."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rarefit._checks import check_coefficients
from rarefit._data import columns
from rarefit._data.block import Block
from rarefit._data.columns import Coded, Level
from rarefit._data.labels import factorize
from rarefit._data.moments import measure
from rarefit._data.table import Table, find_column
from rarefit._data.target import check_classes
from rarefit._data.times import Timed, TimeType
from rarefit._types import Array, Floats, Indices

_LABELS_AT_ONCE = 2**16  # bincount would widen all of them to 8 bytes


@dataclass
class Summary:
    """What one partition holds, leaving out rows of zero weight."""

    header: Table  # without its data
    is_sparse: bool
    declared: list[int]  # the columns named in categorical_features
    # The columns that have a category dtype, and whether each one's codes equal its values.
    category_dtypes: dict[int, bool]
    times: dict[int, TimeType]
    n_weighted_rows: int
    weight_unit: float  # the largest weight: in this unit, no sum leaves the float range
    moments: Floats  # [chunk, statistic, column]; see `measure`
    level_counts: dict[int, dict[Level, int]]
    classes: Array
    class_sums: Floats  # [power, class]: the sums of the weights to the powers 0, 1 and 2


def summarise(
    table: Table,
    labels: Array,
    weights: Floats | None,
    categorical_features: Any,
    n_threads: int | None,
) -> Summary:
    classes, places = factorize(labels, "y")
    check_classes(classes)
    weight_unit = 1.0
    if weights is not None:
        weight_unit = float(weights.max(initial=0))
        weights = weights / (weight_unit or 1)
    if not table.n_columns:
        raise ValueError(
            f"X has 0 feature(s) (shape=({table.n_rows}, 0)) while a minimum of 1 is required."
        )
    declared = _declared_columns(categorical_features, table)
    level_counts, category_dtypes, times = {}, {}, {}
    if table.is_sparse:
        if declared:
            raise ValueError("categorical_features does not apply to a sparse matrix.")
        check_coefficients(table.n_columns)
        block = Block(table.n_rows, table.matrix, [], [], np.zeros(0), table.n_columns, n_threads)
        moments = measure(block, weights)
    else:
        found = [i for i, column in enumerate(table.columns or []) if isinstance(column, Coded)]
        for index in sorted({*declared, *found}):
            coded = columns.as_coded(table.column(index), table.name(index))
            level_counts[index] = columns.count_levels(coded, weights)
            if coded.has_category_dtype:
                category_dtypes[index] = all(v == code for code, v in enumerate(coded.levels))
        for index, column in enumerate(table.columns or []):
            if isinstance(column, Timed) and index not in level_counts:
                times[index] = column.kind, column.zone
        numeric = [index for index in range(table.n_columns) if index not in level_counts]
        moments = _dense_moments(table, numeric, weights, n_threads)
    if not np.isfinite(moments).all():
        name = table.name(int(np.flatnonzero(~np.isfinite(moments).all((0, 1)))[0]))
        raise (columns.sparse_gap_error if table.is_sparse else columns.infinity_error)(name)
    return Summary(
        Table(table.n_rows, table.n_columns, names=table.names, backend=table.backend),
        table.is_sparse,
        declared,
        category_dtypes,
        times,
        table.n_rows if weights is None else int(np.count_nonzero(weights)),
        weight_unit,
        moments,
        level_counts,
        classes,
        _class_sums(places, weights, len(classes)),
    )


def _class_sums(labels: Indices, weights: Floats | None, n_classes: int) -> Floats:
    if weights is None:
        counts = [np.count_nonzero(labels == number) for number in range(n_classes)]
        return np.array([counts] * 3, float)
    sums = np.zeros((3, n_classes))
    for start in range(0, len(labels), _LABELS_AT_ONCE):
        these, w = (values[start : start + _LABELS_AT_ONCE] for values in (labels, weights))
        sums += [np.bincount(these, values, n_classes) for values in (w > 0, w, w * w)]
    return sums


def _declared_columns(categorical_features: Any, table: Table) -> list[int]:
    if categorical_features is None:
        return []
    is_single = isinstance(categorical_features, str | int | np.integer)
    wanted = [categorical_features] if is_single else list(categorical_features)
    if wanted and all(isinstance(item, bool | np.bool_) for item in wanted):
        if len(wanted) != table.n_columns:
            raise ValueError(
                f"categorical_features is a mask of {len(wanted)} for {table.n_columns} columns."
            )
        return np.flatnonzero(wanted).tolist()
    if len(wanted) == table.n_columns > 2 and all(item in (0, 1) for item in wanted):
        raise ValueError(
            "categorical_features has a 0 or 1 for each column, but numbers are positions. "
            "Write a mask with True and False."
        )
    return sorted({find_column("categorical_features", item, table) for item in wanted})


def _dense_moments(
    table: Table, numeric: list[int], weights: Floats | None, n_threads: int | None
) -> Floats:
    """For every column; a category column's are zero."""
    numbers = table.matrix
    if numbers is None or len(numeric) < table.n_columns:
        numbers = [columns.as_numbers(table.column(index)) for index in numeric]
    zeros = np.zeros(len(numeric))
    block = Block(table.n_rows, numbers, [], [], zeros, len(numeric), n_threads)
    found = measure(block, weights)
    moments = np.zeros((*found.shape[:2], table.n_columns))
    moments[:, :, numeric] = found
    return moments
