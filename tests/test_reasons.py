"""Contributions, reasons, and the pictures of them."""

from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline

import rarefit
from rarefit import (
    BoostedHypergraphClassifier,
    EffectDisplay,
    MetricLogisticRegression,
    OperatingPointDisplay,
)
from rarefit.metrics import Cost, RecallAtFPR
from tests import samples

X, y = samples.customers(2000)
X.loc[::50, "spend"] = 9999
X["when"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(2000) * 7 % 999, "h")
X.index += 100
LABELS = np.array(["stay", "churn"])[y]


@pytest.fixture(
    params=[MetricLogisticRegression, BoostedHypergraphClassifier], ids=["linear", "boosted"]
)
def Additive(request):
    return request.param


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def score_of(model, rows):
    fitted = model._fitted
    return fitted.decision.calibration.linear(model._map(rows, fitted.model.scores))[:, 0]


@pytest.mark.parametrize("weights", [None, np.arange(2000) % 5 * (1 + (X["plan"] == "pro"))])
def test_contributions_add_up_and_average_zero(Additive, weights, tmp_path):
    Additive().fit(X, LABELS, weights).save(tmp_path / "model")
    model = rarefit.load(tmp_path / "model")
    table = model.contributions(X)
    assert list(table) == [*X, "baseline"]
    assert table.index.equals(X.index)
    assert_allclose(table.sum(axis=1), score_of(model, X), atol=1e-9)
    assert_allclose(np.average(table[X.columns], 0, weights), 0, atol=1e-6)
    assert np.diff(model.predict_proba(X)[table.sum(axis=1).argsort(), 0]).min() > -1e-12
    assert table["plan"][X["plan"] == "pro"].min() > 0
    odd = X[:3].assign(plan="new", spend=[np.nan, -1e9, 1e9], when=pd.NaT)
    assert_allclose(model.contributions(odd).sum(axis=1), score_of(model, odd), atol=1e-9)
    with pytest.raises(ValueError, match="'age' contains infinity"):
        model.contributions(X.assign(age=np.inf))


def test_a_linear_contribution_is_the_weight_times_the_distance_from_the_mean():
    rows, labels = samples.numbers()
    model = MetricLogisticRegression().fit(rows, labels)
    found = pd.DataFrame(model.contributions(rows)).drop(columns="baseline")
    assert_allclose(found, model.coef_ * (rows - rows.mean(0)), atol=1e-9)


def test_sparse_and_long_tables(Additive):
    rows, labels = samples.numbers(150_000)
    rows[abs(rows) < 1] = 0
    model = Additive().fit(sparse.csr_array(rows[:3000]), labels[:3000])
    for kind in (sparse.csr_array, np.asfortranarray):
        table = pd.DataFrame(model.contributions(kind(rows)))
        assert_allclose(table.sum(axis=1), score_of(model, rows), atol=1e-9)
        assert_allclose(table[:3000].mean()[:5], 0, atol=1e-6)
        found = model.reasons(kind(rows), top=1)
        assert_array_equal(
            found["value"], rows[found["row"], table.iloc[found["row"], :5].to_numpy().argmax(1)]
        )


def test_a_column_that_a_rows_hyperedges_do_not_use_gets_no_credit():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({name: rng.choice(["u", "v"], 3000) for name in ("aa", "bb", "cc")})
    model = BoostedHypergraphClassifier().fit(
        rows.assign(dd="u"), (rows["aa"] + rows["bb"]) == "uv"
    )
    rows = rows.assign(dd="u").drop_duplicates()
    texts = model.explain(rows, 10**6).groupby("row")["conditions"].sum()
    is_used = np.transpose([texts.str.contains(name) for name in rows])
    assert not is_used.all()
    assert not model.contributions(rows)[rows.columns].to_numpy()[~is_used].any()


def test_a_scorecards_contribution_depends_on_its_column_alone():
    model = BoostedHypergraphClassifier(max_order=1).fit(X, y)
    table, shuffled = model.contributions(X), X.sample(frac=1, random_state=0).set_index(X.index)
    for name in X:
        assert_array_equal(
            model.contributions(shuffled.assign(**{name: X[name]}))[name], table[name]
        )


def test_reasons_are_the_largest_contributions_above_zero(Additive):
    model = Additive().fit(X, LABELS)
    table, found = model.contributions(X)[X.columns].to_numpy(), model.reasons(X, top=3)
    assert list(found) == ["row", "rank", "column", "value", "contribution"]
    largest = np.sort(table)[:, :-4:-1]
    assert_array_equal(found["contribution"], largest[largest > 0])
    assert_array_equal(found["rank"], np.nonzero(largest > 0)[1] + 1)
    for row, _, name, value, contribution in found[:300].itertuples(index=False):
        assert table[row, X.columns.get_loc(name)] == contribution
        assert value == X[name].iloc[row] or (pd.isna(value) and pd.isna(X[name].iloc[row]))
    for same in (dd.from_pandas(X, 3), X.to_dict("records")):
        assert_array_equal(model.reasons(same, top=3)["contribution"], found["contribution"])
    assert not len(model.reasons(X[:0]))


def test_polars_and_a_column_named_baseline(Additive):
    rows = pl.from_pandas(X.rename(columns={"plan": "baseline"}))
    model = Additive().fit(rows, y)
    assert model.contributions(rows).columns == [*rows.columns, "baseline_"]
    assert "pro" in model.reasons(rows).filter(column="baseline")["value"]


def test_what_has_no_contributions(Additive):
    rows, labels = samples.three_classes()
    with pytest.raises(ValueError, match="need two classes"):
        Additive().fit(rows, labels).contributions(rows)
    with pytest.raises(ValueError, match="format 1"):
        rarefit.load(Path(__file__).with_name("saved") / "linear-1.rarefit").reasons(X)


def test_the_picture_of_effects(Classifier):
    rows = X.rename(columns={"plan": r"$\plan$"}).replace("pro", r"$\pro$")
    display = EffectDisplay.from_estimator(Classifier().fit(rows, LABELS), rows, top=6)
    display.figure_.canvas.draw()  # which mathematics that cannot be parsed would stop
    assert display.names[0] == "spend"
    assert [ax.get_xlabel() for ax in display.axes_] == display.names
    values, effects = display.values[0], display.effects[0]
    assert np.corrcoef(values[values < 99], effects[values < 99])[0, 1] > 0.85
    place = display.names.index(r"$\plan$")
    assert display.effects[place][display.values[place] == r"$\pro$"].mean() > 0.5


def test_the_picture_of_effects_for_arrays(Classifier):
    rows, labels = samples.numbers(5000)
    for kind in (np.asarray, sparse.csr_array):
        _, ax = pyplot.subplots()
        display = EffectDisplay.from_estimator(
            Classifier().fit(kind(rows), labels), kind(rows), top=1, ax=ax
        )
        assert display.names[:2] == ["x0", "x1"]
        assert display.figure_.axes == [display.ax_, *display.axes_]


@pytest.mark.parametrize("metric", [RecallAtFPR(0.05), Cost(fp=5, fn="spend")], ids=repr)
def test_the_operating_point_from_the_kept_curve(Classifier, metric):
    model = Classifier(metric).fit(X, LABELS)
    display = OperatingPointDisplay.from_estimator(make_pipeline(model))
    assert_allclose(
        [display.counts.precision, display.counts.recall], model.estimate()["estimate"][:2]
    )
    assert_array_equal(display.recall[::-1], model.operating_points()["recall"])
    with pytest.raises(ValueError, match="pass X and y"):
        OperatingPointDisplay.from_estimator(FixedThresholdClassifier(model))
