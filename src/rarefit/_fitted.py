"""All that `fit` learns, and the answers that follow from it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np
from scipy.special import softmax

from rarefit._data.block import Block
from rarefit._data.features import Features
from rarefit._data.schema import Schema
from rarefit._data.target import Target
from rarefit._decision.decision import Decision
from rarefit._decision.thresholds import winners
from rarefit._types import Array, Floats, Record

_LARGEST_EXPONENT = 700  # whose exp is finite


class Model(Protocol):
    """A raw model: it ranks rows, and knows nothing of probabilities or thresholds."""

    def row_work(self, block: Block) -> float:
        """What a row costs to score, in table cells read."""

    def scores(self, block: Block, start: int, stop: int) -> Floats:
        """One column for the positive class of two, and otherwise a column a class."""

    def to_record(self) -> Record: ...


M = TypeVar("M", bound=Model)


@dataclass(frozen=True)
class Fitted(Generic[M]):
    """Each method answers for rows `start` to `stop` of a block."""

    features: Features
    target: Target
    model: M
    decision: Decision

    def to_record(self) -> Record:
        return {
            "schema": self.schema.to_record(),
            "features": self.features.to_record(),
            "target": self.target.to_record(),
            "model": self.model.to_record(),
            "decision": self.decision.to_record(),
        }

    @staticmethod
    def from_record(record: Record, read_model: Callable[[Record], M]) -> "Fitted[M]":
        return Fitted(
            Features.from_record(record["features"], Schema.from_record(record["schema"])),
            Target.from_record(record["target"]),
            read_model(record["model"]),
            Decision.from_record(record["decision"]),
        )

    @property
    def schema(self) -> Schema:
        return self.features.schema

    def log_odds(self, block: Block, start: int, stop: int) -> Floats:
        return self.decision.calibration(self.model.scores(block, start, stop))

    def labels(self, block: Block, start: int, stop: int) -> Array:
        return self.target.by_number.take(winners(self._margins(block, start, stop)))

    def probabilities(self, block: Block, start: int, stop: int) -> Floats:
        log_odds = self.log_odds(block, start, stop)
        if log_odds.shape[1] > 1:
            return softmax(log_odds, axis=1)
        result = np.empty((len(log_odds), 2))
        negative, positive = result.T[::-1] if self.target.is_flipped else result.T
        odds = np.exp(log_odds[:, 0].clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT))
        np.divide(1, 1 + odds, out=negative)
        np.divide(1, 1 + 1 / odds, out=positive)
        return result

    def margins(self, block: Block, start: int, stop: int) -> Floats:
        """Towards the user's second class, of two."""
        margins = self._margins(block, start, stop)
        if margins.shape[1] > 1:
            return margins
        return -margins[:, 0] if self.target.is_flipped else margins[:, 0]

    def _margins(self, block: Block, start: int, stop: int) -> Floats:
        return self.decision.margins(self.model.scores(block, start, stop), block, start, stop)
