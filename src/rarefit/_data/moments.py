"""How the numbers are spread: measured on each chunk of rows, and merged."""

from typing import NamedTuple, Self

import numpy as np

from rarefit._data.block import Block
from rarefit._kernels import survey
from rarefit._types import Floats

_CONSTANT = 1e-14  # below this share of its mean, a column's spread is rounding error


def measure(block: Block, weights: Floats | None) -> Floats:
    """[chunk, statistic, number]: the fields of `Moments`, with squared deviations for `spread`."""
    if block.is_sparse:
        present, squares, low, high = survey.sparse_moments(block.view, 0, block.n_rows, weights)
        whole = block.n_rows if weights is None else weights.sum()
        return np.array([[whole - present, present, 0 * present, squares, low, high]])
    chunks = block.chunks()
    found = np.array(block.collect(survey.moments, weights)).swapaxes(0, 1)
    gaps, sums, squares, low, high, shifts = found
    whole = np.array([[b - a if weights is None else weights[a:b].sum()] for a, b in chunks], float)
    present = np.where(gaps < whole * (1 - 1e-12), whole - gaps, 0)
    with np.errstate(invalid="ignore", over="ignore"):  # infinity is reported by the caller
        offsets = sums / np.where(present, present, 1)
        deviations = np.maximum(squares - sums * offsets, 0)
        return np.array([gaps, present, shifts + offsets, deviations, low, high]).swapaxes(0, 1)


class Moments(NamedTuple):
    """Of each number. In a sparse matrix the zeros count as missing, and the mean as zero."""

    missing: Floats  # the weight of the gaps
    present: Floats
    mean: Floats
    spread: Floats  # the standard deviation; 0 for a constant
    # The least and greatest values; or, of a fenced block, the weight beyond each fence.
    low: Floats
    high: Floats

    @classmethod
    def merge(cls, chunks: Floats, factors: Floats | float = 1, *, is_fenced: bool = False) -> Self:
        """From `measure`, with each chunk's weights times its factor."""
        missing, present, means, deviations, low, high = chunks.swapaxes(0, 1)
        present = present * factors
        total = present.sum(0)
        divisor = np.where(total, total, 1)
        shares = present / divisor
        mean = (shares * means).sum(0)
        within = (deviations * factors).sum(0) / divisor
        spread = np.sqrt(within + (shares * (means - mean) ** 2).sum(0))
        spread[spread <= _CONSTANT * abs(mean)] = 0
        ends = (low.sum(0), high.sum(0)) if is_fenced else (low.min(0), high.max(0))
        return cls((missing * factors).sum(0), total, mean, spread, *ends)

    @property
    def scales(self) -> Floats:
        """What brings each number to unit size.

        In a sparse matrix a typical entry becomes 1, as an indicator is: a rare column stays small.
        """
        return 1 / np.where(self.spread, self.spread, np.inf)
