"""Runs kernels over row chunks on a pool of threads.

Chunks depend on the data alone and results keep their order, so any number of threads gives the
same bits. The pool is Python's, not OpenMP's, which would hang in a forked child.
"""

import math
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import lru_cache
from typing import Any, TypeVar

import joblib

Item = TypeVar("Item")
Result = TypeVar("Result")

# In table cells, or work that takes as long. A chunk is worth waking a thread for, yet short
# enough to balance the load and to let Ctrl-C through.
_SMALLEST_CHUNK = 2**19
_LARGEST_CHUNK = 2**24
_USUAL_CHUNKS = 32
_LONGEST_SPAN = 2**15  # rows whose results stay in cache
_AFFINITIES_KEPT = 16  # a program uses few; the threads of one that is dropped end


def _affinity() -> frozenset[int]:
    """The cores that this thread may run on, where the system tells."""
    return frozenset(os.sched_getaffinity(0) if sys.platform == "linux" else ())


@lru_cache(_AFFINITIES_KEPT)
def _pool(process: int, affinity: frozenset[int]) -> ThreadPoolExecutor:
    """A pool for each pair: a fork copies no threads, and a thread keeps its starter's affinity."""
    return ThreadPoolExecutor(1024, thread_name_prefix="rarefit")  # threads start on demand


@lru_cache(_AFFINITIES_KEPT)
def _cores(process: int, affinity: frozenset[int]) -> int:
    """Counted once for each pair, since joblib also reads a container's quota from files."""
    return joblib.cpu_count()


def thread_count(n_threads: int | None) -> int:
    """The threads to use: those asked for, or else this process's cores up to OMP_NUM_THREADS."""
    if n_threads is not None and n_threads > 0:
        return n_threads
    cores = _cores(os.getpid(), _affinity())
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    return min(cores, int(limit)) if limit.isdigit() and int(limit) else cores


def chunks(n_rows: int, row_work: float, overhead: float = 0) -> list[tuple[int, int]]:
    """Cut rows into (start, stop) ranges, each doing far more work than its `overhead`."""
    total = n_rows * row_work
    work = max(_SMALLEST_CHUNK, min(total / _USUAL_CHUNKS, _LARGEST_CHUNK), 32 * overhead)
    if total < 2 * work:
        return [(0, n_rows)]
    return _cut(n_rows, 2 * int(total / work / 2))  # an even number splits best


def spans(n_rows: int, row_work: float, n_threads: int | None) -> list[tuple[int, int]]:
    """As `chunks`, for results that are not summed: these may suit the threads, and be fewer."""
    total = n_rows * row_work
    if n_rows < 2 or total < 4 * _SMALLEST_CHUNK:
        return [(0, n_rows)]
    n_threads = thread_count(n_threads)
    wanted = min(total / (4 * _SMALLEST_CHUNK), 4 * n_threads)
    wanted = max(wanted, total / (8 * _LARGEST_CHUNK), n_rows / _LONGEST_SPAN)
    return _cut(n_rows, n_threads * math.ceil(wanted / n_threads))


def _cut(n_rows: int, count: int) -> list[tuple[int, int]]:
    size = -(-n_rows // (64 * count)) * 64
    return [(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def run(
    task: Callable[[Item], Result], items: Sequence[Item], n_threads: int | None
) -> list[Result]:
    """`[task(item) for item in items]`, shared between this thread and the pool's."""
    if len(items) < 2 or (helpers := min(thread_count(n_threads), len(items)) - 1) == 0:
        return [task(item) for item in items]
    results: list[Any] = [None] * len(items)
    queue = list(reversed(range(len(items))))

    def work() -> None:
        try:
            while True:
                try:
                    index = queue.pop()
                except IndexError:
                    return
                results[index] = task(items[index])
        finally:
            queue.clear()  # after a failure or Ctrl-C, the others stop too

    futures = _submit(work, helpers)
    try:
        work()
    finally:
        started = [future for future in futures if not future.cancel()]
        wait(started)
    for future in started:
        future.result()
    return results


def _submit(work: Callable[[], None], count: int) -> list[Future[None]]:
    """Hand `work` to up to `count` threads. Python shuts pools down once the main thread ends."""
    pool, futures = _pool(os.getpid(), _affinity()), []
    try:
        for _ in range(count):
            futures.append(pool.submit(work))
    except RuntimeError as error:
        # Any other failure may leave the work queued, with no future to wait on.
        if "shutdown" not in str(error):
            raise
    return futures


def total(
    task: Callable[[Item], Any], items: Sequence[Item], n_threads: int | None, result_size: int = 0
) -> Any:
    """The sum of `task` over the items, in their order, holding few large results at once."""
    if len(items) == 1:
        return task(items[0])
    wave = max(2 * thread_count(n_threads), 2**20 // (result_size + 1))
    result = None
    for first in range(0, len(items), wave):
        for part in run(task, items[first : first + wave], n_threads):
            if result is None:
                result = part
            else:
                result += part
    return result
