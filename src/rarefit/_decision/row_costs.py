"""Decides each row by its own expected cost."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rarefit._data import amounts
from rarefit._data.block import Block
from rarefit._data.examples import Examples
from rarefit._data.schema import Schema
from rarefit._types import Floats, Indices, Record
from rarefit.metrics import Cost, Metric

_CERTAIN = 700.0  # the margin of a row for which one answer is cheaper, whatever its class


@dataclass
class RowCosts:
    names: list[str]
    numbers: list[int]  # the same columns, counting numeric ones only
    regrets: Floats  # as `Cost.regrets`

    @classmethod
    def of(cls, metric: Metric, schema: Schema) -> Self | None:
        """None unless the metric is a cost that names columns."""
        if not (isinstance(metric, Cost) and metric.columns):
            return None
        numbers = []
        for name in metric.columns:
            if schema.names is None or name not in schema.names:
                raise amounts.missing_error(name)
            if (index := schema.names.index(name)) in schema.levels or index in schema.times:
                raise amounts.kind_error(name)
            numbers.append(schema.numeric.index(index))
        return cls(metric.columns, numbers, metric.regrets())

    def to_record(self) -> Record:
        return {"names": self.names, "numbers": self.numbers, "regrets": self.regrets}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(record["names"], record["numbers"], record["regrets"])

    def of_rows(self, block: Block, rows: slice | Indices) -> Floats:
        """[row, error]: what a false alarm, and a miss, cost beyond the right answer."""
        columns = zip(self.names, self.numbers, self.regrets.T[1:], strict=True)
        terms = (np.outer(amounts.checked(n, block.number(j)[rows]), by) for n, j, by in columns)
        return sum(terms, start=self.regrets[:, 0])

    def check(self, examples: Examples) -> None:
        """Find a gap in any training row that has weight, and not only in the sample."""
        self.of_rows(examples.block, np.flatnonzero(examples.weights))


def margins(log_odds: Floats, regrets: Floats) -> Floats:
    """Positive where an alert is cheaper: p × a miss's regret > (1 − p) × a false alarm's."""
    false_alarm, miss = regrets.T
    with np.errstate(divide="ignore", invalid="ignore"):
        traded = np.sign(miss) * (log_odds + np.log(abs(miss)) - np.log(abs(false_alarm)))
    is_traded = np.sign(false_alarm) * np.sign(miss) > 0
    return np.where(is_traded, traded, np.where(miss > false_alarm, _CERTAIN, -_CERTAIN))
