"""Checks of parameters, with errors that say what is allowed."""

import os
from collections.abc import Iterator
from contextlib import suppress
from math import inf
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import psutil

_ALWAYS_FITS = 2**25  # bytes: less than the imports take, and not worth reading the limits for
_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")
# By the controller that a hierarchy lists: none in cgroup v2, and "memory" in v1.
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}


def check_number(name: str, value: Any, low: float, high: float = inf) -> None:
    """Refuse anything but a number strictly between `low` and `high`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low < float(value) < high:
        limits = f" between {low} and {high}, exclusive"
        if high == inf:
            limits = f" above {low}" if low > -inf else ""
        raise ValueError(f"{name} must be a finite number{limits}, not {value!r}.")


def check_count(name: str, value: Any, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_cv(cv: Any) -> None:
    is_count = isinstance(cv, Integral) and int(cv) >= 2
    gives_pairs = hasattr(cv, "split") or hasattr(cv, "__iter__")
    if isinstance(cv, str | type) or not (cv is None or is_count or gives_pairs):
        raise ValueError(
            f"cv must be None, at least 2 folds, a splitter, or (train, test) pairs, not {cv!r}."
        )


def check_memory(n_bytes: float, request: str, advice: str) -> None:
    """Refuse at once what the system would promise, and then kill the process for using."""
    if n_bytes <= _ALWAYS_FITS:
        return
    limit = min([psutil.virtual_memory().total, *_cgroup_limits()])
    if n_bytes > limit:
        raise MemoryError(
            f"{request} would take about {n_bytes / 1e9:,.1f} GB, but this process may use "
            f"{limit / 1e9:,.1f} GB. {advice}"
        )


def _cgroup_limits() -> Iterator[int]:
    """The memory limits of this process's control groups and of their ancestors.

    A container may see its own group mounted as the root, so that the rest of the path is absent.
    """
    for line in _read(_OWN_CGROUPS).splitlines():
        _, controllers, path = line.split(":", 2)
        group = Path(path.lstrip("/"))
        for controller in _LIMIT_FILES.keys() & controllers.split(","):
            for folder in (group, *group.parents):
                limit = _read(_CGROUP_ROOT / controller / folder / _LIMIT_FILES[controller])
                if limit.isdigit():  # not "max"
                    yield int(limit)


def _read(path: Path) -> str:
    """A system file's text, or none where the system has no such file."""
    with suppress(OSError):
        return os.fsdecode(path.read_bytes()).strip()
    return ""


def check_coefficients(count: int) -> None:
    """The solver keeps some forty vectors of this length."""
    check_memory(320 * count, f"Fitting {count:,} weights", "Hash or drop columns.")


def check_sparse_width(owner: str, n_columns: int, widest: int) -> None:
    if n_columns > widest:
        raise ValueError(
            f"{owner} takes sparse input of up to {widest} columns, not {n_columns}. Use "
            "MetricLogisticRegression, or reduce the columns first, for instance with TruncatedSVD."
        )


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"
