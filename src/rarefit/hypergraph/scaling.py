"""Numeric columns in comparable units. No label is involved."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from rarefit._data.block import Block, NotFiniteError
from rarefit._types import Floats, Record

_KNEE = 1.5  # in robust standard deviations: where the scale turns from linear to logarithmic
_FARTHEST = 1e12  # keeps a squared distance within float32
_ROWS_TO_MEASURE = 4096  # which give a spread to 2%
_CELLS_AT_ONCE = 2**16  # whose temporaries stay in cache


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
        may_have_gaps, block = not block.is_sparse, block.take(slice(start, stop), dense=True)
        n_numbers = len(self.centres)
        result = np.empty((block.n_rows, n_numbers + len(block.indicators)), dtype)
        step = _CELLS_AT_ONCE // (n_numbers + 1) + 1
        for first in range(0, block.n_rows, step):
            values, out = block.numbers[first : first + step], result[first : first + step]
            for place, (number, side) in enumerate(block.indicators, n_numbers):
                out[:, place] = block.marks(values[:, number], number, side)
            if not np.isfinite(values).all():
                is_bad = (np.isinf(values) if may_have_gaps else ~np.isfinite(values)).any(1)
                if is_bad.any():
                    raise NotFiniteError(start + first + int(is_bad.argmax()))
                values = np.where(np.isnan(values), self.fills, values)
            out[:, :n_numbers] = self._scale(block.fenced(values), dtype)
        return replace(
            block, numbers=result, indicators=[], centres=np.zeros(result.shape[1]), fences=None
        )

    def _scale(self, values: Floats, dtype: Any) -> Floats:
        with np.errstate(over="ignore"):
            scaled = values - self.centres
            scaled *= self.scales
        scaled = scaled.clip(-_FARTHEST, _FARTHEST, out=scaled).astype(dtype, copy=False)
        if self.gains is None:
            return scaled
        # np.arcsinh is vectorised on few processors, and np.log on all.
        size = np.log(abs(scaled) + np.sqrt(scaled * scaled + 1))
        return np.copysign(size, scaled) * self.gains.astype(dtype)


def _inverse(values: Floats) -> Floats:
    return 1 / np.where(values > 0, values, np.inf)
