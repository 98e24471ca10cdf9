"""The first pass: a summary of each partition, and the schema that the summaries add up to."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from rarefit._checks import check_memory
from rarefit._kernels import survey
from rarefit._kernels.rows import FIRST_SLOT
from rarefit._table import columns
from rarefit._table.block import Block
from rarefit._table.columns import Coded, Level
from rarefit._table.schema import Schema
from rarefit._table.table import Table
from rarefit._types import Floats

# Below this share of its mean, a column's spread is rounding error.
_CONSTANT = 1e-14


@dataclass
class Profile:
    """What one partition holds, leaving out rows of zero weight."""

    layout: Table  # without its data
    is_sparse: bool
    declared: list[int]
    n_rows: int
    weight_unit: float  # weights below are in this unit
    moments: Floats  # [chunk, statistic, column]; see `_dense_moments` and `_sparse_moments`
    level_counts: dict[int, dict[Level, int]]


@dataclass
class Spread:
    """How each slot of a weight vector varies over the training rows."""

    scales: Floats  # what brings a slot to unit size; 0 if it cannot carry information
    mean_squares: Floats  # after scaling


def profile_table(
    table: Table,
    weights: Floats | None,
    weight_unit: float,
    categorical_features: Any,
    n_threads: int | None,
) -> Profile:
    """Summarise a table whose `weights` are in units of `weight_unit`."""
    if not table.n_columns:
        raise ValueError(
            f"X has 0 feature(s) (shape=({table.n_rows}, 0)) while a minimum of 1 is required."
        )
    declared = _declared_columns(categorical_features, table)
    level_counts = {}
    if table.is_sparse:
        if declared:
            raise ValueError("categorical_features does not apply to a sparse matrix.")
        check_width(table.n_columns)
        moments = _sparse_moments(table, weights, n_threads)
    else:
        found = [i for i, column in enumerate(table.columns or []) if isinstance(column, Coded)]
        for index in sorted({*declared, *found}):
            coded = columns.as_coded(table.column(index), table.name(index))
            level_counts[index] = _count_levels(coded, weights)
        numeric = [index for index in range(table.n_columns) if index not in level_counts]
        moments = _dense_moments(table, numeric, weights, n_threads)
    if not np.isfinite(moments).all():
        name = table.name(int(np.flatnonzero(~np.isfinite(moments).all((0, 1)))[0]))
        raise sparse_gap_error(name) if table.is_sparse else columns.infinity_error(name)
    return Profile(
        Table(0, table.n_columns, names=table.names, backend=table.backend),
        table.is_sparse,
        declared,
        table.n_rows if weights is None else int(np.count_nonzero(weights)),
        weight_unit,
        moments,
        level_counts,
    )


def check_width(n_weights: int) -> None:
    """The solver keeps some forty vectors of this length."""
    check_memory(320 * n_weights, f"Fitting {n_weights:,} weights", "Hash or drop columns.")


def sparse_gap_error(name: object) -> ValueError:
    return ValueError(
        f"Column {name!r} of the sparse matrix contains NaN or infinity. Gaps need a dense table; "
        "here, store 0 and add a column that marks them."
    )


def _declared_columns(categorical_features: Any, table: Table) -> list[int]:
    if categorical_features is None:
        return []
    is_single = isinstance(categorical_features, str | int)
    wanted = [categorical_features] if is_single else list(categorical_features)
    if wanted and all(isinstance(item, bool | np.bool_) for item in wanted):
        if len(wanted) != table.n_columns:
            raise ValueError(
                f"categorical_features is a mask of {len(wanted)} for {table.n_columns} columns."
            )
        return np.flatnonzero(wanted).tolist()
    indices = set()
    for item in wanted:
        if isinstance(item, int | np.integer) and -table.n_columns <= item < table.n_columns:
            indices.add(int(item) % table.n_columns)
        elif table.names is not None and item in table.names:
            indices.add(table.names.index(item))
        else:
            raise ValueError(f"categorical_features has {item!r}, which is not a column of X.")
    return sorted(indices)


def _count_levels(column: Coded, weights: Floats | None) -> dict[Level, int]:
    counts = survey.count_codes(column.codes, len(column.levels), weights).tolist()
    levels = list(compress((*column.levels, None), counts))
    counts = list(filter(None, counts))
    merged = dict(zip(levels, counts, strict=True))
    if len(merged) < len(levels):  # such as None beside NaN
        merged = dict.fromkeys(merged, 0)
        for level, count in zip(levels, counts, strict=True):
            merged[level] += count
    return merged


def _dense_moments(
    table: Table, numeric: list[int], weights: Floats | None, n_threads: int | None
) -> Floats:
    """The weight of gaps, the weight of values, their mean, and their squared deviations."""
    numbers = table.matrix
    if numbers is None or len(numeric) < table.n_columns:
        numbers = [table.column(index) for index in numeric]
    zeros = np.zeros(len(numeric))
    block = Block(table.n_rows, numbers, [], [], zeros, FIRST_SLOT + len(numeric), n_threads)
    gaps, sums, squares, shifts = np.array(block.collect(survey.moments, weights)).swapaxes(0, 1)
    whole = np.array(
        [[b - a if weights is None else weights[a:b].sum()] for a, b in block.chunks()], float
    )
    present = np.where(gaps < whole * (1 - 1e-12), whole - gaps, 0)
    moments = np.zeros((len(gaps), 4, table.n_columns))
    with np.errstate(invalid="ignore", over="ignore"):  # infinity is reported by the caller
        offsets = sums / np.where(present, present, 1)
        found = np.array([gaps, present, shifts + offsets, np.maximum(squares - sums * offsets, 0)])
    moments[:, :, numeric] = found.swapaxes(0, 1)
    return moments


def _sparse_moments(table: Table, weights: Floats | None, n_threads: int | None) -> Floats:
    """The weight of all rows, of the nonzero entries, and those entries' squares."""
    block = Block(
        table.n_rows, table.matrix, [], [], np.zeros(0), FIRST_SLOT + table.n_columns, n_threads
    )
    whole = np.full(table.n_columns, table.n_rows if weights is None else weights.sum())
    return np.vstack([whole, block.total(survey.sparse_moments, weights).T])[np.newaxis]


def merge_profiles(profiles: Sequence[Profile]) -> tuple[Schema, Spread]:
    """The schema of all partitions together."""
    first = profiles[0]
    unit = max(profile.weight_unit for profile in profiles)
    factors = np.concatenate([np.full(len(p.moments), p.weight_unit / unit) for p in profiles])
    moments = np.concatenate([profile.moments for profile in profiles]).swapaxes(0, 1)
    nominal = sorted({index for profile in profiles for index in profile.level_counts})
    counts = [_merge_levels(profiles, index) for index in nominal]

    if first.is_sparse:
        gaps, centres = np.zeros(0, int), np.zeros(0)
        whole, nonzero, squares = (moments * factors[:, np.newaxis]).sum(1)
        # A typical nonzero entry becomes 1, as an indicator is: a rare column is not blown up.
        scales = [np.sqrt(nonzero / np.where(squares, squares, np.inf))]
        mean_squares = [nonzero / whole]
    else:
        if nominal:
            moments = np.delete(moments, nominal, axis=2)
        gaps, centres, scales, mean_squares = _merge_dense(moments, factors[:, np.newaxis])

    n_rows = sum(profile.n_rows for profile in profiles)
    for column in counts:
        rows = np.fromiter(column.values(), float, len(column))
        # A category that one row has can only memorise that row, as an id would.
        scales.append((rows > 1) & (rows < n_rows))
        mean_squares.append(rows / n_rows)
    layout = first.layout
    schema = Schema(
        layout.n_columns, layout.names, layout.backend, first.is_sparse, nominal,
        [list(column) for column in counts], first.declared, gaps.tolist(), centres,
    )  # fmt: skip
    leading = [1.0, 0.0]  # the intercept and the neutral slot
    return schema, Spread(
        np.concatenate([leading, *scales]), np.concatenate([leading, *mean_squares])
    )


def _merge_dense(moments: Floats, factors: Floats) -> tuple[Any, Floats, list[Any], list[Any]]:
    missing, present, means, deviations = moments
    missing, present = (missing * factors).sum(0), present * factors
    total = present.sum(0)
    shares = present / np.where(total, total, 1)
    mean = (shares * means).sum(0)
    variance = (deviations * factors).sum(0) / np.where(total, total, 1)
    spread = np.sqrt(variance + (shares * (means - mean) ** 2).sum(0))
    varies = spread > _CONSTANT * abs(mean)
    gaps = np.flatnonzero((missing > 0) & (total > 0))
    gap_share = missing[gaps] / (missing[gaps] + total[gaps])
    scales = [1 / np.where(varies, spread, np.inf), np.ones(len(gaps))]
    return gaps, np.concatenate([mean, gap_share]), scales, [varies, gap_share * (1 - gap_share)]


def _merge_levels(profiles: Sequence[Profile], index: int) -> dict[Level, int]:
    """Each level's rows, in the schema's order."""
    name = profiles[0].layout.name(index)
    counts: Counter[Level] = Counter()
    for profile in profiles:
        if index in profile.level_counts:
            counts.update(profile.level_counts[index])
        elif profile.moments[:, 1, index].any():
            raise columns.mixed_error(name)
        else:  # a partition with only gaps reads as numbers
            counts[None] += profile.n_rows
    n_gaps = counts.pop(None, 0)
    try:
        ordered: dict[Level, int] = {level: counts[level] for level in sorted(counts)}  # type: ignore[type-var]
    except TypeError:
        raise columns.mixed_error(name) from None
    return ordered | {None: n_gaps} if n_gaps else ordered
