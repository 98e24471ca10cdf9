"""The features that derive from a table's columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, count
from typing import Any, Self

import numpy as np
from scipy import sparse

from rarefit._data.block import UNSEEN, Block
from rarefit._data.columns import Level
from rarefit._data.cycles import CYCLES, cycle_codes
from rarefit._data.schema import Schema
from rarefit._data.table import Table, without_repeats
from rarefit._pickling import PickledWithoutCaches
from rarefit._types import Array, Floats, Indices, Record

SIDES = "below", "above", "missing"  # as the kernels number them


@dataclass
class Features(PickledWithoutCaches):
    """In order: the numbers, the indicators, the category columns' levels, the cycles' levels."""

    schema: Schema
    indicators: list[tuple[int, int]]  # a number, and the index in SIDES of the rows that it marks
    centres: Floats  # the means of the numbers, then of the indicators; none if X was sparse
    fences: Floats | None  # [side, number]
    cycles: list[tuple[int, str]]  # a column of dates or times, and a name in CYCLES

    def __len__(self) -> int:
        return self._starts[-1]

    def to_record(self) -> Record:
        return {
            "indicators": [[number, SIDES[side]] for number, side in self.indicators],
            "centres": self.centres,
            "fences": self.fences,
            "cycles": [list(cycle) for cycle in self.cycles],
        }

    @classmethod
    def from_record(cls, record: Record, schema: Schema) -> Self:
        indicators = [(number, SIDES.index(side)) for number, side in record["indicators"]]
        cycles = [(index, name) for index, name in record["cycles"]]
        return cls(schema, indicators, record["centres"], record["fences"], cycles)

    @property
    def n_numbers(self) -> int:
        return self.schema.n_columns - len(self.schema.levels)

    @property
    def n_dense(self) -> int:
        """The numbers and the indicators."""
        return self.n_numbers + len(self.indicators)

    @cached_property
    def levels(self) -> list[Sequence[Level]]:
        """Of each category column, then of each cycle."""
        return [*self.schema.levels.values(), *(CYCLES[name] for _, name in self.cycles)]

    @property
    def level_columns(self) -> list[int]:
        """The column behind each of `levels`."""
        return self.schema.nominal + [index for index, _ in self.cycles]

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate(map(len, self.levels), initial=self.n_dense))

    @cached_property
    def level_ranges(self) -> list[range]:
        """The features of each of `levels`."""
        return list(map(range, self._starts, self._starts[1:]))

    @property
    def fills(self) -> Floats:
        """What stands in for a gap in each number."""
        return np.zeros(self.n_numbers) if self.schema.is_sparse else self.centres[: self.n_numbers]

    def columns(self, per_category_column: int | None = None) -> Indices:
        """The column behind each feature.

        A model that lays out a fixed number of places for each category column gives that number.
        """
        numeric = np.flatnonzero(~self.schema.is_categorical)
        widths = per_category_column or np.diff(self._starts)
        nominal = np.array(self.level_columns, np.intp).repeat(widths)
        return np.concatenate(
            [numeric, numeric[[number for number, _ in self.indicators]], nominal]
        )

    def encode(self, table: Table, n_threads: int | None) -> Block:
        """The features of a table whose columns match the schema."""
        schema = self.schema
        if table.matrix is None or schema.levels or schema.times:
            numbers = [schema.numbers(table, index) for index in schema.numeric]
        elif table.is_sparse and self.fences is not None:
            numbers = without_repeats(table.matrix)  # a fence applies to a whole cell
        else:
            numbers = table.matrix
        categories = [self._codes(table, index) for index in schema.levels]
        ranges = self.level_ranges[len(categories) :]
        for (index, name), places in zip(self.cycles, ranges, strict=True):
            codes = cycle_codes(numbers[schema.numeric.index(index)], schema.times[index][1], name)
            categories.append((codes, np.array([*places, UNSEEN], np.int32)))
        return self.block(table.n_rows, numbers, categories, n_threads)

    def block(
        self, n_rows: int, numbers: Any, categories: list[Any], n_threads: int | None
    ) -> Block:
        centres = self.centres
        if self.schema.is_sparse and not sparse.issparse(numbers):
            centres = np.zeros(self.n_numbers)
        columns = numbers, self.indicators, categories
        return Block(n_rows, *columns, centres, len(self), n_threads, self.fences)

    def empty_block(self) -> Block:
        n_columns = self.schema.n_columns
        return self.encode(Table(0, n_columns, np.zeros((0, n_columns))), 1)

    @cached_property
    def _feature_of_level(self) -> dict[int, dict[Level, int]]:
        starts = zip(self.schema.levels.items(), self._starts, strict=False)
        return {i: dict(zip(levels, count(start), strict=False)) for (i, levels), start in starts}

    def _codes(self, table: Table, index: int) -> tuple[Array, Array | None]:
        coded, feature_of = self.schema.categories(table, index), self._feature_of_level[index].get
        features = [feature_of(level, UNSEEN) for level in (*coded.levels, None)]
        return coded.codes, np.array(features, np.int32)
