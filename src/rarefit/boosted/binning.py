"""Where each number is cut into bins, and which categories have a bin of their own."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from rarefit._data.block import Block, NotFiniteError
from rarefit._data.examples import Examples
from rarefit._data.features import Features
from rarefit._kernels import threads
from rarefit._kernels.bins import MOST_BINS, PANEL_ROWS, Binner
from rarefit._kernels.view import FIRST_SLOT, GAP_SIDE
from rarefit._pickling import PickledWithoutCaches
from rarefit._types import Array, Floats, Indices, Record
from rarefit._validation.sampling import rows_by_class

_ROWS_PER_CLASS = 12_000  # that place the cuts: a hundred or more to a bin
# Of a number; twice as many ranked no better. Those in the widest spaces isolate sentinel codes.
_QUANTILE_CUTS, _WIDE_CUTS = 120, 6
_COLUMNS_AT_ONCE = 64  # of a sparse matrix, made dense on those rows
_BINNING_WORK = 10  # for a cell, in cells read


@dataclass
class Binning(PickledWithoutCaches):
    """The binned features are the numbers, and then one for each of `sources`."""

    cuts: list[Floats]  # of each number: bin b + 1 ends at cuts[b], and bin 0 is for gaps
    gap_bins: Array  # 0; or the mean's bin, for a number that had no gaps in training
    sources: Indices  # [feature, 2]: a place in `Features.levels`, and a row of `level_bins`
    level_bins: Array  # [row, feature]: 0 for rare and unseen levels

    @classmethod
    def of(cls, sample: Examples, features: Features, rng: np.random.Generator) -> Self:
        # Each class has an equal say, so that the bins are narrow where the rare rows lie.
        rows = rows_by_class(sample, _ROWS_PER_CLASS, rng)
        cuts, gap_bins = [], np.zeros(features.n_numbers, np.uint8)
        fills = features.fills
        for number, values in enumerate(_sorted_numbers(sample.block, rows)):
            cuts.append(_place_cuts(values))
            gap_bins[number] = 1 + cuts[-1].searchsorted(_fill(values, fills[number]))
        gap_bins[[number for number, side in features.indicators if side == GAP_SIDE]] = 0

        level_bins = np.zeros((1, len(features)), np.uint8)
        for (levels, _), places in zip(sample.block.categories, features.level_ranges, strict=True):
            counts = np.bincount(levels + 1, minlength=places.stop + 1)[places.start + 1 :]
            # A level that one row has could only memorise that row.
            common = (-counts).argsort(kind="stable")[: min((counts > 1).sum(), MOST_BINS - 1)]
            level_bins[0, places.start + common] = 1 + np.arange(len(common))
        sources = np.zeros((len(features.levels), 2), np.intp)
        sources[:, 0] = np.arange(len(sources))
        return cls(cuts, gap_bins, sources, level_bins)

    def to_record(self) -> Record:
        return {
            "cut_counts": np.array([len(cuts) for cuts in self.cuts], np.int32),
            "cuts": np.concatenate([np.zeros(0), *self.cuts]),
            "gap_bins": self.gap_bins,
            "sources": self.sources,
            "level_bins": self.level_bins,
        }

    @classmethod
    def from_record(cls, record: Record) -> Self:
        cuts = np.split(record["cuts"], record["cut_counts"].cumsum())[:-1]
        return cls(cuts, record["gap_bins"], record["sources"], record["level_bins"])

    def with_groups(self, source: int, groups: Array) -> Self:
        """With a further binned feature, whose bins are groups of one list of levels."""
        sources = np.vstack([self.sources, [source, len(self.level_bins)]])
        return replace(self, sources=sources, level_bins=np.vstack([self.level_bins, groups]))

    def __len__(self) -> int:
        return len(self.cuts) + len(self.sources)

    @cached_property
    def kernel(self) -> Binner:
        table = np.full((len(self.cuts), MOST_BINS), np.inf)
        table[:, :2] = -np.inf
        for row, cuts in zip(table, self.cuts, strict=True):
            row[2 : 2 + len(cuts)] = cuts
        by_slot = np.pad(self.level_bins, ((0, 0), (FIRST_SLOT, 0)))
        return Binner(table, self.gap_bins, self.sources, by_slot)

    @property
    def row_work(self) -> float:
        """What a row costs to bin, in table cells read."""
        return _BINNING_WORK * len(self)

    def columns(self, features: Features) -> Array:
        """The column behind each binned feature."""
        nominal = np.array(features.level_columns, np.intp)[self.sources[:, 0]]
        return np.concatenate([features.schema.numeric, nominal]).astype(np.int32)

    def n_bins(self, features: Features) -> Array:
        """Of each binned feature."""
        places = features.level_ranges
        groups = [
            int(self.level_bins[row, places[source].start : places[source].stop].max(initial=0)) + 1
            for source, row in self.sources
        ]
        return np.array([len(cuts) + 2 for cuts in self.cuts] + groups, np.int32)

    def bin(self, block: Block, start: int, stop: int, n_threads: int | None) -> Array:
        """[panel, feature, row]: some rows' bins, and zeros to fill the last panel."""
        view, kernel = block.view, self.kernel
        bins = kernel.zeros(stop - start)

        def fill(panels: tuple[int, int]) -> None:
            first, last = (min(start + panel * PANEL_ROWS, stop) for panel in panels)
            if (row := kernel.bin(view, first, last, bins[slice(*panels)])) >= 0:
                raise NotFiniteError(row)

        threads.run(fill, threads.chunks(len(bins), PANEL_ROWS * self.row_work), n_threads)
        return bins


def _sorted_numbers(block: Block, rows: Indices) -> Iterator[Floats]:
    """Each number's values in these rows, without the gaps."""
    numbers = block.numbers[rows]
    if block.is_sparse:
        numbers = numbers.tocsc()
    for first in range(0, numbers.shape[1], _COLUMNS_AT_ONCE):
        part = numbers[:, first : first + _COLUMNS_AT_ONCE]
        columns = np.array((part.toarray() if block.is_sparse else part).T, order="C")
        columns.sort()
        for values in columns:
            yield values[: values.searchsorted(np.inf)]


def _fill(values: Floats, mean: float) -> float:
    """The mean, unless outliers have drawn it beyond the quartiles; then the median."""
    if not len(values):
        return mean
    low, median, high = values[np.arange(1, 4) * len(values) // 4]
    return mean if low <= mean <= high else median


def _place_cuts(values: Floats) -> Floats:
    """Midway between distinct values: all of them, or at quantiles that are closer in the tails."""
    starts = np.flatnonzero(values[1:] > values[:-1]) + 1
    lows, highs = values[starts - 1].astype(float), values[starts].astype(float)
    if len(starts) > _QUANTILE_CUTS + _WIDE_CUTS:
        # A value that many rows share takes no more of the cuts than one bin's rows would.
        sizes = np.diff(starts, prepend=0).clip(max=len(values) / _QUANTILE_CUTS).cumsum()
        shares = np.sin((np.arange(_QUANTILE_CUTS) + 0.5) * (np.pi / 2 / _QUANTILE_CUTS)) ** 2
        widths = highs / 2 - lows / 2
        # Of spaces that are equal but for rounding, none is taken, so the unit does not matter.
        is_cut = widths > 1.01 * np.partition(widths, -_WIDE_CUTS - 1)[-_WIDE_CUTS - 1]
        is_cut[sizes.searchsorted(shares * sizes[-1])] = True
        lows, highs = lows[is_cut], highs[is_cut]
    middles = lows / 2 + highs / 2
    return np.where(middles < highs, middles, lows)
