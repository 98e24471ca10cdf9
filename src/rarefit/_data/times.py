"""Dates, times of day and durations as seconds, and back."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from rarefit._data.labels import is_missing
from rarefit._data.zones import DAY, EPOCH, as_tzinfo, within_calendar, zone_name
from rarefit._types import Array, Floats

Kind: TypeAlias = Literal["date", "datetime", "time", "duration"]
# A column's kind and zone.
TimeType: TypeAlias = tuple[Kind, str | None]

_NAIVE_EPOCH = EPOCH.replace(tzinfo=None)
_TIME_CLASSES = (date, time, timedelta, np.datetime64, np.timedelta64)
_TICKS = {"ms": 10**3, "us": 10**6, "ns": 10**9, "ps": 10**12, "fs": 10**15, "as": 10**18}
_WITHIN_A_DAY = re.compile(r"\d*(h|min|[mun]?s)")  # the frequencies of a pandas Period


class Timed(NamedTuple):
    """Seconds since the epoch (in UTC if zoned, else by the wall clock), or since midnight."""

    seconds: Floats  # NaN is a gap
    kind: Kind
    zone: str | None  # an IANA name or "+HH:MM"


def from_array(values: Array, zone: str | None = None) -> Timed:
    """Read datetime64 or timedelta64 of any unit."""
    unit = np.datetime_data(values.dtype)[0]
    ticks = values.astype(f"{values.dtype.kind}8[{unit if unit in _TICKS else 's'}]", copy=False)
    # Whole seconds are split off so that every unit rounds an instant to the same float.
    per_second = _TICKS.get(unit, 1)
    whole, rest = np.divmod(ticks.view(np.int64), per_second)
    seconds = whole + rest / per_second
    seconds[np.isnat(values)] = np.nan
    if values.dtype.kind == "m":
        return Timed(seconds, "duration", None)
    return Timed(seconds, "date" if unit in ("Y", "M", "W", "D") else "datetime", zone)


def period_kind(frequency: str) -> Kind:
    return "datetime" if _WITHIN_A_DAY.fullmatch(frequency) else "date"


def is_time(value_type: type) -> bool:
    name = value_type.__name__
    return name == "Period" or (issubclass(value_type, _TIME_CLASSES) and name != "NaTType")


def from_objects(cells: list[Any], name: object) -> Timed:
    """Read Python, NumPy or pandas scalars, of which at least one `is_time`."""
    seconds = np.full(len(cells), np.nan)
    found: set[TimeType] = set()
    for row, cell in enumerate(cells):
        if is_missing(cell):
            continue
        if not is_time(type(cell)):
            raise mixed_error(name, f"other values, such as {cell!r}")
        seconds[row], kind, zone = _from_object(cell)
        found.add((kind, zone))
    return Timed(seconds, *common_type(found or [("datetime", None)], name))


def _from_object(cell: Any) -> tuple[float, Kind, str | None]:
    if isinstance(cell, np.generic):
        timed = from_array(np.array([cell]))
        return timed.seconds[0], timed.kind, None
    if isinstance(cell, timedelta):
        return _total_seconds(cell), "duration", None
    if isinstance(cell, datetime):
        if cell.tzinfo is None:
            return _total_seconds(cell - _NAIVE_EPOCH), "datetime", None
        return _total_seconds(cell - EPOCH), "datetime", zone_name(cell.tzinfo)
    if isinstance(cell, date):
        return (cell - EPOCH.date()).days * DAY, "date", None
    if isinstance(cell, time):
        return _total_seconds(datetime.combine(EPOCH, cell, None) - _NAIVE_EPOCH), "time", None
    return _total_seconds(cell.start_time - _NAIVE_EPOCH), period_kind(cell.freqstr), None


def _total_seconds(span: timedelta) -> float:
    """Rounded as in `from_array`, and with the nanoseconds that pandas adds."""
    nanoseconds = span.microseconds * 1000 + getattr(span, "nanoseconds", 0)
    return span.days * DAY + span.seconds + nanoseconds / _TICKS["ns"]


def meaning(kind: Kind, zone: str | None) -> str:
    """What the seconds measure, in words. Columns of the same meaning are on the same scale."""
    if kind in ("date", "datetime"):
        return "dates without a time zone" if zone is None else "dates with a time zone"
    return "times of day" if kind == "time" else "durations"


def common_type(found: Iterable[TimeType], name: object) -> TimeType:
    """The type of a column whose cells or partitions have these. Several zones give UTC."""
    types = set(found)
    first, *others = sorted({meaning(*time_type) for time_type in types})
    if others:
        raise ValueError(f"Column {name!r} mixes {first} and {others[0]}. Give it one type.")
    kind, zone = next(iter(types))
    return (kind, zone) if len(types) == 1 else ("datetime", zone and "UTC")


def mixed_error(name: object, others: str) -> ValueError:
    return ValueError(
        f"Column {name!r} mixes dates or durations with {others}. Give it one type, with None or "
        "NaT for missing values."
    )


def shown(seconds: Floats, kind: Kind, zone: str | None) -> Array:
    """As datetime64 or timedelta64; times of day and zoned dates, which NumPy lacks, as objects."""
    seconds = np.asarray(seconds, np.float64)
    if kind == "date":
        return np.rint(seconds / DAY).astype("M8[D]")
    if zone is not None:
        seconds = within_calendar(seconds)
    elif kind == "time":
        seconds = seconds.clip(0, DAY - 1 / _TICKS["us"])
    whole = np.floor(seconds)
    spans = whole.astype("m8[s]") + np.rint((seconds - whole) * _TICKS["us"]).astype("m8[us]")
    if kind == "duration":
        return spans
    if kind == "datetime" and zone is None:
        return np.datetime64(0, "us") + spans
    clock = UTC if zone is None else as_tzinfo(zone)
    cells = [None if span is None else (EPOCH + span).astimezone(clock) for span in spans.tolist()]
    return np.array([cell and cell.time() for cell in cells] if kind == "time" else cells, object)
