"""What the summaries of all partitions add up to."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from rarefit._data import columns
from rarefit._data.columns import Level
from rarefit._data.moments import Moments
from rarefit._data.schema import Schema
from rarefit._data.summary import Summary
from rarefit._data.target import Target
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
    if nominal:
        moments = np.delete(moments, nominal, axis=2)
    levels = {index: list(column) for index, column in counts.items()}
    header = first.header
    schema = Schema(
        header.n_columns, header.names, header.backend, first.is_sparse, levels, first.declared
    )
    level_rows = np.fromiter(chain.from_iterable(map(dict.values, counts.values())), float)
    return schema, Moments.merge(moments, factors), level_rows


def _merge_levels(summaries: Sequence[Summary], index: int) -> dict[Level, int]:
    """Each level's rows, in the schema's order."""
    name = summaries[0].header.name(index)
    counts: Counter[Level] = Counter()
    for summary in summaries:
        if index in summary.level_counts:
            counts.update(summary.level_counts[index])
        elif summary.moments[:, 1, index].any():
            raise columns.mixed_error(name)
        else:  # a partition with only gaps reads as numbers
            counts[None] += summary.n_weighted_rows
    n_gaps = counts.pop(None, 0)
    try:
        ordered: dict[Level, int] = {level: counts[level] for level in sorted(counts)}  # type: ignore[type-var]
    except TypeError:
        raise columns.mixed_error(name) from None
    return ordered | {None: n_gaps} if n_gaps else ordered
