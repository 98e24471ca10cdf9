"""Constraints, costs, calibration and estimates, checked on fresh rows from a known model."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, confusion_matrix
from sklearn.pipeline import make_pipeline

from rarefit import (
    InfeasibleConstraintError,
    MetricLogisticRegression,
    OperatingPointDisplay,
    papers,
)
from rarefit.metrics import (
    Confusion,
    Cost,
    FBeta,
    Metric,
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


@pytest.mark.parametrize("constraint", LIMITS, ids=repr)
def test_a_constraint_holds_on_new_rows_at_little_cost(Classifier, constraint):
    models = [Classifier(constraint).fit(*samples.numbers(3000, seed=seed)) for seed in range(10)]
    scores = np.array([model.score(NEW, TRUTH) for model in models])
    cuts = np.quantile(CHANCES, np.linspace(0.6, 0.99, 80))
    best = max(constraint.score(TRUTH, cut < CHANCES) for cut in cuts)
    assert (scores > 0).sum() >= 8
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


def test_a_bend_calibrates_a_model_of_the_wrong_shape():
    def table(seed):
        X = np.random.default_rng(seed).normal(size=(60_000, 2))
        chances = 0.02 + 0.5 * expit(6 * X[:, 0] - 7)
        return X, np.random.default_rng(seed + 1).random(len(X)) < chances, chances

    (X, y, _), (new, _, chances) = table(0), table(2)
    found = MetricLogisticRegression().fit(X, y).predict_proba(new)[:, 1]
    plain = LogisticRegression().fit(X, y).predict_proba(new)[:, 1]
    assert abs(found - chances).mean() < 0.6 * abs(plain - chances).mean()


def test_rows_that_are_all_gaps_get_their_own_rate(Classifier):
    X, y = samples.numbers(6000)
    X[::10] = np.nan
    found = Classifier().fit(X, y).predict_proba(X[:1])[0, 1]
    assert found == pytest.approx(y[::10].mean(), abs=0.04)


@pytest.mark.parametrize("seed", range(3))
def test_a_wide_table_scores_as_its_estimate_says(Classifier, seed):
    y = np.arange(4200) % 10 == 0
    X = np.random.default_rng(seed).normal(size=(4200, 2000))
    X[y, :20] += 1
    model = Classifier().fit(X[:200], y[:200])
    estimate = model.estimate()
    assert estimate["low"][3] < model.score(X[200:], y[200:]) < estimate["high"][3]


def test_the_estimate_follows_the_threshold(Classifier):
    model = Classifier().fit(*samples.numbers(6000))
    for threshold in (0.02, 0.3, 0.7):
        model.threshold_ = threshold
        called = model.predict(NEW)
        assert_array_equal(called, model.predict_proba(NEW)[:, 1] > threshold)
        counts = Confusion.of(confusion_matrix(TRUTH, called))
        assert_allclose(
            model.estimate()["estimate"][:2], [counts.precision, counts.recall], atol=0.05
        )


def test_the_estimate_follows_the_thresholds_of_three_classes(Classifier):
    model = Classifier().fit(*samples.three_classes(6000))
    model.threshold_ = [0.01, 0.09, 0.9]
    score = model.score(*samples.three_classes(20_000, seed=1))
    assert model.estimate()["estimate"][3] == pytest.approx(score, abs=0.06)
    assert score < 0.7


@pytest.mark.parametrize("threshold", [5, -1, np.nan, None, "0.5", [0.5, 0.5]])
def test_a_threshold_is_a_probability(Classifier, threshold):
    for table in (samples.numbers, samples.three_classes):
        model = Classifier().fit(*table())
        before = model.threshold_
        with pytest.raises(ValueError, match="threshold_ must"):
            model.threshold_ = threshold
        assert_array_equal(model.threshold_, before)


@pytest.mark.parametrize("constraint", LIMITS, ids=repr)
def test_a_limit_needs_rows_that_were_held_out(Classifier, constraint):
    X, y = samples.numbers(2000)
    with pytest.raises(InfeasibleConstraintError, match="no rows could be held out"):
        Classifier(constraint).fit(X, y, groups=np.where(y, -1, np.arange(2000)))


@pytest.mark.parametrize("model", [papers.ld_gm(), papers.n_hypergraph(0.05)])
def test_a_published_method_refuses_a_limit(model):
    with pytest.raises(ValueError, match="published algorithm sets no threshold"):
        clone(model).set_params(metric=LIMITS[0]).fit(*samples.numbers())


def test_an_alert_budget_is_nearly_all_used(Classifier):
    model = Classifier(RecallAtAlertRate(0.05)).fit(*samples.numbers(100_000))
    assert 0.045 < model.predict(samples.numbers(200_000, seed=1)[0]).mean() <= 0.05


@pytest.mark.parametrize("seed", range(3))
def test_never_to_alert_may_be_the_cheapest(Classifier, seed):
    X = np.random.default_rng(seed).normal(size=(1000, 5))
    with pytest.warns(UserWarning, match="No threshold does better by Cost"):
        model = Classifier(Cost(fp=1000, fn=1)).fit(X, np.arange(1000) < 50)
    assert not model.predict(NEW).any()


@pytest.mark.parametrize("seed", range(3))
def test_a_class_of_two_rows_takes_almost_none(Classifier, seed):
    X, y = samples.numbers(3000, seed=seed)
    y[:2] = 2
    assert (Classifier("f1").fit(X, y).predict(NEW) == 2).mean() < 0.01


class Formula(Metric):
    def __init__(self, formula):
        self.formula = formula

    def value(self, counts):
        return self.formula(*counts)


FORMULAS = {
    "Jaccard with abs": lambda tp, fp, fn, tn: abs(tp) / abs(tp + fp + fn),
    "Youden": lambda tp, fp, fn, tn: tp / (tp + fn) - fp / (fp + tn),
    "profit": lambda tp, fp, fn, tn: (900 * tp - 400 * fp) / (tp + fp + fn + tn),
    "accuracy": lambda tp, fp, fn, tn: (tp + tn) / (tp + fp + fn + tn),
    "the worse recall": lambda tp, fp, fn, tn: np.minimum(tp / (tp + fn), tn / (tn + fp)),
    "clipped": lambda tp, fp, fn, tn: ((tp - fp) / (tp + fn)).clip(0),
    "a loss": lambda tp, fp, fn, tn: -np.hypot(fn / (tp + fn), fp / (fp + tn)),
}


@pytest.mark.parametrize("name", FORMULAS)
def test_a_new_metric_needs_only_a_value(Classifier, name):
    metric = Formula(FORMULAS[name])
    best = max(metric.score(TRUTH, cut < CHANCES) for cut in np.linspace(0.02, 0.8, 40))
    found = Classifier(metric).fit(*samples.numbers(4000)).score(NEW, TRUTH)
    assert found > best - 0.08 * abs(best)


def test_a_metric_that_is_never_finite_is_blamed(Classifier):
    with pytest.raises(ValueError, match=r"Formula.*not finite"):
        Classifier(Formula(lambda tp, fp, fn, tn: tp * np.nan)).fit(*samples.numbers())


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
    counts = Confusion.of(confusion_matrix(TRUTH, model.predict(NEW) == "churn"))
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
    assert Classifier("f1", pos_label=1).fit(X, 1 - y).score(NEW, 1 - TRUTH) >= always


@pytest.mark.parametrize(("cost", "alerts"), [(Cost(fp=1, fn=1e12), 1), (Cost(fp=1e9, fn=1), 0)])
def test_a_lopsided_cost_still_ranks_the_rows(Classifier, cost, alerts):
    with pytest.warns(UserWarning, match="predicts one class"):
        model = Classifier(cost).fit(*samples.numbers(1000))
    assert np.corrcoef(model.predict_proba(NEW)[:, 1], CHANCES)[0, 1] > 0.9
    assert model.predict(NEW).mean() == pytest.approx(alerts, abs=0.001)
