"""A new operating point, and recalibration."""

from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import confusion_matrix

import rarefit
from rarefit import InfeasibleConstraintError, MetricLogisticRegression, papers
from rarefit.metrics import Confusion, Cost, PrecisionAtRecall, RecallAtAlertRate, RecallAtPrecision
from tests import samples

X, y = samples.numbers(4000)
NEW, TRUTH = samples.numbers(40_000, seed=1)
RATES = ["alert_rate", "precision", "recall", "fpr", "f1", "gmean"]


def estimated(model):
    table = model.estimate()
    return dict(zip(table["metric"], table["estimate"], strict=True))


@pytest.mark.parametrize("metric", ["f1", Cost(fp=1, fn=9), RecallAtPrecision(0.7)], ids=str)
def test_with_metric_moves_only_the_threshold(Classifier, metric, tmp_path):
    model = Classifier(cv=5).fit(X, y)
    threshold = model.threshold_
    model.save(tmp_path / "model")
    moved, refitted = rarefit.load(tmp_path / "model").with_metric(metric), Classifier(metric, cv=5)
    assert moved.get_params() == refitted.get_params()
    assert_array_equal(moved.predict_proba(NEW), model.predict_proba(NEW))
    assert moved.score(NEW, TRUTH) == pytest.approx(refitted.fit(X, y).score(NEW, TRUTH), abs=0.04)
    assert refitted.with_metric("mcc").with_metric(metric).threshold_ == refitted.threshold_
    assert model.with_metric(metric).threshold_ == moved.threshold_
    assert (model.threshold_, model.metric) == (threshold, "gmean")


def test_with_metric_refuses_what_fit_does(Classifier):
    with pytest.raises(InfeasibleConstraintError, match="out of reach"):
        Classifier().fit(X[:500], y[:500]).with_metric(RecallAtPrecision(0.999))
    with pytest.raises(ValueError, match="pos_label=0 or pos_label=1"):
        Classifier().fit(X, 1 - y).with_metric(Cost(fp=1, fn=9))
    several = Classifier().fit(*samples.three_classes())
    assert several.with_metric("f1").threshold_.shape == (3,)
    for call in (several.operating_points, lambda: several.with_metric(Cost(fp=1, fn=9))):
        with pytest.raises(ValueError, match=r"needs? two classes"):
            call()


def test_each_operating_point_is_the_estimate_at_its_threshold(Classifier):
    model = Classifier().fit(X, np.array(["stay", "churn"])[y])
    points = pd.DataFrame(model.operating_points())
    assert list(points) == ["threshold", *RATES]
    assert (points["threshold"].diff()[1:] < 0).all()
    assert points["alert_rate"].iloc[-1] == pytest.approx(1)
    for _, point in points[20::60].iterrows():
        model.threshold_ = point["threshold"]
        assert_allclose([estimated(model)[rate] for rate in RATES], point[RATES])
        is_alert = model.predict(NEW) == "churn"
        assert point["alert_rate"] == pytest.approx(is_alert.mean(), abs=0.03)
        assert point["fpr"] == pytest.approx(is_alert[TRUTH == 0].mean(), abs=0.03)


def test_a_models_own_rows_give_no_operating_points():
    model = MetricLogisticRegression(C=1).fit(X, y)
    for call in (model.operating_points, lambda: model.with_metric(RecallAtAlertRate(0.1))):
        with pytest.raises(ValueError, match="cv=5"):
            call()
    assert len(model.recalibrated(NEW, TRUTH).operating_points()["recall"]) > 100


@pytest.mark.parametrize("name", ["linear", "hypergraph", "published-hypergraph"])
def test_a_format_1_model_is_recalibrated_first(name):
    model = rarefit.load(Path(__file__).with_name("saved") / f"{name}-1.rarefit")
    for call in (model.operating_points, lambda: model.with_metric("f1")):
        with pytest.raises(ValueError, match="recalibrated"):
            call()
    rows, labels = samples.customers(3000)
    renewed = model.recalibrated(rows, np.array(["stay", "churn"])[labels])
    assert (
        0.08 < (renewed.with_metric(RecallAtAlertRate(0.2)).predict(rows) == "churn").mean() < 0.2
    )


def test_a_published_model_is_calibrated_for_a_new_metric():
    model = papers.ld_gm(cv=5).fit(X, y).with_metric(Cost(fp=1, fn=1))
    assert model.predict_proba(NEW)[:, 1].mean() == pytest.approx(y.mean(), abs=0.01)


def test_recalibration_follows_a_drift_and_keeps_the_ranking(Classifier, tmp_path):
    model = Classifier(RecallAtPrecision(0.6)).fit(X, y)
    before, later = model.predict_proba(NEW)[:, 1], samples.numbers(40_000, seed=2, shift=-6)
    model.recalibrated(*samples.numbers(20_000, seed=3, shift=-6)).save(tmp_path / "model")
    renewed = rarefit.load(tmp_path / "model")
    assert model.score(*later) < 0 < renewed.score(*later)
    assert renewed.predict_proba(later[0])[:, 1].mean() == pytest.approx(later[1].mean(), rel=0.08)
    counts = Confusion.of(confusion_matrix(later[1], renewed.predict(later[0])))
    assert estimated(renewed)["recall"] == pytest.approx(counts.recall, abs=0.05)
    assert np.diff(renewed.predict_proba(NEW)[before.argsort(), 1]).min() >= 0
    assert_array_equal(model.predict_proba(NEW)[:, 1], before)


def test_recalibration_on_twenty_positives(Classifier):
    model, ratios = Classifier("f1").fit(X, y), []
    for seed in range(10):
        rows, labels = samples.numbers(600, seed=seed + 5)
        n_rows = labels.cumsum().searchsorted(20) + 1
        renewed = model.recalibrated(rows[:n_rows], labels[:n_rows])
        assert renewed.score(NEW, TRUTH) > model.score(NEW, TRUTH) - 0.06
        ratios.append(renewed.predict_proba(NEW)[:, 1].mean() / TRUTH.mean())
    assert_allclose(ratios, 1, atol=0.45)


def test_recalibration_takes_weights_dask_and_three_classes(Classifier):
    model = Classifier().fit(*samples.three_classes())
    rows, labels = samples.three_classes(6000, seed=1)
    weights = np.where(labels == 2, 3.0, 1) * (np.arange(6000) % 2)
    expected = model.recalibrated(rows, labels, weights).predict_proba(rows)
    assert_allclose(weights @ expected, np.bincount(labels, weights), rtol=0.02)
    lazy = da.from_array(rows, (1000, -1)), da.from_array(labels, 2500)
    for arguments in ((*lazy, weights), (rows[1::2], labels[1::2], 7 * weights[1::2])):
        assert_allclose(model.recalibrated(*arguments).predict_proba(rows), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("labels", "message"),
    [(y * 0, r"none of \[1\]"), (y * 2, r"not fitted on: \[2\]"), (y[1:], "inconsistent")],
)
def test_recalibration_refuses_bad_labels(labels, message):
    with pytest.raises(ValueError, match=message):
        MetricLogisticRegression(PrecisionAtRecall(0.5)).fit(X, y).recalibrated(X, labels)


def test_with_metric_takes_a_heavily_weighted_rare_class_as_positive(Classifier):
    model = Classifier("f1", cv=5).fit(X, y, sample_weight=1 + 40 * y)
    assert model.with_metric("mcc").with_metric("f1").threshold_ == model.threshold_
