"""Populations to draw training tables from. Each gives the rows of any labels."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd


def trend(n_columns, n_shifted=3, distance=2.0):
    """Normal columns. Each rare class is shifted in some of them."""

    def draw(y, rng):
        X = rng.standard_normal((len(y), n_columns), "float32")
        for label in range(1, y.max() + 1):
            X[y == label, label - 1 : label - 1 + n_shifted] += distance / n_shifted**0.5
        return X

    return draw


def curved(y, rng):
    """Positives lie to both sides, mostly to one, so no line is right."""
    X = rng.normal(size=(len(y), 5))
    X[:, 0] += y * np.where(rng.random(len(y)) < 0.7, 2.5, -2.5)
    X[:, 1] = np.exp(X[:, 1] + 0.5 * y)
    return X


def gaps(y, rng):
    """A tenth of the cells are gaps, and a tenth of the rows are nothing else."""
    X = trend(5)(y, rng)
    X[rng.random(X.shape) < 0.1] = X[rng.random(len(y)) < 0.1] = np.nan
    return X


def discrete(y, rng):
    """Rows repeat by nature, and scores tie."""
    return trend(2, 2)(y, rng).round().clip(-1, 2)


def categories(y, rng):
    """A weak number, and 60 categories of which some are commoner among positives."""
    codes = (60 * rng.random(len(y)) ** (1 + 2 * y)).astype(int)
    return pd.DataFrame({"number": rng.normal(y), "code": pd.Categorical(codes.astype(str))})


@dataclass
class Population:
    draw: Callable
    class_rows: tuple[int, ...]
    copies: int = 1
    group_size: int = 1
    weight_spread: float = 0  # the σ of lognormal weights
    has_signal: bool = True

    @property
    def shares(self):
        return np.divide(self.class_rows, sum(self.class_rows))

    def training_table(self, rng):
        """The arguments of `fit`."""
        y = rng.permutation(np.repeat(np.arange(len(self.class_rows)), self.class_rows))
        X, weights, groups = self.draw(y, rng), None, None
        if self.copies > 1:
            X, y = np.tile(X, (self.copies, 1)), np.tile(y, self.copies)
        if self.group_size > 1:  # most of a row's variance is its group's
            groups = np.arange(len(y)).repeat(self.group_size)
            X, y = 0.9 * X[groups] + 0.1 * self.draw(y[groups], rng), y[groups]
            X += (1 - 0.9**2 - 0.1**2) ** 0.5 * rng.standard_normal(X.shape)
        if self.weight_spread:
            weights = rng.lognormal(0, self.weight_spread, len(y))
            weights *= (self.shares / np.bincount(y, weights))[y]
        return X, y, weights, groups

    def new_rows(self, rng):
        """Enough of each class to measure its rates, and weights that restore the class shares."""
        sizes = np.clip(np.multiply(self.class_rows, 10), 2000, 20_000)
        sizes[0] = max(sizes[0], min(self.class_rows[0], 300_000))
        y = np.repeat(np.arange(len(sizes)), sizes)
        return self.draw(y, rng), y, (self.shares / sizes)[y]


POPULATIONS = {
    "tiny, 1:3": Population(trend(4), (45, 15)),
    "few positives": Population(trend(8), (570, 30)),
    "middling": Population(trend(6), (2700, 300)),
    "long": Population(trend(6), (194_000, 6000)),
    "1:10,000": Population(trend(4, distance=4), (300_000, 30)),
    "wide": Population(trend(1000, 20, 4.5), (180, 20)),
    "curved": Population(curved, (9000, 1000)),
    "ties": Population(discrete, (2700, 300)),
    "categories": Population(categories, (1800, 200)),
    "gaps": Population(gaps, (1800, 200)),
    "copies": Population(trend(10), (340, 60), copies=4),
    "groups": Population(trend(6), (210, 40), group_size=8),
    "uneven weights": Population(trend(5), (3600, 400), weight_spread=1.5),
    "wild weights": Population(trend(5), (90_000, 10_000), weight_spread=3),
    "three classes": Population(trend(5, 2), (900, 90, 40)),
    "tiny class": Population(trend(5, 2), (900, 100, 3)),
    "noise": Population(trend(10, distance=0), (900, 100), has_signal=False),
    "wide noise": Population(trend(500, distance=0), (160, 40), has_signal=False),
    "copied noise": Population(trend(10, distance=0), (160, 40), copies=4, has_signal=False),
}
