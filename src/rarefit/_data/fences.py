"""Fences: bounds on each number, so that sentinel codes and long tails do not distort its fit.

A value beyond a fence counts as the fence. Where several rows lie there, an indicator marks them:
it cancels a code, and keeps what a real tail says.
"""

from itertools import pairwise

import numpy as np

from rarefit._data.examples import Examples
from rarefit._data.moments import Moments
from rarefit._kernels.fences import reaches
from rarefit._types import Floats, Indices

# A fence lies some upper quartiles from the median: irrational numbers of them, so that no rounded
# value lies right on one. A narrow fence steadies a fit and costs detail, so like a bandwidth it
# follows the fifth root of the rare rows, between these bounds.
_NARROW_FACTOR, _NARROWEST, _LEAST_NARROW = np.pi / 6.5, 1.6**0.5, 6**0.5
# Log-odds are linear in a normal column, so its fences are wide: at six standard deviations.
WIDE = 27**0.5
_SAMPLING_ERROR = 1.3  # a factor on a quartile; a wide fence moves that far to take in all rows
# Jarque and Bera's statistic passes this, plus four times the log of their number, in some normal
# column of about one table in twenty.
_NOT_NORMAL = 8
# Codes such as -999 and 9999 are few, and lie this many median deviations from the real values.
_FAR, _MOST_CODES = 20, 3
_ROWS = 600  # of each class, which place a quartile to 7%
_SPARSE_CELLS = 2**23  # made dense at most, which takes the fullest columns


def place_fences(sample: Examples, moments: Moments, n_rare: float, least_reach: float) -> Floats:
    """[side, number], by a sample of the rows whose `moments` are given.

    No fence is nearer the median than `least_reach` quartiles.
    """
    commonest_first = (-sample.class_totals).argsort()
    by_class = [_spaced(np.flatnonzero(sample.labels == label)) for label in commonest_first]
    numbers, columns = sample.block.numbers, np.flatnonzero(moments.low < moments.high)
    rows = np.concatenate(by_class)
    if sample.block.is_sparse:
        stored = np.bincount(numbers.indices, minlength=numbers.shape[1])[columns]
        columns = columns[(-stored).argsort(kind="stable")[: _SPARSE_CELLS // len(rows)]]
        values = numbers[rows][:, columns].toarray().T
    else:
        values = numbers.T[columns][:, rows]
    values = np.ascontiguousarray(values, float)
    pooled, starts = np.sort(values), np.cumsum([0, *map(len, by_class)])
    for start, stop in pairwise(starts):
        values[:, start:stop].sort()
    medians, below, above, departures = reaches(pooled, values, starts, _FAR, _MOST_CODES)
    # A side with no ordinary values takes the other's quartile; with neither, there is no fence.
    quartiles = np.array([np.where(below, below, above), np.where(above, above, below)])
    is_narrow = departures > _NOT_NORMAL + 4 * np.log(len(columns) or 1)
    is_narrow &= not sample.block.is_sparse  # which has no indicators to make up for it
    narrow = np.clip(_NARROW_FACTOR * n_rare**0.2, _NARROWEST, _LEAST_NARROW)
    distances = quartiles * np.where(is_narrow, narrow, WIDE)
    distances = np.where(quartiles, distances.clip(least_reach * quartiles.max(0)), np.inf)
    fences = np.full((2, len(moments.low)), [[-np.inf], [np.inf]])
    medians, ends = np.nan_to_num(medians), np.array([moments.low, moments.high])[:, columns]
    is_borderline = ~is_narrow & (abs(ends - medians) / distances < _SAMPLING_ERROR)
    placed = medians + distances * [[-1], [1]]
    widened = np.array([np.minimum(placed[0], ends[0]), np.maximum(placed[1], ends[1])])
    fences[:, columns] = np.where(is_borderline, widened, placed)
    if sample.block.is_sparse:  # a zero is not stored, so it cannot be moved
        fences = np.array([fences[0].clip(max=0), fences[1].clip(0)])
    return fences


def _spaced(rows: Indices) -> Indices:
    return rows[:: len(rows) // (_ROWS + 1) + 1]
