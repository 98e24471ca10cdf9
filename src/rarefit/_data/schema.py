"""The columns of the training table, and how a later table is matched to them."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from rarefit._data import columns
from rarefit._data.columns import Coded, Level
from rarefit._data.table import Table
from rarefit._types import Array, Mask, Record


@dataclass
class Schema:
    n_columns: int
    names: list[Any] | None
    backend: str | None  # the data frame library
    is_sparse: bool
    levels: dict[int, list[Level]]  # of each category column: sorted, then None if it had gaps
    declared: list[int]  # the columns named in categorical_features, which may arrive as numbers

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def to_record(self) -> Record:
        return {
            "n_columns": self.n_columns,
            "names": self.names,
            "library": self.backend,
            "is_sparse": self.is_sparse,
            "category_columns": self.nominal,
            "levels": list(self.levels.values()),
            "declared_columns": self.declared,
        }

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(
            record["n_columns"],
            record["names"],
            record["library"],
            record["is_sparse"],
            dict(zip(record["category_columns"], record["levels"], strict=True)),
            record["declared_columns"],
        )

    @cached_property
    def is_categorical(self) -> Mask:
        mask = np.zeros(self.n_columns, bool)
        mask[self.nominal] = True
        return mask

    @cached_property
    def nominal(self) -> list[int]:
        return list(self.levels)

    @cached_property
    def numeric(self) -> list[int]:
        return np.flatnonzero(~self.is_categorical).tolist()

    def name(self, index: int) -> Any:
        return index if self.names is None else self.names[index]

    def headings(self) -> list[str]:
        """The columns' names as text, for tables that we return."""
        if self.names is None:
            return [f"x{index}" for index in range(self.n_columns)]
        return [str(name) for name in self.names]

    def describe(self, estimator: Any) -> None:
        """Set the attributes by which a fitted estimator tells of its columns."""
        estimator.n_features_in_, estimator.is_categorical_ = self.n_columns, self.is_categorical
        vars(estimator).pop("feature_names_in_", None)
        if self.names is not None and all(isinstance(name, str) for name in self.names):
            estimator.feature_names_in_ = np.array(self.names, object)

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

    def numbers(self, table: Table, index: int) -> Array:
        """A column that held numbers in training."""
        column = table.column(index)
        if not isinstance(column, Coded):
            return column
        if columns.holds_text(column.levels):
            if not ((column.codes >= 0) & (column.codes < len(column.levels))).any():
                return np.full(table.n_rows, np.nan)
            raise ValueError(f"Column {self.name(index)!r} held numbers in fit, but holds text.")
        return columns.as_numbers(column)

    def categories(self, table: Table, index: int) -> Coded:
        """A column that held categories in training."""
        name, column = self.name(index), table.column(index)
        was_text = columns.holds_text(self.levels[index])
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
        return coded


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
