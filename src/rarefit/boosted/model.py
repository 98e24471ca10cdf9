"""A fitted boosted model: bins, and the trees whose votes add up to each score."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import Self, TypeVar

import numpy as np
from scipy.special import log_expit

from rarefit._data.block import Block, NotFiniteError
from rarefit._data.features import Features
from rarefit._kernels.forest import Forest
from rarefit._pickling import PickledWithoutCaches
from rarefit._types import Floats, Record
from rarefit.boosted.binning import Binning
from rarefit.boosted.trees import Trees

T = TypeVar("T")

_SPLIT_WORK = 0.1  # for a row, in table cells read


@dataclass
class Ensemble:
    """The log-odds of one class against the rest: `intercept`, and `unit` for each vote."""

    trees: Trees
    intercept: float
    unit: float

    def to_record(self) -> Record:
        return {"intercept": self.intercept, "unit": self.unit, **self.trees.to_record()}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(Trees.from_record(record), record["intercept"], record["unit"])

    @property
    def mean(self) -> float:
        """Over the training rows."""
        trees, weights = self.trees, self.trees.totals.sum(1)
        votes = (weights * trees.votes).sum() * len(trees) / (weights.sum() or 1)
        return self.intercept + self.unit * float(votes)

    def with_trees(self, trees: Trees, log_odds: Floats) -> Self:
        """With trees whose leaves add `log_odds`; in several copies, if a vote cannot hold it."""
        n_copies = ceil(abs(log_odds).max(initial=0) / self.unit / np.iinfo(np.int16).max)
        copies = [trees.with_votes(log_odds / self.unit / n_copies) for _ in range(n_copies)]
        return replace(self, trees=Trees.concatenate([self.trees, *copies]))


@dataclass
class BoostedModel(PickledWithoutCaches):
    binning: Binning
    ensembles: list[Ensemble]  # one for the positive class of two, and otherwise one a class
    n_iter: int

    def to_record(self) -> Record:
        return {
            "binning": self.binning.to_record(),
            "ensembles": [ensemble.to_record() for ensemble in self.ensembles],
            "n_iter": self.n_iter,
        }

    @classmethod
    def from_record(cls, record: Record) -> Self:
        ensembles = [Ensemble.from_record(ensemble) for ensemble in record["ensembles"]]
        return cls(Binning.from_record(record["binning"]), ensembles, record["n_iter"])

    @cached_property
    def forests(self) -> list[Forest]:
        return [ensemble.trees.forest(len(self.binning)) for ensemble in self.ensembles]

    @property
    def n_trees(self) -> int:
        return sum(len(ensemble.trees) for ensemble in self.ensembles)

    def derived(self, make: Callable[[Self, Features], T], features: Features) -> T:
        """What `make` gives, made once: most models are never read, and that takes a while."""
        made = vars(self).setdefault("_derived", {})
        if make not in made:
            made[make] = make(self, features)
        return made[make]

    def row_work(self, block: Block) -> float:
        n_leaves = sum(len(ensemble.trees.votes) for ensemble in self.ensembles)
        return len(self.ensembles) * self.binning.row_work + _SPLIT_WORK * n_leaves

    def scores(self, block: Block, start: int, stop: int) -> Floats:
        log_odds = np.empty((stop - start, len(self.ensembles)))
        for column, ensemble, forest in zip(log_odds.T, self.ensembles, self.forests, strict=True):
            sums, row = forest.table_sums(self.binning.kernel, block.view, start, stop)
            if row >= 0:
                raise NotFiniteError(row)
            column[:] = ensemble.intercept + ensemble.unit * sums
        return scores_of(log_odds)


def scores_of(log_odds: Floats) -> Floats:
    """With several classes, logs of probabilities, which a softmax brings to a sum of 1."""
    return log_odds if log_odds.shape[1] == 1 else log_expit(log_odds)
