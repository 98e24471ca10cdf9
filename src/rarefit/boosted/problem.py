"""What the trees of one score learn from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rarefit._data.examples import Examples
from rarefit._data.features import Features
from rarefit._kernels.bins import PANEL_ROWS
from rarefit._types import Array, Indices
from rarefit.boosted.binning import Binning
from rarefit.boosted.recipe import Recipe

_HEAVIEST = 1e12  # rare rows, so that sums of squares fit in float32


@dataclass
class BinnedSample:
    examples: Examples
    features: Features
    binning: Binning
    bins: Array  # [panel, feature, row]
    n_table_rows: int
    max_order: int | None
    column_directions: Array  # 1 or -1 for a monotone column, and otherwise 0

    @cached_property
    def columns(self) -> Array:
        return self.binning.columns(self.features)

    @cached_property
    def directions(self) -> Array:
        return self.column_directions[self.columns]

    @cached_property
    def is_nominal(self) -> Array:
        return (np.arange(len(self.binning)) >= len(self.binning.cuts)).view(np.uint8)

    @cached_property
    def n_bins(self) -> Array:
        """Or 0 for the weekday and hour of a monotone date, which would break its order."""
        return self.binning.n_bins(self.features) * (self.is_nominal * self.directions == 0)

    def take(self, rows: Indices, features: Indices) -> Array:
        """[feature, row]."""
        panels, places = np.divmod(rows, PANEL_ROWS)
        cells, flat = panels * self.bins[0].size + places, self.bins.ravel()
        return np.array([flat[f * PANEL_ROWS :].take(cells) for f in features], np.uint8)


class Problem:
    """One class of a binned sample, against the rest.

    Attributes
    ----------
    examples : in which that class is 1, and weights are in units of one rare row.
    unit : that row's weight in the sample.
    n_rare : by Kish's formula.
    signed_weights : as the kernels take them: negative in class 0, and 0 past the last row.
    """

    def __init__(self, binned: BinnedSample, label: int) -> None:
        self.binned, sample = binned, binned.examples
        labels = (sample.labels == label).view(np.uint8)
        rare = sample.weights[labels == (2 * np.count_nonzero(labels) <= len(labels))]
        shares = rare / rare.sum()
        self.n_rare = float(1 / (shares**2).sum())
        self.unit = rare.sum() / self.n_rare
        self.examples = Examples(sample.block, labels, 2, sample.weights / self.unit)
        self.recipe = Recipe.of(self.n_rare, binned.n_table_rows, binned.max_order)
        self.signed_weights = self.signed(self.examples.weights)

    def signed(self, weights: Array) -> Array:
        result = np.zeros(len(self.binned.bins) * PANEL_ROWS, np.float32)
        result[: len(weights)] = weights.clip(0, _HEAVIEST)
        result[: len(weights)] *= 2 * self.examples.labels.view(np.int8) - 1
        return result
