"""Constraints, costs, calibration and estimates, checked on fresh rows from a known model."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, confusion_matrix
from sklearn.pipeline import make_pipeline

from rarefit import InfeasibleConstraintError, MetricLogisticRegression, OperatingPointDisplay
from rarefit.metrics import (
    Confusion,
    Cost,
    FBeta,
    GMean,
    PrecisionAtRecall,
    RecallAtAlertRate,
    RecallAtFPR,
    RecallAtPrecision,
    get_metric,
)
from tests import samples

NEW, TRUTH = samples.numbers(40_000, seed=1000)
CHANCES = expit(2.5 * NEW[:, 0] - 1.5 * NEW[:, 1] - 4)
LIMITS = [
    RecallAtPrecision(0.7),
    PrecisionAtRecall(0.8),
    RecallAtFPR(0.05),
    RecallAtAlertRate(0.05),
]


def counts_of(truth, called):
    tn, fp, fn, tp = confusion_matrix(truth, called).ravel()
    return Confusion(tp, fp, fn, tn)


@pytest.mark.parametrize("constraint", LIMITS, ids=repr)
def test_a_constraint_holds_on_new_rows_at_little_cost(Classifier, constraint):
    models = [Classifier(constraint).fit(*samples.numbers(3000, seed=seed)) for seed in range(10)]
    scores = np.array([model.score(NEW, TRUTH) for model in models])
    cuts = np.quantile(CHANCES, np.linspace(0.6, 0.99, 80))
    best = max(constraint.score(TRUTH, cut < CHANCES) for cut in cuts)
    assert (scores > 0).sum() >= 7
    assert scores[scores > 0].mean() > 0.8 * best


@pytest.mark.parametrize(
    "constraint", [RecallAtFPR(0.1), RecallAtAlertRate(0.1), PrecisionAtRecall(0.7)]
)
@pytest.mark.parametrize("seed", range(3))
def test_tied_scores_never_break_a_limit(Classifier, constraint, seed):
    rng = np.random.default_rng(seed)
    X = rng.choice(4, (3000, 1), p=[0.6, 0.24, 0.12, 0.04])
    y = rng.random(3000) < np.array([0.01, 0.1, 0.3, 0.7])[X[:, 0]]
    assert Classifier(constraint).fit(X, y).score(X, y) > 0


def test_a_limit_out_of_reach(Classifier):
    X, y = samples.numbers(2000)
    X = X + np.random.default_rng(1).normal(0, 2, X.shape)
    with pytest.raises(
        InfeasibleConstraintError, match=r"Precision 0\.95 is out of reach"
    ) as raised:
        Classifier(RecallAtPrecision(0.95)).fit(X, y)
    best = raised.value.best
    assert f"{best:.3g}" in str(raised.value)
    assert pickle.loads(pickle.dumps(raised.value)).best == best
    closest = Classifier(RecallAtPrecision(0.95, on_infeasible="closest")).fit(X, y)
    assert y.mean() < best <= closest.estimate()["estimate"][0]


@pytest.mark.parametrize("fn", [0.5, 3, 30])
def test_a_cost_is_near_the_least_possible(Classifier, fn):
    cost = Cost(fp=1, fn=fn)
    found = Classifier(cost).fit(*samples.numbers(5000)).score(NEW, TRUTH)
    assert found > 1.12 * cost.score(TRUTH, 1 / (1 + fn) < CHANCES)


@pytest.mark.parametrize("metric", ["gmean", "f1", "mcc", Cost(fp=1, fn=9), *LIMITS], ids=str)
def test_probabilities_are_calibrated(Classifier, metric):
    X, y = samples.numbers(4000)
    found = Classifier(metric).fit(X, y).predict_proba(NEW)[:, 1]
    plain = LogisticRegression().fit(X, y).predict_proba(NEW)[:, 1]
    assert brier_score_loss(TRUTH, found) < 1.04 * brier_score_loss(TRUTH, plain)
    assert found.mean() == pytest.approx(y.mean(), abs=0.01)


def test_sampled_fits_are_calibrated_to_the_real_class_shares(Classifier):
    X, y = samples.numbers(400_000, shift=-8)
    assert Classifier().fit(X, y).predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), rel=0.05)


@pytest.mark.parametrize("metric", ["gmean", "f1"])
def test_intervals_cover_the_truth_with_thirty_positives(Classifier, metric):
    hits, widths = [], []
    for seed in range(30):
        model = Classifier(metric).fit(*samples.numbers(250, seed=seed))
        counts, estimate = counts_of(TRUTH[:9000], model.predict(NEW[:9000])), model.estimate(0.9)
        truth = counts.precision, counts.recall, FBeta().value(counts), GMean().value(counts)
        hits.append((estimate["low"] <= truth) & (truth <= estimate["high"]))
        widths.append(estimate["high"] - estimate["low"])
    assert np.mean(hits, 0).min() >= 0.8
    assert np.mean(widths) < 0.4


@pytest.mark.parametrize("metric", ["gmean", "f1"])
def test_three_classes_match_balanced_softmax(Classifier, metric):
    (X, y), (new, truth) = samples.three_classes(2000), samples.three_classes(20_000, seed=1)
    peer = get_metric(metric)(LogisticRegression(class_weight="balanced").fit(X, y), new, truth)
    model = Classifier(metric, cv=5).fit(X, y)
    assert model.score(new, truth) > peer + (0.01 if metric == "f1" else -0.015)
    assert_allclose(model.predict_proba(new).mean(0), np.bincount(y) / len(y), atol=0.015)
    estimate = model.estimate()
    place = estimate["metric"].tolist().index(metric)
    assert estimate["low"][place] < model.score(new, truth) < estimate["high"][place]


def test_a_metric_that_needs_two_classes_says_so(Classifier):
    for metric in (RecallAtFPR(0.1), Cost(fp=1, fn=2)):
        with pytest.raises(ValueError, match="needs two classes"):
            Classifier(metric).fit(*samples.three_classes())


@pytest.mark.parametrize("constraint", LIMITS, ids=repr)
def test_the_picture(constraint):
    X, y = samples.numbers(3000)
    labels = np.array(["stay", "churn"])
    model = make_pipeline(MetricLogisticRegression(constraint)).fit(X, labels[y])
    display = OperatingPointDisplay.from_estimator(model, NEW, labels[TRUTH], name=r"$\bad$ _name")
    counts = counts_of(TRUTH, model.predict(NEW) == "churn")
    point = counts.recall, counts.precision
    assert_allclose(display.point_.get_xydata(), [point])
    assert np.isclose(display.line_.get_xydata(), point).all(1).any()
    [region] = display.ax_.collections
    assert region.get_paths()[0].contains_point(point) == (constraint.value(counts) < 0)
    display.figure_.canvas.draw()
    assert display.ax_.get_legend().get_texts()[0].get_text() == r"$\bad$ _name"


def test_f1_of_a_positive_class_that_is_the_common_one(Classifier):
    X, y = samples.numbers(300)
    always = FBeta().score(1 - TRUTH, np.ones_like(TRUTH))
    assert Classifier("f1").fit(X, 1 - y).score(NEW, 1 - TRUTH) >= always


@pytest.mark.parametrize(("cost", "alerts"), [(Cost(fp=1, fn=1e9), 1), (Cost(fp=1e9, fn=1), 0)])
def test_a_lopsided_cost_still_ranks_the_rows(Classifier, cost, alerts):
    model = Classifier(cost).fit(*samples.numbers(1000))
    assert np.corrcoef(model.predict_proba(NEW)[:, 1], CHANCES)[0, 1] > 0.9
    assert model.predict(NEW).mean() == pytest.approx(alerts, abs=0.5 if alerts else 0.05)
