"""A fitted linear model, and its coefficients in the user's units."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rarefit._data.block import Block
from rarefit._data.features import Features
from rarefit._data.training import TrainingData
from rarefit._kernels.view import GAP_SIDE
from rarefit._logistic import layout
from rarefit._types import Floats, Record


@dataclass
class LinearModel:
    coefficients: Floats  # [score, slot], for centred features
    C: float
    n_iter: int
    spreads: Floats | None  # of each column's part in the scores; format 1 did not keep them

    @classmethod
    def on(cls, data: TrainingData, coefficients: Floats, C: float, n_iter: int) -> Self:
        return cls(coefficients, C, n_iter, _spreads(data, layout.take_apart(coefficients)[1]))

    def to_record(self) -> Record:
        intercepts, by_feature = layout.take_apart(self.coefficients)
        return {
            "intercepts": intercepts,
            "coefficients": by_feature,
            "C": self.C,
            "n_iter": self.n_iter,
            "spreads": self.spreads,
        }

    @classmethod
    def from_record(cls, record: Record) -> Self:
        coefficients = layout.lay_out(record["intercepts"], record["coefficients"])
        return cls(coefficients, record["C"], record["n_iter"], record["spreads"])

    def row_work(self, block: Block) -> float:
        return block.row_work * len(self.coefficients)

    def scores(self, block: Block, start: int, stop: int) -> Floats:
        return layout.some_scores(block, self.coefficients, start, stop)

    def uncentred(self, features: Features) -> tuple[Floats, Floats]:
        """The intercepts for features as they are, and [score, feature] the coefficients."""
        intercepts, by_feature = layout.take_apart(self.coefficients)
        centres = features.centres
        return intercepts - np.sum(by_feature[:, : len(centres)] * centres, axis=1), by_feature


def _spreads(data: TrainingData, by_feature: Floats) -> Floats:
    """The standard deviation of each column's terms, from the moments of the training rows.

    No row has two of a column's indicators or levels, and an indicator fixes its number's value.
    """
    features, scales = data.features, data.scales
    columns, first = features.columns(), features.n_numbers
    if len(by_feature) > 1:  # adding one term to every class's score changes nothing
        by_feature = by_feature - by_feature.mean(0)
    shares = np.concatenate([features.centres[first:], data.mean_squares[features.n_dense :]])
    numbers, marks = by_feature[:, :first], by_feature[:, first:]
    offsets = np.zeros_like(marks)  # the number's own term, on the rows that are marked
    for place, (number, side) in enumerate(features.indicators):
        if side != GAP_SIDE and features.fences is not None:
            distance = features.fences[side, number] - features.centres[number]
            offsets[:, place] = numbers[:, number] * distance
    standardised = numbers / np.where(scales[:first], scales[:first], np.inf)
    squares = np.hstack(
        [standardised**2 * data.mean_squares[:first], shares * marks * (marks + 2 * offsets)]
    )
    n_columns = features.schema.n_columns
    variances = np.bincount(columns, squares.sum(0), n_columns)
    # A date's cycles count as independent of its other terms.
    parts = np.concatenate(
        [
            columns[first : features.n_dense],
            n_columns
            + np.arange(len(features.levels)).repeat([len(each) for each in features.levels]),
        ]
    )
    sources = np.concatenate([np.arange(n_columns), features.level_columns]).astype(np.intp)
    for means in shares * marks:
        variances -= np.bincount(
            sources, np.bincount(parts.astype(np.intp), means, len(sources)) ** 2
        )
    return np.sqrt(variances.clip(0))
