"""Rows with a model's scores, from which calibration and thresholds are learnt."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rarefit._fitting.sums import gain
from rarefit._kernels.rows import FIRST_SLOT, INTERCEPT_SLOT
from rarefit._table.block import Block
from rarefit._table.examples import Examples
from rarefit._types import Floats, Indices, Labels
from rarefit.metrics import Metric


@dataclass
class Scored:
    """`scores` has one column for two classes, and otherwise a column a class."""

    scores: Floats
    labels: Labels
    weights: Floats
    squares: Floats  # what each row adds to the variance of a weighted count

    @classmethod
    def in_sample(cls, sample: Examples, scores: Floats) -> "Scored":
        return cls(scores, sample.labels, sample.masses, sample.masses**2)

    @classmethod
    def held_out(cls, sample: Examples, rows: Indices, scores: Floats) -> "Scored":
        """The scores of some of a sample's rows; one that is held out many times counts once."""
        whole = sample.masses[rows]
        weights = whole / np.bincount(rows)[rows]
        return cls(scores, sample.labels[rows], weights, weights * whole)

    @property
    def n_classes(self) -> int:
        return max(self.scores.shape[1], 2)

    @cached_property
    def class_totals(self) -> Floats:
        return np.bincount(self.labels, self.weights, self.n_classes)

    @property
    def effective_rows(self) -> Floats:
        """Of each class, by Kish's formula; at least 1."""
        return (self.class_totals**2 / self._class_squares.clip(1e-300)).clip(1)

    @cached_property
    def _class_squares(self) -> Floats:
        return np.bincount(self.labels, self.squares, self.n_classes)

    def rescored(self, scores: Floats) -> "Scored":
        return replace(self, scores=scores)

    def clustered(self, units: Indices) -> "Scored":
        """Allow for the rows of one unit scoring alike, by each class's design effect."""
        own = self.scores[np.arange(len(units)), self.labels % self.scores.shape[1]]
        means = np.bincount(self.labels, self.weights * own, self.n_classes)
        deviations = own - (means / self.class_totals.clip(1e-300))[self.labels]
        cells, places = np.unique(units * self.n_classes + self.labels, return_inverse=True)
        unit_sums = np.bincount(places, self.weights * deviations)
        together = np.bincount(cells % self.n_classes, unit_sums**2, self.n_classes)
        apart = np.bincount(self.labels, self.squares * deviations**2, self.n_classes)
        effects = (together / apart.clip(1e-300)).clip(1)
        return replace(self, squares=self.squares * effects[self.labels])

    def linear_gain(
        self, centres: Floats, metric: Metric | None, class_weights: Floats
    ) -> Callable[[float, Floats], tuple[float, float, Floats]]:
        """`gain` of ``slope * (scores - centres) + offsets``, with its two derivatives."""
        n_rows, n_scores = self.scores.shape
        block = Block(n_rows, self.scores, [], [], centres, FIRST_SLOT + n_scores, n_threads=1)
        examples = Examples(block, self.labels, self.n_classes, self.weights)
        weights = np.zeros((n_scores, block.width))
        slopes = weights.ravel()[FIRST_SLOT :: block.width + 1]

        def evaluate(slope: float, offsets: Floats) -> tuple[float, float, Floats]:
            weights[:, INTERCEPT_SLOT], slopes[:] = offsets, slope
            value, gradient = gain(examples, weights, metric, class_weights)
            gradient = gradient.reshape(n_scores, -1)
            return value, gradient.trace(FIRST_SLOT), gradient[:, INTERCEPT_SLOT]

        return evaluate
