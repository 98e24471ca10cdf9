"""Matches a later table's categories to those of training."""

from collections.abc import Hashable
from datetime import datetime
from functools import cached_property

import numpy as np

from rarefit._data import columns
from rarefit._data.columns import Coded, Column, Level
from rarefit._data.spelling import spelling_key
from rarefit._data.times import Timed, meaning
from rarefit._warnings import warn

# Where at most half of the new rows should be unseen, chance gives this in under 1e-8 of batches.
_WARNING_ROWS, _WARNING_SHARE = 50, 0.9


class Matcher:
    """For one category column. `is_declared` and `is_repeating` are as in `Schema`."""

    def __init__(
        self, name: object, levels: list[Level], *, is_declared: bool, is_repeating: bool
    ) -> None:
        self._name, self._known = name, {*levels, None}
        self._is_text = columns.holds_text(levels)
        self._is_declared, self._is_repeating = is_declared, is_repeating

    def __call__(self, column: Column) -> Coded:
        """The column with its categories spelt as in training."""
        coded = columns.as_coded(column, self._name)
        is_text = columns.holds_text(coded.levels)
        if is_text is None or self._is_text is None:
            return coded
        if isinstance(column, Timed):
            self._check_times(column)
        if is_text != self._is_text:
            before, now = ("text", "numbers") if self._is_text else ("numbers", "text")
            raise ValueError(
                f"Column {self._name!r} held {before} as categories in fit, but holds {now}. "
                "Pass the categories themselves, not their codes."
            )
        if not (is_text or self._is_declared or isinstance(column, Coded)):
            self._check_bare_numbers(column, coded)
        if self._known.issuperset(coded.levels):
            return coded
        known, key, respelt = self._known, self._key, self._level_of_key.get
        levels = [level if level in known else respelt(key(level), level) for level in coded.levels]
        coded = Coded(coded.codes, levels)
        if self._is_repeating and len(coded.codes) >= _WARNING_ROWS:
            self._check_unseen(coded)
        return coded

    def _key(self, level: Level) -> Hashable:
        if isinstance(level, str):
            return spelling_key(level)
        return float(level) if level is not None and self._was_rounded else level

    @cached_property
    def _was_rounded(self) -> bool:
        """Whether the codes of training may have passed through float64."""
        return all(level is None or float(level) == level for level in self._known)

    @cached_property
    def _level_of_key(self) -> dict[Hashable, Level]:
        """Without the keys that several categories share."""
        found: dict[Hashable, Level] = {}
        for level in self._known - {None}:
            key = self._key(level)
            found[key] = None if key in found else level
        return {key: level for key, level in found.items() if level is not None}

    def _check_times(self, column: Timed) -> None:
        were_dates = any(isinstance(key, datetime) for key in self._level_of_key)
        if not (self._is_text and (self._is_declared or were_dates)):
            raise ValueError(
                f"Column {self._name!r} held categories in fit, but holds "
                f"{meaning(column.kind, column.zone)}. Give it the dtype that it had then."
            )

    def _check_bare_numbers(self, column: Column, coded: Coded) -> None:
        """Refuse a value that may be a code. Each is judged alone, whatever its batch."""
        # Libraries keep codes in narrow integers, and make int64, floats or objects of values.
        is_narrow = (
            isinstance(column, np.ndarray) and column.dtype.kind in "iu" and column.itemsize < 8
        )
        codes = range(-1, len(self._known) - 1)
        for level in _rows_by_level(coded):
            is_code = isinstance(level, int) and level in codes
            if is_code and (is_narrow or level not in self._known):
                raise ValueError(
                    f"Column {self._name!r} had a category dtype in fit, but holds bare "
                    f"numbers such as {level}, which may be its codes. Give it a category "
                    "dtype, or name it in categorical_features when you fit."
                )

    def _check_unseen(self, column: Coded) -> None:
        rows = _rows_by_level(column)
        unseen = [level for level in rows if level not in self._known]
        n_unseen, n_filled = sum(map(rows.__getitem__, unseen)), sum(rows.values())
        if n_filled >= _WARNING_ROWS and n_unseen >= _WARNING_SHARE * n_filled:
            warn(
                f"Column {self._name!r} holds categories that fit did not see, such as "
                f"{unseen[0]!r}, in {n_unseen:,} of {n_filled:,} rows, so it says next to nothing "
                "about them. Check that it is coded as it was in training."
            )


def _rows_by_level(column: Coded) -> dict[Level, int]:
    rows = columns.count_levels(column, None)
    rows.pop(None, None)
    return rows
