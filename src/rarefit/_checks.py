"""Checks of parameters, with errors that say what is allowed."""

import os
from math import inf
from numbers import Integral, Real
from typing import Any


def check_number(name: str, value: Any, low: float, high: float = inf) -> None:
    """Refuse anything but a number strictly between `low` and `high`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low < float(value) < high:
        limits = f"above {low}" if high == inf else f"between {low} and {high}, exclusive"
        raise ValueError(f"{name} must be a finite number {limits}, not {value!r}.")


def check_count(name: str, value: Any, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_memory(n_bytes: float, request: str, advice: str) -> None:
    """Refuse at once what the system would promise, and then kill the process for using."""
    limit = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if n_bytes > limit:
        raise MemoryError(
            f"{request} would take about {n_bytes / 1e9:,.0f} GB, but this machine has "
            f"{limit / 1e9:,.0f} GB. {advice}"
        )


def check_coefficients(count: int) -> None:
    """The solver keeps some forty vectors of this length."""
    check_memory(320 * count, f"Fitting {count:,} weights", "Hash or drop columns.")


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"
