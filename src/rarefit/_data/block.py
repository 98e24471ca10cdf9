"""Rows in the form that the kernels read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from rarefit._data.table import check_indices
from rarefit._kernels import survey, threads
from rarefit._kernels.view import BlockView
from rarefit._pickling import PickledWithoutCaches
from rarefit._types import Array, Floats, Indices

UNSEEN = -1  # the feature of a category that training did not see


class NotFiniteError(ValueError):
    """A row holds infinity, or a value that overflows."""

    def __init__(self, row: int) -> None:
        super().__init__(f"Row {row} of X holds a value too large to compute with.")
        self.row = row


@dataclass
class Block(PickledWithoutCaches):
    """The features of some rows, which mostly still live in the user's arrays."""

    n_rows: int
    numbers: Any  # a 2-D array, a list of columns or a CSR matrix
    indicators: Sequence[tuple[int, int]]  # a number, and its side: below, above or a gap
    # Each category column's codes, and each code's feature; None if the codes are features.
    categories: Sequence[tuple[Array, Array | None]]
    centres: Floats  # taken off the numbers and indicators as they are read; a gap reads as 0
    n_features: int
    n_threads: int | None = None
    fences: Floats | None = None  # [side, number]: a value beyond one reads as the fence

    @cached_property
    def view(self) -> BlockView:
        columns = self.numbers, self.indicators, self.categories
        return BlockView(self.n_rows, *columns, self.n_features, self.fences)

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.numbers, np.ndarray | list)

    @cached_property
    def row_work(self) -> float:
        """What a row costs to read, in dense cells; a lookup costs about four."""
        entries = len(self.numbers.data) / max(self.n_rows, 1) if self.is_sparse else 0
        return 8 + len(self.centres) + 4 * (len(self.categories) + entries)

    def chunks(self) -> list[tuple[int, int]]:
        return threads.chunks(self.n_rows, self.row_work)

    def total(self, kernel: Callable[..., Any], *args: Any, passes: int = 1, size: int = 0) -> Any:
        """The sum over the rows of a kernel that works as hard as `passes` reads of them.

        `size` is that of its result, if that is more than a few values for each feature.
        """
        view, size = self.view, size or self.n_features * passes
        chunks = threads.chunks(self.n_rows, self.row_work * passes, size)
        return threads.total(lambda c: kernel(view, *c, *args), chunks, self.n_threads, size)

    def collect(self, kernel: Callable[..., Any], *args: Any) -> list[Any]:
        """A kernel's result for each chunk of rows."""
        view = self.view
        return threads.run(lambda chunk: kernel(view, *chunk, *args), self.chunks(), self.n_threads)

    def number(self, index: int) -> Array:
        """One dense number, as it was given."""
        return self.numbers[index] if isinstance(self.numbers, list) else self.numbers[:, index]

    def fenced(self, values: Floats) -> Floats:
        """Rows of `numbers`, within the fences."""
        return values if self.fences is None else values.clip(*self.fences)

    def hashes(self) -> Array:
        """A number for each row that identical rows share."""
        return np.concatenate(self.collect(survey.row_hashes))

    def levels(self) -> Array:
        """[category column, row]: the feature of each row's category."""
        levels = [_features(codes, lookup) for codes, lookup in self.categories]
        return np.array(levels, np.int32).reshape(len(levels), self.n_rows)

    def with_rows(self, numbers: Array, levels: Array) -> "Block":
        """Other rows of the same table, from their numbers and their `levels`."""
        categories = [(column, None) for column in levels]
        return replace(self, n_rows=len(numbers), numbers=numbers, categories=categories)

    def release_numbers(self) -> None:
        """Free a sample's numbers, for a model that has its own form of them."""
        self.numbers, self.indicators, self.fences = np.empty((self.n_rows, 0)), [], None
        vars(self).pop("view", None)

    def take(self, rows: Indices | slice, *, dense: bool = False) -> "Block":
        """Some rows in compact form: a row-major matrix, and features in place of codes."""
        n_rows = len(range(self.n_rows)[rows]) if isinstance(rows, slice) else len(rows)
        dtype = np.float32 if self.view.single else np.float64
        if isinstance(self.numbers, list):
            numbers = np.empty((n_rows, len(self.numbers)), dtype)
            for index, column in enumerate(self.numbers):
                numbers[:, index] = column[rows]
        elif self.is_sparse:
            numbers = self.numbers[rows]
            if dense:
                check_indices(numbers)
                numbers = numbers.toarray().astype(dtype, copy=False)
        elif self.numbers.flags.c_contiguous and not isinstance(rows, slice):
            numbers = self.numbers.take(rows, axis=0).astype(dtype, copy=False)
        else:
            numbers = np.ascontiguousarray(self.numbers[rows], dtype)
        categories = [(_features(codes[rows], lookup), None) for codes, lookup in self.categories]
        return replace(self, n_rows=n_rows, numbers=numbers, categories=categories)

    @staticmethod
    def concatenate(blocks: Sequence["Block"]) -> "Block":
        """Compact blocks, one after another."""
        numbers = [block.numbers for block in blocks]
        columns = zip(*(block.categories for block in blocks), strict=True)
        return replace(
            blocks[0],
            n_rows=sum(block.n_rows for block in blocks),
            numbers=sparse.vstack(numbers, "csr") if blocks[0].is_sparse else np.vstack(numbers),
            categories=[(np.concatenate([part for part, _ in parts]), None) for parts in columns],
        )


def _features(codes: Array, lookup: Array | None) -> Array:
    if lookup is None:
        return codes
    return lookup.take(codes, mode="wrap")  # a gap's code, -1, takes the last
