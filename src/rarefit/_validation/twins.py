"""Twins: identical rows that are copies, and so must be held out together.

In a table of a few discrete columns, rows repeat by nature, and new rows will repeat them too.
Holding those out together would hide all that there is to learn. So rows are twins only where they
repeat more often than the frequencies of their values explain.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rarefit._data.block import UNSEEN, Block
from rarefit._data.examples import Examples
from rarefit._data.table import without_repeats
from rarefit._types import Array, Floats, Indices

_ID_SHARE = 0.75  # of distinct values; in a table of copies, other columns have half at most
_PROBED_ROWS = 64  # enough to show that most columns are not ids
# Columns depend on each other, so some rows repeat far more often than their values' frequencies
# explain. But if most rows do so even by a little, the table was copied.
_EXCESS_OF_ONE_ROW, _EXCESS_OF_MOST_ROWS = 100, 2
# Copying multiplies a class's rows about evenly. A row this much commoner than the rest is a
# default value, such as a form left blank.
_DEFAULT_ROW = 10


def find_twins(sample: Examples) -> Indices:
    """Each row's first twin, or itself."""
    block, own = _without_ids(sample.block), np.arange(len(sample))
    if block.is_sparse:
        block = replace(block, numbers=without_repeats(block.numbers))
    hashes = block.hashes()
    ordered = np.sort(hashes)
    if (ordered[1:] != ordered[:-1]).all():
        return own
    # As np.unique would give them, whose stable sort takes three times as long.
    order, starts = hashes.argsort(), np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    firsts, counts = np.minimum.reduceat(order, starts), np.diff(starts, append=len(order))
    labels = sample.labels[firsts]
    usual = np.ones(sample.n_classes)
    for label in np.unique(labels):
        usual[label] = np.median(counts[labels == label])
    repeated = np.flatnonzero((counts > 1) & (counts <= _DEFAULT_ROW * usual[labels]))
    # The repeats that there are, over those that chance would give.
    log_excess = np.log((counts[repeated] - 1) / len(sample))
    for log_shares in _log_shares(block, firsts[repeated]):
        log_excess -= log_shares
        if (log_excess > np.log(_EXCESS_OF_ONE_ROW)).all():
            break
    is_excessive = log_excess > np.log(_EXCESS_OF_MOST_ROWS)
    if 2 * counts[repeated][is_excessive].sum() < len(sample):
        is_excessive = log_excess > np.log(_EXCESS_OF_ONE_ROW)
    is_copied = np.zeros(len(counts), bool)
    is_copied[repeated] = is_excessive
    own[order[is_copied.repeat(counts)]] = firsts[is_copied].repeat(counts[is_copied])
    return own


def _without_ids(block: Block) -> Block:
    """Less the categories and whole numbers that differ in nearly every row, even among copies."""
    categories = [column for column in block.categories if not _is_id(column[0])]
    block = replace(block, categories=categories)
    if block.is_sparse:
        return block
    probe = block.numbers[:_PROBED_ROWS]
    is_distinct = (np.diff(np.sort(probe, axis=0), axis=0) > 0).mean(0) >= _ID_SHARE
    suspects = np.flatnonzero(is_distinct & (probe == probe.round()).all(0))
    if not (ids := [index for index in suspects if _is_id(block.numbers[:, index])]):
        return block
    return replace(block, numbers=np.delete(block.numbers, ids, axis=1), indicators=[], fences=None)


def _is_id(values: Array) -> bool:
    n_wanted = _ID_SHARE * len(values)
    return bool(np.ptp(values) + 1 > n_wanted and len(np.unique(values)) > n_wanted)


def _log_shares(block: Block, rows: Indices) -> Iterator[Floats]:
    """Column by column, the log of the share of the block's rows that agree with each of `rows`."""
    if block.is_sparse:
        yield _sparse_log_shares(block, rows)
        return
    for values in block.numbers.T:
        ordered, wanted = np.sort(values), values[rows]
        agreeing = ordered.searchsorted(wanted, "right") - ordered.searchsorted(wanted)
        yield np.log(agreeing / block.n_rows)
    for levels, _ in block.categories:
        yield np.log(np.bincount(levels - UNSEEN)[levels[rows] - UNSEEN] / block.n_rows)


def _sparse_log_shares(block: Block, rows: Indices) -> Floats:
    """Over all columns at once, from the stored entries."""
    matrix, n_rows = block.numbers, block.n_rows
    stored = np.bincount(matrix.indices, minlength=matrix.shape[1])
    log_zeros = np.log((n_rows - stored).clip(1) / n_rows)
    chosen = matrix[rows]
    is_used = np.isin(matrix.indices, chosen.indices)
    entries = np.sort(matrix.indices[is_used] + 1j * matrix.data[is_used])  # by column, then value
    wanted = chosen.indices + 1j * chosen.data
    agreeing = entries.searchsorted(wanted, "right") - entries.searchsorted(wanted)
    row_of = np.arange(len(rows)).repeat(np.diff(chosen.indptr))
    changes = np.log(agreeing / n_rows) - log_zeros[chosen.indices]
    return log_zeros.sum() + np.bincount(row_of, changes, len(rows))
