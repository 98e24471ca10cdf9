"""Runs the neighbourhood kernels over chunks of queries, on threads."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from rarefit._kernels import threads
from rarefit._kernels.points import Points

_OVERHEAD = 2**15  # of one call, in table cells
_GRADIENT_WORK = 4  # beside that of a search


def query_work(points: Points) -> float:
    """What a query costs, in the table cells by which `threads` cuts chunks."""
    return points.n_points * (points.n_dimensions + 16) / 20


def search(
    kernel: Callable[..., Any],
    points: Points,
    *by_query: Any,
    n_threads: int | None,
    **options: Any,
) -> Any:
    """``kernel(points, *by_query, **options)``, for a kernel with a result for each query."""
    spans = threads.spans(len(by_query[0]), query_work(points), n_threads)
    parts = threads.run(partial(_call, kernel, points, by_query, options), spans, n_threads)
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], tuple):
        return tuple(map(np.concatenate, zip(*parts, strict=True)))
    return np.concatenate(parts)


def total(
    kernel: Callable[..., Any],
    points: Points,
    *by_query: Any,
    n_threads: int | None,
    **options: Any,
) -> Any:
    """As `search`, for a kernel that sums a gradient over the queries."""
    chunks = threads.chunks(len(by_query[0]), _GRADIENT_WORK * query_work(points), _OVERHEAD)
    return threads.total(partial(_call, kernel, points, by_query, options), chunks, n_threads)


def _call(
    kernel: Callable[..., Any],
    points: Points,
    by_query: tuple[Any, ...],
    options: dict[str, Any],
    chunk: tuple[int, int],
) -> Any:
    return kernel(points, *(values[slice(*chunk)] for values in by_query), **options)
