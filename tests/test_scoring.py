"""Metric objects as scikit-learn's `scoring=`, against its own scorers."""

import pickle

import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from sklearn import clone, config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, VotingClassifier
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import (
    confusion_matrix,
    f1_score,
    get_scorer,
    make_scorer,
    precision_recall_curve,
    recall_score,
)
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rarefit
from rarefit import MetricLogisticRegression, OperatingPointDisplay
from rarefit.metrics import Blend, FBeta, RecallAtFPR, get_metric
from tests import samples

X, y = samples.numbers()
TEXT = np.array(["stay", "churn"])[y]
WEIGHTS = np.random.default_rng(0).lognormal(size=len(y))
WRAPPERS = {
    "calibrated": lambda model: CalibratedClassifierCV(model, cv=2),
    "fixed": lambda model: FixedThresholdClassifier(model, threshold=0.3),
    "tuned": lambda model: TunedThresholdClassifierCV(model, cv=2, thresholds=5),
    "frozen": FrozenEstimator,
    "calibrated frozen": lambda model: CalibratedClassifierCV(FrozenEstimator(model)),
    "search": lambda model: GridSearchCV(
        make_pipeline(StandardScaler(), CalibratedClassifierCV(model, cv=2)), {}, cv=2
    ),
}


@pytest.fixture
def routing():
    with config_context(enable_metadata_routing=True):
        yield


def routed_scores(scoring, name="sample_weight"):
    model = LogisticRegression().set_fit_request(sample_weight=True)
    params = {"sample_weight": np.ones(len(y))} | {name: WEIGHTS}
    return cross_validate(model, X, y, scoring=scoring, params=params, error_score="raise")


@pytest.mark.parametrize("asked", [True, False, "exposure"])
def test_routed_weights(asked, routing):
    name = asked if isinstance(asked, str) else "sample_weight"
    ours, theirs = (s.set_score_request(sample_weight=asked) for s in (FBeta(), get_scorer("f1")))
    both = routed_scores({"ours": ours, "theirs": theirs}, name)
    assert_allclose(both["test_ours"], both["test_theirs"])
    assert_allclose(routed_scores(ours, name)["test_score"], both["test_theirs"])


def test_routed_weights_are_never_dropped_unasked(routing):
    get_metric("f1").set_score_request(sample_weight=True)
    with pytest.raises(UnsetMetadataPassedError, match="sample_weight"):
        routed_scores(get_metric("f1"))


def test_a_bad_request():
    with pytest.raises(RuntimeError, match="enable_metadata_routing"):
        FBeta().set_score_request(sample_weight=True)
    with config_context(enable_metadata_routing=True), pytest.raises(ValueError, match="alias"):
        FBeta().set_score_request(sample_weight="not a name")


@pytest.mark.parametrize("plain", [FBeta(2), Blend("gmean", "f1"), RecallAtFPR(0.2)], ids=repr)
def test_a_request_is_copied_but_is_no_part_of_the_value(plain, routing, tmp_path):
    metric = clone(plain, safe=False)
    assert metric.set_score_request(sample_weight=True) is metric
    assert (metric, hash(metric), repr(metric)) == (plain, hash(plain), repr(plain))
    for copy in (pickle.loads(pickle.dumps(metric)), clone(metric, safe=False)):
        assert copy.get_metadata_routing().score.requests == {"sample_weight": True}
    MetricLogisticRegression(metric).fit(X, y).save(tmp_path / "model")
    assert rarefit.load(tmp_path / "model").metric == plain


def test_a_dict_of_scorers_with_weights():
    scoring = {"ours": FBeta(), "theirs": "f1"}
    search = GridSearchCV(LogisticRegression(), {}, scoring=scoring, refit="ours")
    results = search.fit(X, y, sample_weight=WEIGHTS).cv_results_
    assert_allclose(results["mean_test_ours"], results["mean_test_theirs"])


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
@pytest.mark.parametrize(
    ("labels", "stated", "positive"), [(1 - y, 0, 0), (TEXT, "stay", "stay"), (TEXT, None, "churn")]
)
def test_a_wrapped_model_keeps_its_positive_class(wrap, labels, stated, positive):
    model = wrap(MetricLogisticRegression(pos_label=stated).fit(X, labels)).fit(X, labels)
    mostly_rare = np.argsort(-y, kind="stable")[: y.sum() * 3 // 2]
    for rows in (slice(None), mostly_rare):
        expected = make_scorer(f1_score, pos_label=positive)(model, X[rows], labels[rows])
        assert FBeta()(model, X[rows], labels[rows]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("model", "labels", "positive"),
    [
        (FixedThresholdClassifier(LogisticRegression(), pos_label=0), 1 - y, 0),
        (BaggingClassifier(MetricLogisticRegression(pos_label=0), 2, random_state=0), 1 - y, 0),
        (VotingClassifier([("only", MetricLogisticRegression(pos_label=1))]), TEXT, "stay"),
        (VotingClassifier([("only", MetricLogisticRegression())]), TEXT, "churn"),
    ],
)
def test_a_wrapper_that_names_the_class_or_numbers_the_labels(model, labels, positive):
    expected = f1_score(labels, model.fit(X, labels).predict(X), pos_label=positive)
    assert FBeta()(model, X, labels) == pytest.approx(expected)


@pytest.mark.parametrize(("labels", "positive"), [(y, 1), (TEXT, "churn")])
def test_tuning_a_threshold(labels, positive):
    def tuned(scoring):
        return TunedThresholdClassifierCV(LogisticRegression(), scoring=scoring).fit(X, labels)

    ours, theirs = (tuned(make_scorer(f, pos_label=positive)) for f in (FBeta().score, f1_score))
    assert ours.best_threshold_ == pytest.approx(theirs.best_threshold_)
    assert tuned(make_scorer(FBeta().score)).best_score_ == pytest.approx(theirs.best_score_)
    with pytest.raises(AttributeError, match=r"make_scorer\(FBeta\(beta=1.0\).score\)"):
        tuned(FBeta())


def test_the_picture_shows_a_wrappers_own_threshold():
    model = FixedThresholdClassifier(MetricLogisticRegression(), threshold=0.3).fit(X, TEXT)
    expected = recall_score(TEXT, model.predict(X), pos_label="churn")
    display = OperatingPointDisplay.from_estimator(model, X, TEXT)
    assert display.counts.recall == pytest.approx(expected)


@pytest.mark.parametrize("stray", ["Yes", "yes ", "maybe"])
def test_a_label_that_the_model_never_saw_is_named(Classifier, stray):
    X, y = samples.numbers()
    labels = np.array(["no", "yes"], object)[y]
    model = Classifier().fit(X, labels)
    labels[0] = stray
    with pytest.raises(ValueError, match=f"not fitted on: \\[{stray!r}\\]"):
        model.score(X, labels)


@pytest.mark.parametrize(
    "wrapper",
    [
        BaggingClassifier(MetricLogisticRegression(), 3, random_state=0),
        VotingClassifier([("only", MetricLogisticRegression())], voting="soft"),
        CalibratedClassifierCV(MetricLogisticRegression(), cv=2),
    ],
    ids=["bagging", "voting", "calibrated"],
)
@pytest.mark.parametrize("names", [["ok", "fraud"], ["good", "risky"]], ids=str)
def test_the_picture_of_a_wrapper_is_about_the_rare_class(wrapper, names):
    rows, is_rare = samples.numbers()
    labels = np.array(names)[is_rare]
    model = wrapper.fit(rows, labels)
    display = OperatingPointDisplay.from_estimator(model, rows, labels)
    pyplot.close(display.figure_)
    tn, fp, fn, tp = confusion_matrix(labels, model.predict(rows), labels=names).ravel()
    assert display.counts == (tp, fp, fn, tn)
    if hasattr(model, "decision_function"):
        scores = model.decision_function(rows) * (1 if names == sorted(names) else -1)
    else:
        scores = model.predict_proba(rows)[:, sorted(names).index(names[1])]
    assert_allclose(display.precision, precision_recall_curve(is_rare, scores)[0])


def test_the_picture_refuses_what_it_would_misread():
    rows, labels = samples.numbers()
    model = MetricLogisticRegression().fit(rows, labels)
    with pytest.raises(ValueError, match=r"not fitted on: \[2\]"):
        OperatingPointDisplay.from_estimator(model, rows, np.where(rows[:, 3] > 1, 2, labels))
    with pytest.raises(ValueError, match="sample_weight needs X and y"):
        OperatingPointDisplay.from_estimator(model, sample_weight=labels + 1)
