"""What the training table looked like, and how later tables are matched to it."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from rarefit._kernels.rows import FIRST_SLOT, NEUTRAL_SLOT
from rarefit._table import columns
from rarefit._table.block import Block
from rarefit._table.columns import Coded, Level
from rarefit._table.table import Table
from rarefit._types import Array, Floats, Indices, Mask


@dataclass
class Schema:
    """The columns of the training table."""

    n_columns: int
    names: list[Any] | None
    backend: str | None
    is_sparse: bool
    nominal: list[int]  # the category columns
    levels: list[list[Level]]  # of each of them, sorted, with None last if it had gaps
    declared: list[int]  # those named in categorical_features, which may arrive as numbers
    gaps: list[int]  # which of the numeric columns, counting only them, have an indicator
    centres: Floats  # the means of the numeric columns, then of the indicators

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def is_categorical(self) -> Mask:
        mask = np.zeros(self.n_columns, bool)
        mask[self.nominal] = True
        return mask

    @cached_property
    def numeric(self) -> list[int]:
        return np.flatnonzero(~self.is_categorical).tolist()

    @cached_property
    def offsets(self) -> list[int]:
        """Where each category column's slots start, and last the width."""
        first = FIRST_SLOT + self.n_columns - len(self.nominal) + len(self.gaps)
        return list(accumulate(map(len, self.levels), initial=first))

    @property
    def width(self) -> int:
        return self.offsets[-1]

    @cached_property
    def _slot_of_level(self) -> list[dict[Level, int]]:
        return [
            dict(zip(levels, range(offset, self.width), strict=False))
            for levels, offset in zip(self.levels, self.offsets, strict=False)
        ]

    def name(self, index: int) -> Any:
        return index if self.names is None else self.names[index]

    def labels(self) -> list[str]:
        """The columns' names as text, for tables that we return."""
        if self.names is None:
            return [f"x{index}" for index in range(self.n_columns)]
        return [str(name) for name in self.names]

    @property
    def fills(self) -> Floats:
        """What stands in for a gap in each numeric column."""
        return np.zeros(self.n_columns) if self.is_sparse else self.centres[: len(self.numeric)]

    def source_columns(self, widths: Array) -> Indices:
        """The column behind each number, each gap indicator, and `widths` places a category one."""
        numeric = np.flatnonzero(~self.is_categorical)
        nominal = np.flatnonzero(self.is_categorical).repeat(widths)
        return np.concatenate([numeric, numeric[self.gaps], nominal])

    def describe(self, estimator: Any) -> None:
        """Set the attributes by which a fitted estimator tells of its columns."""
        estimator.n_features_in_, estimator.is_categorical_ = self.n_columns, self.is_categorical
        vars(estimator).pop("feature_names_in_", None)
        if self.names is not None and all(isinstance(name, str) for name in self.names):
            estimator.feature_names_in_ = np.array(self.names, object)

    def empty_block(self) -> Block:
        return self.encode(Table(0, self.n_columns, np.zeros((0, self.n_columns))), 1)

    def check(self, table: Table, owner: str) -> None:
        """Refuse a table whose columns are not the training table's."""
        if self.names is not None and table.names is not None and table.names != self.names:
            raise ValueError(_name_mismatch(self.names, table.names))
        if table.n_columns != self.n_columns:
            raise ValueError(
                f"X has {table.n_columns} features, but {owner} is expecting "
                f"{self.n_columns} features as input."
            )
        if table.names is None and self.names is not None and isinstance(self.names[0], str):
            warnings.warn(
                f"X does not have valid feature names, but {owner} was fitted with feature names",
                UserWarning,
                stacklevel=5,
            )

    def encode(self, table: Table, n_threads: int | None) -> Block:
        """The table's rows with this schema's slots. Unseen categories get the neutral one."""
        if table.matrix is not None and not self.nominal:
            numbers = table.matrix
        else:
            numbers = [self._numbers(table, index) for index in self.numeric]
        categories = [self._codes(table, place) for place in range(len(self.nominal))]
        centres = self.centres
        if self.is_sparse and not table.is_sparse:
            centres = np.zeros(self.n_columns)
        return Block(table.n_rows, numbers, self.gaps, categories, centres, self.width, n_threads)

    def _numbers(self, table: Table, index: int) -> Array:
        column = table.column(index)
        if not isinstance(column, Coded):
            return column
        if columns.holds_text(column.levels):
            if not ((column.codes >= 0) & (column.codes < len(column.levels))).any():
                return np.full(table.n_rows, np.nan)
            raise ValueError(f"Column {self.name(index)!r} held numbers in fit, but holds text.")
        return columns.as_numbers(column)

    def _codes(self, table: Table, place: int) -> tuple[Array, Array | None]:
        index = self.nominal[place]
        name, column = self.name(index), table.column(index)
        was_text = columns.holds_text(self.levels[place])
        coded = columns.as_coded(column, name)
        is_text = columns.holds_text(coded.levels)
        if None not in (was_text, is_text):
            if was_text != is_text:
                before, now = ("text", "numbers") if was_text else ("numbers", "text")
                raise ValueError(
                    f"Column {name!r} held {before} as categories in fit, but holds {now}. "
                    "Pass the categories themselves, not their codes."
                )
            if coded is not column and index not in self.declared:
                raise ValueError(
                    f"Column {name!r} had a category dtype in fit, but holds bare numbers, which "
                    "may be its codes. Give it a category dtype, or name it in "
                    "categorical_features when you fit."
                )
        slot_of = self._slot_of_level[place].get
        slots = [slot_of(level, NEUTRAL_SLOT) for level in (*coded.levels, None)]
        return coded.codes, np.array(slots, np.int32)


def _name_mismatch(expected: list[Any], found: list[Any]) -> str:
    def listed(heading: str, names: list[Any]) -> str:
        lines = [f"- {name}\n" for name in names[:10]] + ["- ...\n"] * (len(names) > 10)
        return f"{heading}\n{''.join(lines)}" if names else ""

    before, now = set(expected), set(found)
    details = listed("Feature names unseen at fit time:", [n for n in found if n not in before])
    details += listed(
        "Feature names seen at fit time, yet now missing:", [n for n in expected if n not in now]
    )
    details = details or listed(
        "Feature names must be in the same order as they were in fit.\nOut of place:",
        [name for name, other in zip(found, expected, strict=True) if name != other],
    )
    return f"The feature names should match those that were passed during fit.\n{details}"
