"""Which features the training rows call for, and how large each one is."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from rarefit._data.block import UNSEEN
from rarefit._data.examples import Examples
from rarefit._data.features import Features
from rarefit._data.moments import Moments
from rarefit._data.schema import Schema
from rarefit._kernels.view import GAP_SIDE
from rarefit._types import Floats

_FEWEST_BEYOND = 5  # rows beyond a fence, for an indicator; fewer could only be memorised


@dataclass
class Derivation:
    """What the passes over the training rows have found so far."""

    schema: Schema
    n_rows: int  # of nonzero weight
    moments: Moments
    level_rows: Floats  # of each level, in the order of the features
    cycles: list[tuple[int, str]]
    fences: Floats | None = None
    tails: list[tuple[int, int]] = field(default_factory=list)  # the fences with an indicator

    def with_counted_cycles(self, rows: Floats) -> Self:
        """From `count_levels`. A constant cycle goes, so midnight is as good as no time."""
        counts = [rows[places] for places in self.features.level_ranges[len(self.schema.levels) :]]
        kept = [place for place, column in enumerate(counts) if np.count_nonzero(column) > 1]
        level_rows = np.concatenate([self.level_rows, *(counts[place] for place in kept)])
        return replace(self, level_rows=level_rows, cycles=[self.cycles[place] for place in kept])

    def with_fenced_moments(self, moments: Moments) -> Self:
        if self.schema.is_sparse:
            return replace(self, moments=moments)
        shares = np.array([moments.low, moments.high]) / (moments.missing + moments.present)
        marked = np.argwhere((shares.T * self.n_rows).round() >= _FEWEST_BEYOND).tolist()
        return replace(self, moments=moments, tails=[(number, side) for number, side in marked])

    @cached_property
    def features(self) -> Features:
        moments = self.moments
        if self.schema.is_sparse:
            return Features(self.schema, [], np.zeros(0), self.fences, [])
        gaps = np.flatnonzero((moments.missing > 0) & (moments.present > 0))
        indicators = [(number, GAP_SIDE) for number in gaps.tolist()] + self.tails
        by_side, total = (
            (moments.low, moments.high, moments.missing),
            moments.missing + moments.present,
        )
        shares = [by_side[side][number] / total[number] for number, side in indicators]
        centres = np.concatenate([moments.mean, shares])
        return Features(self.schema, indicators, centres, self.fences, self.cycles)

    @property
    def scales(self) -> Floats:
        # A category that one row has can only memorise that row, as an id would.
        is_usable = (self.level_rows > 1) & (self.level_rows < self.n_rows)
        indicators = np.ones(len(self.features.indicators))
        return np.concatenate([self.moments.scales, indicators, is_usable])

    @property
    def mean_squares(self) -> Floats:
        moments, shares = self.moments, self.features.centres[self.features.n_numbers :]
        numbers = (moments.spread > 0) * moments.present / (moments.missing + moments.present)
        return np.concatenate([numbers, shares * (1 - shares), self.level_rows / self.n_rows])


def count_levels(examples: Examples) -> Floats:
    """By feature, the rows of nonzero weight that have it as a level."""
    levels = examples.block.levels()[:, examples.weights > 0]
    return np.bincount(levels[levels != UNSEEN], minlength=examples.block.n_features)
