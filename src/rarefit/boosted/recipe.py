"""How trees are grown, which follows from the size of the table."""

from dataclasses import dataclass
from typing import Self

import numpy as np

# Each pair is for few rare rows and for many; a setting moves between them with their logarithm.
# The best cut of a few rows is mostly noise, while many random ones average to a smooth slope.
_RANDOM_CUTS = (150, 1500), (1, 0.4)
_LEAVES = (400, 800), (24, 48)  # the most take three vector lookups
_FIRST_STEP = (3000, 20_000), (0.1, 0.19)  # a tree of more rows has less noise to shrink
# Of the linear start's slopes, which the trees must undo if there is no trend.
_TRUST = (1000, 10_000), (0.4, 0.8)
# The first step is added again over each so many rounds. A faint signal is used up in a few dozen,
# which should be fine ones, while a sharp one takes hundreds.
_RISING_ROUNDS, _LARGEST_STEP = 90, 0.35
# Of the whole table's rows, within bounds. Each tree is less noisy for more, but slower.
_SHARE_DRAWN, _DRAWN_RANGE = 0.04, (24_000, 128_000)
_MOST_ORDER = _LEAVES[1][1]  # which no path of a tree can reach
_LEAVES_BY_ORDER = {1: 4, 2: 24}  # more would only cut the same few columns finer


@dataclass(frozen=True)
class Recipe:
    """Sums of weights and Hessians are in rare rows.

    The dispersion is the sum of squared residuals over that of the Hessians. It is the gain that a
    cut has by chance, and falls as the classes separate.
    """

    max_order: int
    random_cuts: float  # the share of numeric searches that try one random cut, and not all
    most_leaves: int
    first_step: float
    trust: float
    most_drawn: int
    least_feature_share: float = 0.5  # each tree draws its own share, from this to all
    l2: float = 4  # in dispersions
    inheritance: float = 0.7  # the share of its parent's value that a leaf is shrunk towards
    least_hessian: float = 0.01  # of a leaf: one row with a probability of 1%
    category_smoothing: float = 15  # a Hessian, which keeps rare categories mid-order
    category_charge: float = 2 / np.pi  # in dispersions: what each category gains by chance
    free_categories: int = 6  # gain by chance what the best cut of a number does
    draw_rate: float = 4  # so a row is surely drawn if the odds against its class pass 1 in 4
    fewest_drawn: int = 2000  # with fewer, the search for splits takes most of the time

    @classmethod
    def of(cls, n_rare: float, n_rows: float, max_order: int | None) -> Self:
        max_order = min(max_order or _MOST_ORDER, _MOST_ORDER)
        random_cuts, leaves, step, trust = (
            float(np.interp(np.log(n_rare), np.log(rows), values))
            for rows, values in (_RANDOM_CUTS, _LEAVES, _FIRST_STEP, _TRUST)
        )
        n_leaves = _LEAVES_BY_ORDER.get(max_order, round(leaves))
        most_drawn = int(np.clip(_SHARE_DRAWN * n_rows, *_DRAWN_RANGE))
        return cls(max_order, random_cuts, n_leaves, step, trust, most_drawn)

    def step(self, n_rounds: int) -> float:
        """The share of Newton's step that a tree takes, after so many rounds."""
        return min(self.first_step * (1 + n_rounds / _RISING_ROUNDS), _LARGEST_STEP)
