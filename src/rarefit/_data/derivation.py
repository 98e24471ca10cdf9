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

_NO_SPREAD = 1e-4  # of a number's variance: with less inside its fences, that is one value
_NEAR = 2.5  # standard deviations, within which a fence marks a tail rather than codes
_FAR = 5.0  # beyond which it saturates the sigmoid, so that a metric alone hardly pulls codes back
_FEWEST_BEYOND = 5  # rows beyond a fence, for an indicator; fewer could only be memorised


@dataclass
class Derivation:
    """What the passes over the training rows have found so far. Each `with_` method adds one."""

    schema: Schema
    n_rows: int  # of nonzero weight
    moments: Moments
    level_rows: Floats  # of each level, in the order of the features
    cycles: list[tuple[int, str]]
    fences: Floats | None = None
    tails: list[tuple[int, int]] = field(default_factory=list)  # the fences with an indicator

    def with_counted_cycles(self, rows: Floats) -> Self:
        """From `rows_by_feature`. A constant cycle is dropped, as the hour of plain dates is."""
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
        by_side = moments.low, moments.high, moments.missing
        total = moments.missing + moments.present
        shares = [by_side[side][number] / total[number] for number, side in indicators]
        centres = np.concatenate([moments.mean, shares])
        return Features(self.schema, indicators, centres, self.fences, self.cycles)

    def sizes(self) -> tuple[Floats, Floats]:
        """`TrainingData.scales` and `TrainingData.mean_squares`."""
        moments, features = self.moments, self.features
        shares, present = features.centres[features.n_numbers :], moments.present
        numbers, indicators = self._dense_scales()
        # A category that one row has can only memorise that row, as an id would.
        is_usable = (self.level_rows > 1) & (self.level_rows < self.n_rows)
        squares = [
            (moments.spread * numbers) ** 2 * present / (moments.missing + present),
            shares * (1 - shares) * indicators**2,
            self.level_rows / self.n_rows,
        ]
        return np.concatenate([numbers, indicators, is_usable]), np.concatenate(squares)

    def _dense_scales(self) -> tuple[Floats, Floats]:
        """A number's unit is its spread within the fences, however many codes lie beyond.

        Their indicator grows with their distance, so that the penalty lets it cancel them.
        """
        moments, indicators = self.moments, np.ones(len(self.features.indicators))
        scales = moments.scales
        if self.fences is None or not self.tails:
            return scales, indicators
        beyond = np.array([moments.low, moments.high]) / moments.present.clip(1e-300)
        places = np.where(beyond > 0, self.fences - moments.mean, 0) * scales
        inside = (1 - beyond.sum(0)).clip(1e-9)
        mean = -(beyond * places).sum(0) / inside
        variance = (1 - (beyond * places**2).sum(0)) / inside - mean**2
        spread = np.sqrt(np.where(variance > _NO_SPREAD, variance, 1))
        numbers, sides = np.transpose(self.tails)
        distances = abs(places[sides, numbers] - mean[numbers]) / spread[numbers]
        past_near, past_far = (distances / _NEAR).clip(1), (distances / _FAR).clip(1)
        indicators[-len(self.tails) :] = past_near * past_far**2
        return scales / spread, indicators


def rows_by_feature(examples: Examples) -> Floats:
    """The rows of nonzero weight that have each feature as a level."""
    levels = examples.block.levels()[:, examples.weights > 0]
    return np.bincount(levels[levels != UNSEEN], minlength=examples.block.n_features)
