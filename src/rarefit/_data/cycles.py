"""The weekday and the hour of a date, as categories."""

from collections.abc import Sequence

import numpy as np

from rarefit._data.columns import Level
from rarefit._data.times import TimeType
from rarefit._data.zones import DAY, clock_seconds
from rarefit._types import Array, Floats

CYCLES: dict[str, Sequence[Level]] = {
    "weekday": ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"),
    "hour": range(24),
}
_BY_KIND = {"date": ["weekday"], "datetime": ["weekday", "hour"], "time": ["hour"], "duration": []}
# The seconds that a level lasts, and the level at which 1970 began.
_STEPS = {"weekday": (DAY, 3), "hour": (DAY // 24, 0)}


def possible_cycles(times: dict[int, TimeType]) -> list[tuple[int, str]]:
    return [(index, name) for index, (kind, _) in times.items() for name in _BY_KIND[kind]]


def cycle_codes(seconds: Floats, zone: str | None, name: str) -> Array:
    """Each row's level by the clock of a zone; -1 for a gap."""
    (step, first), count = _STEPS[name], len(CYCLES[name])
    steps = np.floor(clock_seconds(seconds, zone) / step) + first
    return np.fmax(steps - count * np.floor(steps / count), -1).astype(np.int8)
