"""Runs the neighbourhood kernels over chunks of queries, on threads."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rarefit._kernels import threads
from rarefit._kernels.points import Points

_OVERHEAD = 2**16  # of one call, in table cells


def query_work(points: Points) -> float:
    """What a query costs, in the table cells by which `threads` cuts chunks."""
    return points.n_points * (points.n_dimensions + 16) / 20


def in_chunks(
    kernel: Callable[..., Any],
    points: Points,
    *by_query: Any,
    n_threads: int | None,
    **options: Any,
) -> list[Any]:
    """``kernel(points, *by_query, **options)`` for each chunk of the arrays `by_query`."""

    def task(chunk: tuple[int, int]) -> Any:
        return kernel(points, *(values[slice(*chunk)] for values in by_query), **options)

    return threads.run(
        task, threads.chunks(len(by_query[0]), query_work(points), _OVERHEAD), n_threads
    )


def search(kernel: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """As `in_chunks`, with the results joined up."""
    parts = in_chunks(kernel, *args, **options)
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], tuple):
        return tuple(map(np.concatenate, zip(*parts, strict=True)))
    return np.concatenate(parts)
