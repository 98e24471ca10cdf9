"""What the summaries of all partitions add up to."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from rarefit._data import columns, times
from rarefit._data.columns import Level
from rarefit._data.misreads import check_text
from rarefit._data.moments import Moments
from rarefit._data.schema import Schema
from rarefit._data.summary import Summary
from rarefit._data.target import Target
from rarefit._data.times import TimeType
from rarefit._types import Floats


def merge_classes(
    summaries: Sequence[Summary], weight_unit: float, pos_label: Any
) -> tuple[Target, Floats]:
    """The target, and `Summary.class_sums` by class number."""
    classes, places = np.unique(np.concatenate([s.classes for s in summaries]), return_inverse=True)
    scaled = [s.class_sums * (s.weight_unit / weight_unit) ** np.c_[:3] for s in summaries]
    sums = np.array([np.bincount(places, row) for row in np.hstack(scaled)])
    classes, sums = classes[sums[1] > 0], sums[:, sums[1] > 0]
    target = Target.of(classes, sums[0], pos_label)
    return target, sums[:, ::-1] if target.is_flipped else sums


def merge_columns(
    summaries: Sequence[Summary], weight_unit: float
) -> tuple[Schema, Moments, Floats]:
    """The schema, the numbers' moments, and the rows that have each level."""
    first = summaries[0]
    factors = np.concatenate(
        [np.full((len(s.moments), 1), s.weight_unit / weight_unit) for s in summaries]
    )
    moments = np.concatenate([summary.moments for summary in summaries])
    nominal = sorted({index for summary in summaries for index in summary.level_counts})
    counts = {index: _merge_levels(summaries, index) for index in nominal}
    _check_texts(summaries, counts)
    if nominal:
        moments = np.delete(moments, nominal, axis=2)
    rows = {index: np.fromiter(column.values(), float) for index, column in counts.items()}
    repeating = [
        index
        for index in nominal
        if _repeats(rows[index][: len(rows[index]) - (None in counts[index])])
    ]
    levels = {index: list(column) for index, column in counts.items()}
    header = first.header
    schema = Schema(
        header.n_columns,
        header.names,
        header.backend,
        first.is_sparse,
        levels,
        [index for index in nominal if _numbers_are_values(summaries, index, levels[index])],
        repeating,
        _merge_times(summaries),
    )
    return schema, Moments.merge(moments, factors), np.concatenate([[], *rows.values()])


def _repeats(level_rows: Floats) -> bool:
    """The share of rows with a category of their own is that of unseen ones (Good-Turing)."""
    return bool(2 * np.count_nonzero(level_rows == 1) < level_rows.sum())


def _check_texts(summaries: Sequence[Summary], counts: dict[int, dict[Level, int]]) -> None:
    """Check the text columns that the user has not marked as categories."""
    first = summaries[0]
    settled = set(first.declared).union(*(summary.category_dtypes for summary in summaries))
    for index, column in counts.items():
        if index not in settled:
            texts: dict[Any, int] = column.copy()
            texts.pop(None, None)
            check_text(first.header.name(index), texts)


def _numbers_are_values(summaries: Sequence[Summary], index: int, levels: list[Level]) -> bool:
    if index in summaries[0].declared:
        return True
    # A gap's code, -1, is not its value.
    return levels[-1] is not None and all(s.category_dtypes.get(index) for s in summaries)


def _has_values(summary: Summary, index: int) -> bool:
    """Of a numeric column. A partition with only gaps says nothing of a column's type."""
    return bool(summary.moments[:, 1, index].any())


def _merge_times(summaries: Sequence[Summary]) -> dict[int, TimeType]:
    merged = {}
    for index in sorted({index for summary in summaries for index in summary.times}):
        if any(index in summary.level_counts for summary in summaries):
            continue  # `_merge_levels` has seen that these times are all gaps
        name = summaries[0].header.name(index)
        filled = [summary for summary in summaries if _has_values(summary, index)]
        found = [summary.times[index] for summary in filled or summaries if index in summary.times]
        if 0 < len(found) < len(filled):
            raise times.mixed_error(name, "numbers")
        if found:
            merged[index] = times.common_type(found, name)
    return merged


def _merge_levels(summaries: Sequence[Summary], index: int) -> dict[Level, int]:
    """Each level's rows, in the schema's order."""
    name = summaries[0].header.name(index)
    counts: Counter[Level] = Counter()
    for summary in summaries:
        counts.update(summary.level_counts.get(index))
    for summary in summaries:
        if index in summary.level_counts:
            continue
        if not _has_values(summary, index):
            counts[None] += summary.n_weighted_rows
        elif index in summary.times:
            raise times.mixed_error(name, f"text{columns.shown_text(counts)}")
        else:
            raise columns.mixed_error(name, counts)
    n_gaps = counts.pop(None, 0)
    try:
        ordered: dict[Level, int] = {level: counts[level] for level in sorted(counts)}  # type: ignore[type-var]
    except TypeError:
        raise columns.mixed_error(name, counts) from None
    return ordered | {None: n_gaps} if n_gaps else ordered
