"""Applies a function of rows to any table that matches a schema."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from rarefit._kernels import threads
from rarefit._table import columns
from rarefit._table.block import Block, NotFiniteError
from rarefit._table.profile import sparse_gap_error
from rarefit._table.schema import Schema
from rarefit._table.table import Table, check_indices, is_dask, read_table
from rarefit._types import Array

_DENSE_CELLS = 2**22  # of a sparse matrix at a time, for a model that was fitted on dense rows


def map_rows(
    X: Any,
    schema: Schema,
    task: Callable[[Block, int, int], Array],
    row_work: Callable[[Block], float],
    owner: str,
    n_threads: int | None,
) -> Any:
    """The results of ``task(block, start, stop)`` for all rows of X; lazy if X is."""
    if is_dask(X):
        from rarefit._table.dask_source import map_partitions

        function = partial(
            map_rows, schema=schema, task=task, row_work=row_work, owner=owner, n_threads=1
        )
        return map_partitions(X, function, task(schema.empty_block(), 0, 0))
    table = read_table(X)
    schema.check(table, owner)
    if table.is_sparse and not schema.is_sparse:
        check_indices(table.matrix)
        step = max(_DENSE_CELLS // table.n_columns, 1)
        pieces = (table.matrix[a : a + step].toarray() for a in range(0, table.n_rows or 1, step))
        return np.concatenate(
            [_map_table(read_table(piece), schema, task, row_work, n_threads) for piece in pieces]
        )
    return _map_table(table, schema, task, row_work, n_threads)


def _map_table(
    table: Table,
    schema: Schema,
    task: Callable[[Block, int, int], Array],
    row_work: Callable[[Block], float],
    n_threads: int | None,
) -> Array:
    block = schema.encode(table, n_threads)
    try:
        if len(chunks := threads.spans(table.n_rows, row_work(block), n_threads)) < 2:
            return task(block, 0, table.n_rows)
        example = task(block, 0, 0)
        result = np.empty((table.n_rows, *example.shape[1:]), example.dtype)

        def fill(chunk: tuple[int, int]) -> None:
            result[slice(*chunk)] = task(block, *chunk)

        threads.run(fill, chunks, n_threads)
    except NotFiniteError as error:
        raise _blame(block, error.row, schema) from None
    return result


def _blame(block: Block, row: int, schema: Schema) -> ValueError:
    """The error that names the column at fault in a row whose score is not finite."""
    values = block.take(slice(row, row + 1)).numbers
    if block.is_sparse:
        column = values.indices[np.nan_to_num(abs(values.data), nan=np.inf).argmax()]
        return sparse_gap_error(schema.name(int(column)))
    return columns.infinity_error(schema.name(schema.numeric[np.nanargmax(abs(values[0]))]))
