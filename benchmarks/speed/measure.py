"""Timing, and the lines of the table."""

import time
import tracemalloc
from dataclasses import dataclass
from functools import partial

from sklearn.model_selection import train_test_split

from benchmarks import datasets
from rarefit.metrics import GMean

PATIENCE = 0.7  # seconds spent on repeats
ROUNDS = 3


@dataclass
class Line:
    work: str
    ours: float
    peer: str
    theirs: float
    target: float | None = None  # the least ratio of theirs to ours
    note: str = ""
    unit: str = "s"

    def __str__(self):
        ratio = self.theirs / self.ours
        target = (
            "" if self.target is None else f"{self.target:.2g}x" + " MISSED" * (ratio < self.target)
        )
        cells = self.work, self._show(self.ours), self.peer, self._show(self.theirs)
        return "| " + " | ".join([*cells, f"{ratio:.3g}x", target, self.note]) + " |"

    def _show(self, value):
        if self.unit == "B":
            return f"{value / 1e6:.0f} MB"
        factor, unit = (1, "s") if value >= 1 else (1e3, "ms") if value >= 1e-3 else (1e6, "µs")
        return f"{value * factor:.3g} {unit}"


def one_round(call):
    """The shortest of as many calls as a round's patience allows, and a call's result."""
    time.sleep(PATIENCE / 7)  # the last contender's BLAS threads may still be spinning
    times = []
    while len(times) < 100 and sum(times) <= PATIENCE / ROUNDS:
        started = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - started)
    return min(times), result


def best_times(calls):
    """By name, each call's shortest time, and its result."""
    times, results = {}, {}
    # Taking turns shares out a busy host's slow spells. A long call needs no second round.
    for _ in range(ROUNDS):
        for name, call in calls.items():
            if times.get(name, 0) <= 5 * PATIENCE:
                seconds, results[name] = one_round(call)
                times[name] = min(seconds, times.get(name, seconds))
    return times, results


def best_time(call):
    return best_times({None: call})[0][None]


def race(work, ours, peers, target=None, score=None):
    """Ours beside the fastest of `peers`. `score` rates what a call returns."""
    times, results = best_times({None: ours, **peers})
    fastest = min(peers, key=times.get)
    note = "" if score is None else f"{score(results[None]):.3f} / {score(results[fastest]):.3f}"
    return Line(work, times[None], fastest, times[fastest], target, note)


def fit_race(work, ours, peers, split, target=None, metric=None):
    X, new, y, truth = split
    calls = {name: partial(model.fit, X, y) for name, model in peers.items()}

    def score(model):
        return (metric or GMean()).score(truth, model.predict(new))

    return race(work, partial(ours.fit, X, y), calls, target, score)


def peak_memory(call):
    """Bytes that NumPy and Python allocate, at most, during a call."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def memory_line(work, model, X, y):
    used = peak_memory(partial(model.fit, X, y))
    return Line(work, used, "X itself", X.nbytes, 1 / 0.15, unit="B")


def synthetic(n_rows, *arguments, make=datasets.correlated, **options):
    """`n_rows` to train on, and more to score on."""
    X, y = make(n_rows + min(20 * n_rows, 200_000), *arguments, **options)
    return X[:n_rows], X[n_rows:], y[:n_rows], y[n_rows:]


def real(name, rows):
    X, y = datasets.load(name)
    n_rows = rows(len(y))
    if n_rows < len(y):
        X, _, y, _ = train_test_split(X, y, train_size=n_rows, stratify=y, random_state=0)
    return train_test_split(X, y, test_size=0.2, stratify=y, random_state=0)
