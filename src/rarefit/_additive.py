"""Contributions and reasons, for the models whose score is a sum over the columns."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from rarefit._checks import check_count
from rarefit._data.block import Block
from rarefit._data.cells import cells_at
from rarefit._data.mapping import Filler, read_rows
from rarefit._data.results import Texts, free_name, with_index_of
from rarefit._data.rows import in_memory
from rarefit._estimator import RareClassifier
from rarefit._fitted import M
from rarefit._kernels.terms import largest
from rarefit._types import Array, Floats

# Fills [row, column] with what each column adds to some rows' scores.
Terms: TypeAlias = Callable[[Block, int, int, Floats], None]

_RANKING_WORK = 10  # for a column, in cells read
_CELLS_AT_ONCE = 2**18  # so that `reasons` never holds all contributions
_REASON = np.dtype([("column", np.intp), ("contribution", float)])


class AdditiveClassifier(RareClassifier[M]):
    @abstractmethod
    def _terms(self, factor: float) -> tuple[float, Terms]:
        """The training rows' mean raw score; and `factor` times what each column adds to that."""

    def contributions(self, X: Any) -> Any:
        """What each column adds to each row's score, in log-odds of `pos_label_`.

        Returns
        -------
        table
            A column for each of X's, and ``baseline``. A row adds up to its score, of which the
            probability is a rising function. Each contribution averages zero over the training
            rows. If X has a column named ``baseline``, ours gets a trailing underscore.
        """
        X, (baseline, terms) = in_memory(X), self._calibrated_terms()
        headings = self._fitted.schema.headings()
        self._check_table_size(X, 1, len(headings))
        by_column = self._map(X, terms).T
        table = dict(zip(headings, by_column, strict=True))
        table[free_name("baseline", table)] = np.full(by_column.shape[1], baseline)
        return with_index_of(X, self._table(table))

    def reasons(self, X: Any, top: int = 4) -> Any:
        """For each row, the columns that push it furthest towards `pos_label_`.

        Returns
        -------
        table
            ``row`` is the position in X, and ``rank`` counts from 1 to at most `top`. ``column``,
            its ``value`` in that row, and its ``contribution`` follow. Only contributions above
            zero are listed. Polars and Arrow get the values as text, unless all are numbers.
        """
        check_count("top", top, 1)
        X, (_, terms), schema = in_memory(X), self._calibrated_terms(), self._fitted.schema
        top = min(int(top), schema.n_columns)
        self._check_table_size(X, top, 5)
        table = read_rows(X, schema, type(self).__name__)
        found = self._map(table, partial(_largest, terms, top), _RANKING_WORK * schema.n_columns)
        listed = np.flatnonzero(found["contribution"] > 0)
        rows, found = listed // top, found.take(listed)
        return self._table(
            {
                "row": rows,
                "rank": listed - rows * top + 1,
                "column": Texts(np.array(schema.headings(), object), found["column"]),
                "value": cells_at(table, schema, rows, found["column"]),
                "contribution": found["contribution"].copy(),
            }
        )

    def _effects(self) -> Callable[[Block, int, int], Floats]:
        return self._calibrated_terms()[1]

    def _calibrated_terms(self) -> tuple[float, Filler]:
        self._check_two_classes("Contributions")
        calibration = self._fitted.decision.calibration
        mean, terms = self._terms(calibration.slope)
        baseline = calibration.linear(np.array(mean)).item()
        return baseline, Filler(terms, self._fitted.schema.n_columns)


def _largest(terms: Filler, top: int, block: Block, start: int, stop: int) -> Array:
    """[row, rank]."""
    found, step = np.empty((stop - start, top), _REASON), max(_CELLS_AT_ONCE // terms.n_columns, 1)
    for first in range(start, stop, step):
        values = terms(block, first, min(first + step, stop))
        part = found[first - start :][:step]
        part["contribution"], part["column"] = largest(values.T, top)
    return found
