"""Dates and durations as features."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rarefit
from rarefit import HypergraphClassifier, MetricLogisticRegression, ValueDifferenceEncoder, papers


def events(n_rows, seed=0, zone="America/New_York"):
    rng = np.random.default_rng(seed)
    spans = pd.to_timedelta(rng.integers(700 * 86_400, size=n_rows), "s")
    when = pd.Series(pd.Timestamp("2022-01-01", tz="UTC") + spans).dt.tz_convert(zone)
    wait = pd.to_timedelta(rng.integers(10**6, size=n_rows), "s")
    return pd.DataFrame({"when": when.mask(rng.random(n_rows) < 0.03), "wait": wait})


X, NEW = events(4000), events(2000, seed=1)
RULES = {
    "instant": lambda X: X.when > "2023-10-01",
    "weekday": lambda X: X.when.dt.day_of_week == 6,
    "hour": lambda X: X.when.dt.hour.isin([3, 17]),
    "duration": lambda X: X.wait < pd.Timedelta(days=1),
}
y = RULES["weekday"](X) & (np.arange(4000) % 3 > 0)


@pytest.mark.parametrize("rule", RULES)
def test_each_part_is_learnt_and_counts_for_its_column(Classifier, rule):
    model = Classifier("f1").fit(X, RULES[rule](X))
    assert model.score(NEW, RULES[rule](NEW)) > 0.96
    assert model.feature_importances_.argmax() == (rule == "duration")


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        pa.table,
        lambda X: X.assign(when=X.when.dt.tz_convert("Asia/Tokyo")),
        lambda X: X.astype(object),
    ],
)
def test_the_training_zone_keeps_the_clock(Classifier, convert, tmp_path):
    model = Classifier().fit(X, y)
    model.save(tmp_path / "model")
    found = rarefit.load(tmp_path / "model").predict_proba(convert(NEW))
    assert_array_equal(found, model.predict_proba(NEW))


def test_dask_gives_the_same_model(Classifier):
    found = Classifier().fit(dd.from_pandas(X, npartitions=3), y.to_numpy()).predict_proba(NEW)
    assert abs(found - Classifier().fit(X, y).predict_proba(NEW)).mean() < 0.005


def test_a_date_is_a_datetime_at_midnight(Classifier):
    days = X[["when"]].assign(when=X.when.dt.tz_localize(None).dt.normalize())
    dates = pl.from_pandas(days).cast(pl.Date)
    found = Classifier().fit(dates, y).predict_proba(days)
    assert_array_equal(found, Classifier().fit(days, y).predict_proba(dates))


@pytest.mark.parametrize("model", [HypergraphClassifier(), papers.n_hypergraph(0.05)], ids=repr)
def test_hyperedges_show_dates(model):
    edges = model.fit(X[:500], y[:500]).edges_
    assert list(edges)[4:] == ["when", "wait", "when_weekday", "when_hour"]
    assert str(edges["when"].dt.tz) == "America/New_York"
    assert edges["when"].dropna().between(X.when.min(), X.when.max()).all()
    assert edges["wait"].dtype.kind == "m"
    assert edges["when_weekday"][edges["class"]].mode()[0] == "Sunday"


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_the_weights_show_dates(convert):
    table = MetricLogisticRegression().fit(convert(X), y).coef_table()
    table = table if convert is pd.DataFrame else table.to_pandas()
    assert table.loc[table["weight"].idxmax(), ["kind", "level"]].tolist() == ["weekday", "Sunday"]
    fills = table[table["kind"] == "number"]["fill_time"].tolist()
    assert abs(pd.Timestamp(fills[0]) - X.when.mean()) < pd.Timedelta(days=3)
    assert abs(pd.Timedelta(fills[1]) - X.wait.mean()) < pd.Timedelta(hours=3)


def test_the_encoder_gives_rates_for_the_weekday_and_hour():
    encoder = ValueDifferenceEncoder().set_output(transform="pandas")
    found, is_dated = encoder.fit_transform(X, y), X.when.notna()
    assert {"when", "when_missing", "when_weekday", "when_hour", "wait"} <= set(found)
    rates = y.groupby(X.when.dt.day_of_week).transform("mean")
    assert_allclose(found["when_weekday"][is_dated], 2 * rates[is_dated])
    assert not np.allclose(found["when_hour"], encoder.transform(X)["when_hour"])  # cross-fitted
