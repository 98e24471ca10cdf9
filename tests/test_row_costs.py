"""Costs that name a column."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score

import rarefit
from rarefit import MetricLogisticRegression, papers
from rarefit.metrics import Cost
from tests import samples


def payments(n_rows, seed=0):
    X, y = samples.numbers(n_rows, seed=seed)
    frame = pd.DataFrame(X[:, :3], columns=["a", "b", "c"])
    return frame.assign(amount=np.exp(2 * X[:, 3] + 3), fee=5 * X[:, 4]), y


(X, y), (NEW, TRUTH) = payments(4000), payments(20_000, seed=1)
COST = Cost(fp=5, fn="amount")
COSTS = [COST, Cost(fp="fee", fn="amount", tp="fee"), Cost(fp="fee", fn=3, tp="amount", tn=-1)]


def cells(cost, rows):
    """[true, predicted, row]."""
    tn, fp, fn, tp = (
        rows[c] if isinstance(c, str) else np.full(len(rows), c)
        for c in (cost.tn, cost.fp, cost.fn, cost.tp)
    )
    return np.array([[tn, fp], [fn, tp]])


@pytest.mark.parametrize("cost", COSTS, ids=repr)
@pytest.mark.parametrize("labels", [np.array([0, 1]), np.array(["ok", "fraud"])], ids=str)
def test_each_row_gets_its_cheaper_answer(Classifier, cost, labels, tmp_path):
    Classifier(cost).fit(X, labels[y]).save(tmp_path / "model")
    model, table = rarefit.load(tmp_path / "model"), cells(cost, NEW)
    p = model.predict_proba(NEW)[:, model.classes_.tolist().index(labels[1])]
    called = ((1 - p) * table[0] + p * table[1]).argmin(0)
    assert (model.threshold_, model.metric) == (None, cost)
    assert_array_equal(model.predict(NEW), labels[called])
    assert_array_equal(model.classes_[(model.decision_function(NEW) > 0) * 1], labels[called])
    assert p.mean() == pytest.approx(y.mean(), abs=0.01)
    paid, weights = table[TRUTH, called, np.arange(len(NEW))], abs(NEW["c"])
    assert model.score(NEW, labels[TRUTH]) == pytest.approx(-paid.mean())
    assert model.score(NEW, labels[TRUTH], weights) == pytest.approx(
        -np.average(paid, weights=weights)
    )
    estimate = model.estimate().set_index("metric")
    assert estimate["low"]["alert_rate"] < called.mean() < estimate["high"]["alert_rate"]


def test_costs_by_the_row_beat_their_mean(Classifier):
    by_mean = Classifier(Cost(fp=5, fn=X["amount"].mean())).fit(X, y)
    assert 0.7 * COST(by_mean, NEW, TRUTH) < Classifier(COST).fit(X, y).score(NEW, TRUTH)


def test_with_metric_needs_new_rows_for_an_estimate(Classifier):
    plain = Classifier().fit(X, y)
    model = plain.with_metric(COST)
    assert_array_equal(model.predict(NEW), plain.predict_proba(NEW)[:, 1] > 5 / (5 + NEW["amount"]))
    with pytest.raises(ValueError, match=r"'amount'.*recalibrated"):
        model.estimate()
    renewed = model.recalibrated(NEW, TRUTH)
    assert renewed.estimate()["estimate"][1] == pytest.approx(
        renewed.predict(NEW)[TRUTH == 1].mean()
    )
    assert renewed.with_metric("gmean").threshold_ > 0
    model.threshold_ = plain.threshold_
    assert_array_equal(model.predict(NEW), plain.predict(NEW))


def test_it_scores_any_model_in_searches_and_comparisons():
    folds, peer = StratifiedKFold(3), LogisticRegression(max_iter=1000)
    models = {"ours": MetricLogisticRegression(COST), "peer": peer}
    result = rarefit.compare(models, {"payments": (X, y)}, cv=folds)
    for cost in COSTS:
        expected = [
            cross_val_score(m, X, y, cv=folds, scoring=cost).mean() for m in models.values()
        ]
        assert_allclose(result.table(cost).loc["payments"], expected)
    assert result.ranks(COST).index[0] == "ours"
    with pytest.raises(ValueError, match="column 'price'"):
        result.table(Cost(fp=5, fn="price"))


@pytest.mark.parametrize(
    "kind", [pl.from_pandas, lambda f: dd.from_pandas(f, 3), lambda f: f.to_dict("records")]
)
def test_any_table_with_names(kind):
    model, rows = MetricLogisticRegression(COST).fit(X, y), kind(X)
    assert model.score(rows, y) == pytest.approx(model.score(X, y))
    assert_array_equal(
        np.asarray(model.recalibrated(rows, y).predict(rows)), model.recalibrated(X, y).predict(X)
    )
    if not isinstance(rows, list):
        assert MetricLogisticRegression(COST).fit(rows, y).score(X, y) == pytest.approx(
            model.score(X, y), 0.01
        )


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_gap_or_infinity_names_the_column(Classifier, bad):
    spoilt, model = X.assign(amount=X["amount"].mask(X.index == 7, bad)), Classifier(COST).fit(X, y)
    for call in (
        Classifier(COST).fit,
        model.score,
        model.recalibrated,
        lambda X, y: model.predict(X),
    ):
        with pytest.raises(ValueError, match="'amount'"):
            call(spoilt, y)


def test_a_column_that_is_missing_or_no_amount():
    model = MetricLogisticRegression(COST)
    for rows in (X.drop(columns="amount"), X.to_numpy(), X.assign(amount="much")):
        with pytest.raises(ValueError, match="names column 'amount'"):
            model.fit(rows, y)
        with pytest.raises(ValueError, match="names column 'amount'"):
            COST(model, rows, y)
    with pytest.raises(ValueError, match="needs the rows of X"):
        COST.score(y, y)
    with pytest.raises(ValueError, match="published algorithm sets no threshold"):
        papers.ld_gm().set_params(metric=COST).fit(X, y)


def test_four_plain_costs():
    cost = Cost(fp=3, fn=0, tp=-8, tn=1)
    assert cost.score([1, 1, 0, 0, 0], [1, 0, 1, 0, 0]) == pytest.approx(-(-8 + 0 + 3 + 2) / 5)
    assert MetricLogisticRegression(cost).fit(X, y).threshold_ == pytest.approx(0.2, abs=0.01)
    with pytest.raises(ValueError, match="fn must be a finite number above 2"):
        Cost(fp=1, fn=2, tp=2)
