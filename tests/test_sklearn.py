"""The estimators as scikit-learn's users meet them."""

import pickle

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from rarefit import HypergraphClassifier, MetricLogisticRegression, ValueDifferenceEncoder, papers
from rarefit.metrics import FBeta
from tests import samples


def expected_failures(estimator):
    if isinstance(estimator, ValueDifferenceEncoder) or estimator.algorithm == "published":
        return {}
    relative = "Weights are relative, so a weight of 2 is not two rows' worth of evidence."
    failures = {
        f"check_sample_weight_equivalence_on_{k}_data": relative for k in ("dense", "sparse")
    }
    if isinstance(estimator, HypergraphClassifier):  # for the linear model, they happen to agree
        failures["check_classifiers_train"] = "predict passes a threshold; it is not the arg-max."
    return failures


@pytest.mark.filterwarnings("ignore:No column of X")
@parametrize_with_checks(
    [MetricLogisticRegression(), HypergraphClassifier(), ValueDifferenceEncoder(), papers.ld_gm()],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("table", [samples.numbers, samples.three_classes])
def test_the_rest_of_check_classifiers_train(Classifier, table):
    X, y = table()
    model = Classifier().fit(X.tolist(), y.tolist())
    called, margins, odds = model.predict(X), model.decision_function(X), model.predict_proba(X)
    assert called.shape == y.shape
    assert (called == y).mean() > 0.8
    assert_allclose(odds.sum(1), 1)
    if odds.shape[1] == 2:
        assert_array_equal(called, margins > 0)
        assert_array_equal(called, odds[:, 1] > model.threshold_)
    else:
        assert_array_equal(called, margins.argmax(1))
        assert_array_equal(called, (odds / model.threshold_).argmax(1))
    for method in (model.predict, model.decision_function, model.predict_proba):
        with pytest.raises(ValueError, match="features"):
            method(X.T)
    with pytest.raises(ValueError, match="inconsistent"):
        model.fit(X, y[1:])


def test_a_bare_search_tunes_the_metric(Classifier):
    X, y = samples.numbers()
    y = np.array(["stay", "churn"])[y]
    grid = {f"{Classifier.__name__.lower()}__random_state": [0, 1]}
    pipeline = make_pipeline(StandardScaler(), Classifier("f1"))
    bare, scored = (
        GridSearchCV(pipeline, grid, scoring=s, cv=2).fit(X, y) for s in (None, FBeta())
    )
    assert bare.best_score_ == scored.best_score_ < 0.8


def test_groups_and_weights_are_routed(Classifier):
    X, y = samples.numbers()
    params = {"groups": np.arange(600) // 6, "sample_weight": np.linspace(1, 2, 600)}
    with config_context(enable_metadata_routing=True):
        model = Classifier().set_fit_request(groups=True, sample_weight=True)
        model.set_score_request(sample_weight=False)
        result = cross_validate(
            model, X, y, cv=GroupKFold(2), params=params, return_estimator=True, return_indices=True
        )
    rows = result["indices"]["train"][0]
    direct = Classifier().fit(X[rows], y[rows], **{k: v[rows] for k, v in params.items()})
    assert_array_equal(result["estimator"][0].predict_proba(X), direct.predict_proba(X))


def test_pickle_and_joblib(Classifier, tmp_path):
    X, y = samples.customers()
    model = Classifier().fit(X, y)
    expected = model.predict_proba(X)
    joblib.dump(model, tmp_path / "model")
    for copy in (pickle.loads(pickle.dumps(model)), joblib.load(tmp_path / "model", mmap_mode="r")):
        assert_array_equal(copy.predict_proba(X), expected)


def test_a_failed_fit_changes_nothing(Classifier):
    X, y = samples.customers()
    model = Classifier().fit(X, y)
    before = dict(vars(model))
    with pytest.raises(ValueError, match="one class"):
        model.fit(X[["spend"]], y * 0)
    assert vars(model).keys() == before.keys()
    assert all(vars(model)[name] is value for name, value in before.items())


def test_verbose_shows_a_bar(Classifier, capsys):
    Classifier().fit(*samples.numbers())
    assert capsys.readouterr() == ("", "")
    Classifier(verbose=True).fit(*samples.numbers())
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    "model",
    [
        *(MetricLogisticRegression(C=C) for C in (0, -1, "best", np.nan)),
        *(HypergraphClassifier(relative_radius=w) for w in (0, "wide")),
        *(HypergraphClassifier(max_edges=m) for m in (1, 2.5)),
        HypergraphClassifier(min_confidence=2),
        HypergraphClassifier(cv=1),
        HypergraphClassifier(n_threads=0),
        MetricLogisticRegression(algorithm="new"),
        MetricLogisticRegression(metric="auc"),
        MetricLogisticRegression(categorical_features=["absent"]),
        ValueDifferenceEncoder(smoothing=-1),
    ],
    ids=repr,
)
def test_a_bad_parameter_is_named(model):
    name = repr(model).partition("(")[2].partition("=")[0]
    with pytest.raises(ValueError, match=name):
        model.fit(*samples.numbers())
