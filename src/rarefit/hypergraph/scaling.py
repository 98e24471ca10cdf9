"""Numeric columns in comparable units. No label is involved."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rarefit._data.block import Block, NotFiniteError
from rarefit._kernels import coordinates
from rarefit._types import Floats, Record

_KNEE = 1.5  # in robust standard deviations: where the scale turns from linear to logarithmic
_ROWS_TO_MEASURE = 4096  # which give a spread to 2%


@dataclass
class Scaling:
    """``(x - centres) * scales``; where there are `gains`, the inverse sinh of that times them."""

    fills: Floats
    centres: Floats
    scales: Floats
    gains: Floats | None = None

    @classmethod
    def by_range(cls, numbers: Floats, fills: Floats) -> Self:
        """The paper's scaling, to the range from 0 to 1."""
        filled = np.where(np.isnan(numbers), fills, numbers)
        return cls(fills, filled.min(0), _inverse(np.ptp(filled, axis=0)))

    @classmethod
    def robust(cls, block: Block, fills: Floats, rng: np.random.Generator) -> Self:
        """Unit variance, with long tails drawn in so that a few rows do not set the scale."""
        numbers = block.numbers
        some = numbers[rng.permutation(len(numbers))[:_ROWS_TO_MEASURE]]
        is_beyond = abs(some - block.fenced(some)) > 0
        some = np.where(np.isnan(some), fills, some)
        for number in np.flatnonzero(is_beyond.any(0) & ~is_beyond.all(0)):  # codes set no scale
            some[is_beyond[:, number], number] = np.median(some[~is_beyond[:, number], number])
        ordered = np.sort(some, axis=0)
        low, centres, high = ordered[(np.array([0.16, 0.5, 0.84]) * len(ordered)).astype(int)]
        spreads = np.where(high > low, (high - low) / 2, (ordered - centres).std(0))
        # A column that few rows use may be constant in those that were measured.
        if (is_flat := spreads == 0).any():
            spreads[is_flat] = np.nan_to_num(numbers[:, is_flat] - centres[is_flat]).std(0)
        scales = _inverse(_KNEE * spreads)
        deviations = np.arcsinh((ordered - centres) * scales).std(0)
        return cls(fills, centres, scales, 1 / np.where(deviations > 0, deviations, 1))

    def to_record(self) -> Record:
        affine = {"centres": self.centres, "scales": self.scales}
        return {"fills": self.fills, **affine, "gains": self.gains}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(record["fills"], record["centres"], record["scales"], record["gains"])

    def apply(
        self, block: Block, start: int = 0, stop: int | None = None, dtype: Any = np.float32
    ) -> Block:
        """Some rows with their numbers scaled, and their indicators as further numbers."""
        rows, fills, offset = range(block.n_rows)[start:stop], self.fills, 0
        if block.is_sparse:  # which has no gaps, so NaN must stay an error
            block, fills = block.take(slice(start, stop), dense=True), fills * np.nan
            rows, offset = range(block.n_rows), start
        numbers = np.empty((len(rows), block.view.n_dense), dtype)
        steps = fills, self.centres, self.scales, self.gains
        if (row := coordinates.scale(block.view, rows.start, rows.stop, *steps, numbers)) >= 0:
            raise NotFiniteError(offset + row)
        categories = [(codes[start:stop], lookup) for codes, lookup in block.categories]
        centres = np.zeros(numbers.shape[1])
        return Block(len(rows), numbers, [], categories, centres, block.n_features, block.n_threads)


def _inverse(values: Floats) -> Floats:
    return 1 / np.where(values > 0, values, np.inf)
