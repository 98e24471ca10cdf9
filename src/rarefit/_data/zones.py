"""Time zones: their names, and their wall clocks."""

import re
from bisect import bisect_left
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import numpy as np

from rarefit._types import Floats

DAY = 86_400
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

# Python's years 1 to 9999, less the margin that a zone's offset and a day's end need.
_FIRST = datetime(1, 1, 3, tzinfo=UTC).timestamp()
_LAST = datetime(9999, 12, 29, tzinfo=UTC).timestamp()
_OFFSET = re.compile(r"([+-]\d\d):?(\d\d)?")
_ZONE_FILE = re.compile(r"tzfile\('(?:.*zoneinfo/)?([A-Z].*)'\)")  # as dateutil prints a zone
# Looking up a day costs as much as sorting this many rows.
_ROWS_PER_DAY = 32


def zone_name(zone: tzinfo | str) -> str:
    """An IANA name or "+HH:MM". A zone that has neither, such as the system's, counts as UTC."""
    if isinstance(zone, str):
        parts = _OFFSET.fullmatch(zone)
        name = f"{parts[1]}:{parts[2] or '00'}" if parts else zone
        return "UTC" if name == "+00:00" else name
    if key := getattr(zone, "key", None) or getattr(zone, "zone", None):  # zoneinfo or pytz
        return key
    if parts := _ZONE_FILE.fullmatch(str(zone)):
        return parts[1]
    offset = zone.utcoffset(None)
    return str(timezone(offset))[len("UTC") : len("UTC+HH:MM")] if offset else "UTC"


def as_tzinfo(zone: str) -> tzinfo:
    if zone == "UTC":
        return UTC
    if zone[0] in "+-":
        return timezone(timedelta(hours=int(zone[:3]), minutes=int(zone[0] + zone[4:])))
    return ZoneInfo(zone)


def within_calendar(seconds: Floats) -> Floats:
    return seconds.clip(_FIRST, _LAST)


def clock_seconds(seconds: Floats, zone: str | None) -> Floats:
    """What the wall clock in a zone reads at each instant, as seconds since its 1970."""
    if zone is None or not len(seconds):
        return seconds
    clock = as_tzinfo(zone)
    if (fixed := clock.utcoffset(None)) is not None:
        return seconds + fixed.total_seconds()
    days = np.floor(within_calendar(seconds) / DAY)
    first, last = np.fmin.reduce(days), np.fmax.reduce(days)
    if np.isnan(first):
        return seconds
    days = np.fmax(days, first).astype(np.int64)  # a gap takes any day, and stays NaN
    if (last - first) * _ROWS_PER_DAY <= len(days):
        distinct, places = np.arange(int(first), int(last) + 1), days - int(first)
    else:
        distinct, places = np.unique(days, return_inverse=True)
    before, change, after = np.array([_offsets(clock, day) for day in distinct.tolist()]).T
    return seconds + np.where(seconds < change[places], before[places], after[places])


def _offsets(clock: tzinfo, day: int) -> tuple[float, float, float]:
    """The offset as a UTC day starts, the second it changes, and the offset as the day ends."""

    def offset(second: int) -> float:
        local = (EPOCH + timedelta(0, second)).astimezone(clock)
        return (local.utcoffset() or timedelta()).total_seconds()

    start, stop = day * DAY, (day + 1) * DAY
    before, after = offset(start), offset(stop)
    if before == after:
        return before, stop, after
    wait = bisect_left(range(start, stop), True, key=lambda second: offset(second) == after)
    return before, start + wait, after
