"""Keeps each row of a Dask collection with its own label, weight and group.

A shuffle, as in `merge`, `set_index` or `sort_values`, orders a partition's rows as their pieces
arrive. So what comes out of one lines up only within a single computation of it.
"""

import re
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from rarefit._data.dask_partitions import blocks, compute, delayed, join
from rarefit._data.labels import as_vector
from rarefit._data.table import is_dask
from rarefit._extras import require

# In the names of a shuffle's tasks. The task-based ones repeat their order, but not once Dask
# optimises them, which depends on the columns that are asked for.
_SHUFFLE_NAME = re.compile(r"(disk|p2p|task|simple)shuffle|hashjoinp2p|broadcastjoin")
_WHY = "A Dask merge, shuffle or sort gives its rows in another order each time it is computed."


def check_same_order(**named: Any) -> None:
    """Refuse the arguments unless their rows come out of the same shuffles, or of none."""
    if not any(map(is_dask, named.values())):
        return
    (first, expected), *others = (
        (name, _shuffles(values))
        for name, values in named.items()
        if values is not None and not np.isscalar(values)
    )
    for name, found in others:
        if found != expected:
            raise ValueError(
                f"The rows of {first} and {name} cannot be paired. {_WHY} Pass both as columns "
                "of one Dask frame, neither computed nor converted to an array; or call "
                "frame = frame.persist() first, and take both from that."
            )


def check_repeatable_order(collection: Any, purpose: str) -> None:
    if _shuffles(collection):
        raise ValueError(
            f"{purpose} needs the rows in a fixed order. {_WHY} Call frame = frame.persist() first."
        )


def compute_together(**named: Any) -> list[Any]:
    """Each argument in memory, the lazy ones from one computation."""
    check_same_order(**named)
    return _gather([_lazy(name, values) for name, values in named.items()])


def answers_beside(methods: Sequence[Callable[[Any], Any]], X: Any, **named: Any) -> list[Any]:
    """Each method's answer for the rows of X, then the other arguments, all in memory."""
    check_same_order(X=X, **named)
    if _shuffles(X):  # given all of X, another library's estimator would compute it on its own
        parts = blocks(X)
        answers = [_Lazy(None, [delayed(_answer)(m, part) for part in parts]) for m in methods]
    else:
        answers = [_lazy(None, method(X)) for method in methods]
    return _gather(answers + [_lazy(name, values) for name, values in named.items()])


class _Lazy(NamedTuple):
    """A vector, as a task for each partition."""

    name: str | None  # None for an answer, which may have several columns
    tasks: list[Any]


def _answer(method: Callable[[Any], Any], part: Any) -> Any:
    return method(part) if part.shape[0] else np.zeros(0)  # scikit-learn refuses an empty table


def _lazy(name: str | None, values: Any) -> Any:
    return _Lazy(name, blocks(values)) if is_dask(values) else values


def _gather(items: list[Any]) -> list[Any]:
    tasks = [task for item in items if isinstance(item, _Lazy) for task in item.tasks]
    if not tasks:
        return items
    done = iter(compute(tasks))

    def vector(lazy: _Lazy) -> Any:
        parts = islice(done, len(lazy.tasks))
        return join(*(as_vector(p, lazy.name) if lazy.name else np.asarray(p) for p in parts))

    return [vector(item) if isinstance(item, _Lazy) else item for item in items]


def _shuffles(collection: Any) -> set[str]:
    """The names of the shuffles that computing it would run."""
    if not is_dask(collection):
        return set()
    graph = dict(collection.__dask_graph__())
    key_of = {key[0]: key for key in graph if isinstance(key, tuple)}
    get_dependencies = require("dask.core", extra="dask").get_dependencies

    def inputs(key: Any) -> set[Any]:
        return get_dependencies(graph, key) - {key}

    # A persisted result keeps the name, but refers straight to data.
    return {
        name
        for name, key in key_of.items()
        if _SHUFFLE_NAME.search(str(name)) and any(map(inputs, inputs(key)))
    }
