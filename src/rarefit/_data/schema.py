"""The columns of the training table, and how a later table is matched to them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from rarefit._data import columns, times
from rarefit._data.columns import Coded, Level
from rarefit._data.matching import Matcher
from rarefit._data.results import free_name
from rarefit._data.spelling import spelling_key
from rarefit._data.table import Table
from rarefit._data.times import Timed, TimeType
from rarefit._pickling import PickledWithoutCaches
from rarefit._types import Array, Floats, Mask, Record
from rarefit._warnings import warn


@dataclass
class Schema(PickledWithoutCaches):
    n_columns: int
    names: list[Any] | None
    backend: str | None  # the data frame library
    is_sparse: bool
    levels: dict[int, list[Level]]  # of each category column: sorted, then None if it had gaps
    # The category columns whose bare numbers are surely values: those named in
    # categorical_features, and those whose codes equalled their values.
    declared: list[int]
    repeating: list[int]  # the category columns in which most rows shared their category
    times: dict[int, TimeType]  # the numeric columns that held dates, times or durations

    def to_record(self) -> Record:
        return {
            "n_columns": self.n_columns,
            "names": self.names,
            "library": self.backend,
            "is_sparse": self.is_sparse,
            "category_columns": self.nominal,
            "levels": list(self.levels.values()),
            "declared_columns": self.declared,
            "repeating_columns": self.repeating,
            "time_columns": list(self.times),
            "time_kinds": [kind for kind, _ in self.times.values()],
            "time_zones": [zone for _, zone in self.times.values()],
        }

    @classmethod
    def from_record(cls, record: Record) -> Self:
        time_types = zip(record["time_kinds"], record["time_zones"], strict=True)
        return cls(
            record["n_columns"],
            record["names"],
            record["library"],
            record["is_sparse"],
            dict(zip(record["category_columns"], record["levels"], strict=True)),
            record["declared_columns"],
            record["repeating_columns"],
            dict(zip(record["time_columns"], time_types, strict=True)),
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
        texts = [str(name) for name in self.names]
        if len(set(texts)) < len(texts):  # such as 1 and "1"
            for index, text in enumerate(texts):
                texts[index] = free_name(text, texts[:index])
        return texts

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
            warn(f"X does not have valid feature names, but {owner} was fitted with feature names")
        if table.is_sparse and self.times:
            raise self._change_error(min(self.times), "numbers")

    def numbers(self, table: Table, index: int) -> Array:
        """A column that held numbers in training, or the seconds of one that held times."""
        column = table.column(index)
        if isinstance(column, np.ndarray) and index not in self.times:
            return column
        if isinstance(column, Coded) and columns.holds_text(column.levels):
            if present := [v for v in columns.count_levels(column, None) if v is not None]:
                raise self._change_error(index, f"text{columns.shown_text(present)}")
            return np.full(table.n_rows, np.nan)
        numbers = columns.as_numbers(column)
        now = times.meaning(column.kind, column.zone) if isinstance(column, Timed) else "numbers"
        if now == self._meaning(index):
            return numbers
        if np.isnan(numbers).all():
            return np.full(table.n_rows, np.nan)
        raise self._change_error(index, now)

    def _meaning(self, index: int) -> str:
        return times.meaning(*self.times[index]) if index in self.times else "numbers"

    def _change_error(self, index: int, now: str) -> ValueError:
        zone = self.times[index][1] if index in self.times else None
        return ValueError(
            f"Column {self.name(index)!r} held {self._meaning(index)} in fit, but holds {now}. "
            f"Convert it to the type that it had then{f', whose zone was {zone}' if zone else ''}."
        )

    def shown(self, index: int, seconds: Floats) -> Array:
        """A numeric column's values for a table that we return: as times, if it held those."""
        return times.shown(seconds, *self.times[index]) if index in self.times else seconds

    def categories(self, table: Table, index: int) -> Coded:
        """A column that held categories in training, spelt as they were then."""
        return self._matchers[index](table.column(index))

    @cached_property
    def _matchers(self) -> dict[int, Matcher]:
        declared, repeating = set(self.declared), set(self.repeating)
        return {
            i: Matcher(self.name(i), levels, is_declared=i in declared, is_repeating=i in repeating)
            for i, levels in self.levels.items()
        }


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
    missing = {spelling_key(str(name)): name for name in expected if name not in now}
    for name in found:
        if name not in before and (key := spelling_key(str(name))) in missing:
            details += f"{name!r} differs from {missing[key]!r} only in case, padding or type.\n"
            break
    return f"The feature names should match those that were passed during fit.\n{details}"
