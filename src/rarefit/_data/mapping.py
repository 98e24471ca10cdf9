"""Applies a function of rows to any table that matches a schema."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rarefit._data import columns
from rarefit._data.block import Block, NotFiniteError
from rarefit._data.dask_partitions import map_partitions
from rarefit._data.features import Features
from rarefit._data.records import as_records, read_records
from rarefit._data.schema import Schema
from rarefit._data.table import Table, check_indices, is_dask, read_table
from rarefit._kernels import threads
from rarefit._types import Array, Floats

_DENSE_CELLS = 2**22  # of a sparse matrix at a time, for a model that was fitted on dense rows
_FEW_ROWS = 2**13  # whose results cost less to copy than a trial call to learn their shape


@dataclass(frozen=True)
class Filler:
    """A task that writes its result in place, since copying one so wide would double its time."""

    fill: Callable[[Block, int, int, Floats], None]  # [row, column], of which each is contiguous
    n_columns: int

    def __call__(self, block: Block, start: int, stop: int) -> Floats:
        result = np.empty((stop - start, self.n_columns), order="F")
        self.fill(block, start, stop, result)
        return result


def read_rows(X: Any, schema: Schema, owner: str) -> Table:
    """Any table in memory, or dicts, checked against the schema; or a table from here, as it is."""
    if isinstance(X, Table):
        return X
    if (records := as_records(X)) is not None:
        return read_records(records, schema)
    table = read_table(X)
    schema.check(table, owner)
    return table


def map_rows(
    X: Any,
    features: Features,
    task: Callable[[Block, int, int], Array],
    row_work: Callable[[Block], float],
    owner: str,
    n_threads: int | None,
) -> Any:
    """The results of ``task(block, start, stop)`` for all rows of X; lazy if X is."""
    if is_dask(X):
        function = partial(
            map_rows, features=features, task=task, row_work=row_work, owner=owner, n_threads=1
        )
        return map_partitions(X, function, task(features.empty_block(), 0, 0))
    table, schema = read_rows(X, features.schema, owner), features.schema
    if table.is_sparse and not schema.is_sparse:
        check_indices(table.matrix)
        step = max(_DENSE_CELLS // table.n_columns, 1)
        pieces = (table.matrix[a : a + step].toarray() for a in range(0, table.n_rows or 1, step))
        return np.concatenate(
            [_map_table(read_table(piece), features, task, row_work, n_threads) for piece in pieces]
        )
    return _map_table(table, features, task, row_work, n_threads)


def _map_table(
    table: Table,
    features: Features,
    task: Callable[[Block, int, int], Array],
    row_work: Callable[[Block], float],
    n_threads: int | None,
) -> Array:
    block = features.encode(table, n_threads)
    try:
        if len(chunks := threads.spans(table.n_rows, row_work(block), n_threads)) < 2:
            return task(block, 0, table.n_rows)
        if table.n_rows <= _FEW_ROWS and not isinstance(task, Filler):
            return np.concatenate(threads.run(lambda chunk: task(block, *chunk), chunks, n_threads))
        example = task(block, 0, 0)
        shape = table.n_rows, *example.shape[1:]
        result = np.empty(shape, example.dtype, "F" if isinstance(task, Filler) else "C")

        def fill(chunk: tuple[int, int]) -> None:
            if isinstance(task, Filler):
                task.fill(block, *chunk, result[slice(*chunk)])
            else:
                result[slice(*chunk)] = task(block, *chunk)

        threads.run(fill, chunks, n_threads)
    except NotFiniteError as error:
        raise _blame(block, error.row, features.schema) from None
    return result


def _blame(block: Block, row: int, schema: Schema) -> ValueError:
    """The error that names the column at fault in a row whose score is not finite."""
    values = block.take(slice(row, row + 1)).numbers
    if block.is_sparse:
        column = values.indices[np.nan_to_num(abs(values.data), nan=np.inf).argmax()]
        return columns.sparse_gap_error(schema.name(int(column)))
    return columns.infinity_error(schema.name(schema.numeric[np.nanargmax(abs(values[0]))]))
