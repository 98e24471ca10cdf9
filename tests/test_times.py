"""Reading dates, times of day and durations."""

from datetime import UTC, date, datetime, time, timedelta, timezone
from zoneinfo import ZoneInfo

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from dateutil.tz import gettz
from numpy.testing import assert_array_equal

import rarefit
from rarefit import MetricLogisticRegression
from rarefit._data.results import make_table
from rarefit._data.table import read_table
from rarefit._data.zones import clock_seconds
from tests.reading import CONTAINERS, encoder, partitioned

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")

PARIS = ZoneInfo("Europe/Paris")
# A cell, and its seconds, kind and zone.
CELLS = {
    "date": (date(1970, 1, 3), 172_800, "date", None),
    "naive": (datetime(1969, 12, 31, 23, 59, 58, 500_000), -1.5, "datetime", None),
    "zoned": (datetime(2024, 7, 1, 2, tzinfo=PARIS), 1_719_792_000, "datetime", "Europe/Paris"),
    "utc": (datetime(1970, 1, 1, 1, tzinfo=UTC), 3600, "datetime", "UTC"),
    "time": (time(1, 2, 3, 250_000), 3723.25, "time", None),
    "duration": (timedelta(-1, 0, 250_000), -86_399.75, "duration", None),
}


def read(table):
    seconds, kind, zone = read_table(table).column(0)
    return [None if np.isnan(value) else value for value in seconds], kind, zone


def schema_of(table):
    return encoder(table)._features.schema


def frame_of(name):
    return CONTAINERS["pandas"]([CELLS[name][0], None] * 10)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("name", CELLS)
def test_every_container_gives_the_same_seconds(name, container):
    cell, seconds, kind, zone = CELLS[name]
    assert read(CONTAINERS[container]([None, cell])) == ([None, seconds], kind, zone)


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
@pytest.mark.parametrize(("code", "kind"), [("M", "datetime"), ("m", "duration")])
def test_units(unit, code, kind):
    values = np.array([1_700_000_001, "NaT"], f"{code}8[s]").astype(f"{code}8[{unit}]")
    masked = np.ma.array(values[[0, 0], None], mask=[False, True])
    rows = [[value, 1] for value in values]
    for table in (values[:, None], masked, rows, pd.DataFrame(values), pa.table({"c": values})):
        assert read(table) == ([1_700_000_001, None], kind, None)


@pytest.mark.parametrize(
    ("arrow_type", "ticks", "expected"),
    [
        (pa.date64(), 86_400_000, (86_400, "date", None)),
        (pa.time32("s"), 61, (61, "time", None)),
        (pa.time64("ns"), 1, (1e-9, "time", None)),
        (pa.timestamp("s", "-03:30"), 5, (5, "datetime", "-03:30")),
    ],
)
def test_arrow_types(arrow_type, ticks, expected):
    assert read(pa.table({"c": pa.array([ticks], arrow_type)})) == ([expected[0]], *expected[1:])


@pytest.mark.parametrize(("frequency", "kind"), [("M", "date"), ("D", "date"), ("h", "datetime")])
def test_a_period_is_its_start(frequency, kind):
    frame = pd.DataFrame({"c": pd.PeriodIndex(["1970-02-01", None], freq=frequency)})
    assert read(frame) == read(frame.to_numpy()) == ([31 * 86_400, None], kind, None)


@pytest.mark.parametrize(
    ("zone", "name"),
    [
        ("Asia/Tokyo", "Asia/Tokyo"),
        (gettz("America/New_York"), "America/New_York"),
        (timezone(-timedelta(hours=3, minutes=30), "local"), "-03:30"),
    ],
)
def test_zones_are_named(zone, name):
    frame = pd.DataFrame({"c": pd.to_datetime([5], unit="s", utc=True).tz_convert(zone)})
    cell = datetime.fromtimestamp(5, ZoneInfo(zone) if isinstance(zone, str) else zone)
    assert read(frame) == read([[cell]]) == ([5], "datetime", name)


def test_a_repeated_hour_is_two_instants():
    cells = [datetime(2024, 10, 27, 2, 30, tzinfo=PARIS, fold=fold) for fold in (0, 1)]
    assert read(CONTAINERS["lists"](cells))[0] == [cell.timestamp() for cell in cells]


@pytest.mark.parametrize("zone", ["Europe/Paris", "Australia/Lord_Howe", "Pacific/Apia", "-03:30"])
@pytest.mark.parametrize("step", [900, 86_400 * 3 + 1])
def test_the_wall_clock(zone, step):
    quarters = np.arange(1_293_840_000, 1_325_462_400, step)  # 2011, when Apia skipped a day
    instants = np.concatenate([quarters, quarters - 1])
    local = pd.to_datetime(instants, unit="s", utc=True).tz_convert(zone).tz_localize(None)
    expected = local.as_unit("s").asi8
    assert_array_equal(clock_seconds(np.append(instants, np.nan), zone), [*expected, np.nan])
    assert clock_seconds(instants[:1].astype(float), zone) == expected[0]


def test_the_wall_clock_of_gaps_and_far_dates():
    for seconds, offset in (([], 0), ([np.nan], 0), ([1e12, 0], 3600)):
        assert_array_equal(
            clock_seconds(np.array(seconds), "Europe/Paris"), np.add(seconds, offset)
        )


SAME_SCALE = [{"date", "naive"}, {"zoned", "utc"}, {"time"}, {"duration"}]


@pytest.mark.parametrize("before", CELLS)
@pytest.mark.parametrize("now", CELLS)
def test_a_kind_may_change_only_on_the_same_scale(before, now):
    schema, table = schema_of(frame_of(before)), read_table(frame_of(now))
    assert (schema.numeric, schema.times) == ([0], {0: CELLS[before][2:]})
    if any({before, now} <= names for names in SAME_SCALE):
        assert_array_equal(schema.numbers(table, 0)[:2], [CELLS[now][1], np.nan])
    else:
        with pytest.raises(ValueError, match=r"'c' held .* in fit, but holds"):
            schema.numbers(table, 0)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(("cell", "kind"), [(5, "numbers"), ("2024-01-01", "text")])
def test_dates_are_not_numbers_or_text(container, cell, kind):
    with pytest.raises(ValueError, match=f"'c' held dates .* but holds {kind}"):
        encoder(frame_of("date")).transform(CONTAINERS[container]([cell]))
    with pytest.raises(ValueError, match=r"held (numbers|categories) in fit, but holds dates"):
        encoder(CONTAINERS[container]([cell * 2] * 9)).transform(frame_of("date"))


@pytest.mark.parametrize("gap", [None, np.nan, pd.NaT, np.timedelta64("NaT", "s")])
def test_a_column_of_gaps_has_no_kind(gap):
    model = encoder(frame_of("zoned"))
    expected = model.transform(frame_of("zoned"))[[1]]
    for table in ([[gap]], pd.DataFrame({"c": [gap]})):
        assert_array_equal(model.transform(table), expected)


def test_types_are_merged_over_partitions():
    gaps = pd.DataFrame({"c": [None] * 3})
    for names, expected in [
        (["zoned"], ("datetime", "Europe/Paris")),
        (["date", "naive"], ("datetime", None)),
        (["zoned", "utc"], ("datetime", "UTC")),
    ]:
        parts = [frame_of(name) for name in names]
        whole = [row for part in parts for row in part.astype(object).to_numpy().tolist()]
        assert schema_of(partitioned(gaps, *parts)).times == schema_of(whole).times == {0: expected}


@pytest.mark.parametrize("other", [5.0, "soon", CELLS["zoned"][0], CELLS["duration"][0]])
def test_a_mixed_column_is_named(other):
    cells = [CELLS["naive"][0], other]
    parts = [CONTAINERS["pandas"]([cell] * 9) for cell in cells]
    for table in (CONTAINERS["pandas objects"](cells * 9), partitioned(*parts)):
        with pytest.raises(ValueError, match="'c' mixes dates"):
            encoder(table)


def test_dates_can_be_categories():
    frame = pd.DataFrame({"c": pd.date_range("2024", periods=3).repeat([13, 17, 19])})
    for model in (encoder(frame, categorical_features=["c"]), encoder(frame.astype("category"))):
        found = model.transform(frame)
        assert len(np.unique(found)) == 3
        assert_array_equal(model.transform(frame.c.dt.date.to_frame()), found)


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow", None])
@pytest.mark.parametrize("name", CELLS)
def test_seconds_are_shown_as_they_came(name, backend):
    _, seconds, kind, zone = CELLS[name]
    shown = schema_of(frame_of(name)).shown(0, np.array([np.nan, seconds]))
    table = make_table({"c": shown}, backend)
    if backend == "pandas" and kind == "date":  # for which it has no dtype
        kind = "datetime"
    assert backend is None or nw.from_native(table).implementation.value == backend
    assert read(table if backend else table["c"][:, None]) == ([None, seconds], kind, zone)


def test_a_model_of_dates_is_saved(tmp_path):
    frame = CONTAINERS["polars"]([datetime(2024, 1, day, tzinfo=PARIS) for day in range(1, 31)] * 4)
    y = frame["c"].dt.day() > 24
    MetricLogisticRegression().fit(frame, y).save(tmp_path / "model")
    model = rarefit.load(tmp_path / "model")
    assert model._fitted.schema.times == {0: ("datetime", "Europe/Paris")}
    assert_array_equal(model.predict(frame), y)
