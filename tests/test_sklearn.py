"""The estimators as scikit-learn's users meet them."""

import pickle

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.ensemble import VotingClassifier
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from rarefit import (
    BoostedHypergraphClassifier,
    HypergraphClassifier,
    MetricLogisticRegression,
    ValueDifferenceEncoder,
    papers,
)
from rarefit.metrics import Cost, FBeta, RecallAtFPR
from tests import samples


def expected_failures(estimator):
    if isinstance(estimator, ValueDifferenceEncoder) or estimator.algorithm == "published":
        return {}
    relative = "Weights are relative, so a weight of 2 is not two rows' worth of evidence."
    return {f"check_sample_weight_equivalence_on_{k}_data": relative for k in ("dense", "sparse")}


@pytest.mark.filterwarnings("ignore:No column of X")
@parametrize_with_checks(
    [
        MetricLogisticRegression(),
        HypergraphClassifier(),
        BoostedHypergraphClassifier(),
        ValueDifferenceEncoder(),
        papers.ld_gm(),
    ],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    name, algorithm = check.func.__name__, getattr(estimator, "algorithm", None)
    if name == "check_classifiers_train" and algorithm == "default":
        pytest.skip("It wants predict to be the arg-max, as it is only for some thresholds.")
    if name.startswith("check_sample_weight_equivalence") and algorithm == "published":
        pytest.skip("On its separable table, rounding decides where an unpenalised fit ends.")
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


def test_selectors_find_the_right_columns_among_gaps_and_units(Classifier):
    X, y = samples.numbers(2000, 6)
    X = X[:, [2, 3, 4, 0, 5, 1]] * [1e-6, 1, 1e6, 1e6, 1, 1e-3]
    X[::7, [0, 2]] = np.nan
    for selector in (SelectFromModel(Classifier()), RFE(Classifier(), n_features_to_select=4)):
        assert selector.fit(X, y).get_support()[[3, 5]].all()
    assert SelectFromModel(Classifier()).fit(X, y).get_support().sum() == 2


def test_importances_are_by_column_and_free_of_units(Classifier):
    X, y = samples.customers(3000)
    found = Classifier().fit(X, y).feature_importances_
    assert found.sum() == pytest.approx(1)
    assert found[:3].min() > 2 * found[3:].max()
    assert_allclose(
        Classifier().fit(X.assign(spend=X.spend * 1e6), y).feature_importances_, found, atol=0.01
    )
    assert SelectFromModel(Classifier()).fit(X, y).get_feature_names_out()[0] == "spend"


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: VotingClassifier([("ours", model)]),
        OneVsRestClassifier,
    ],
)
def test_recoded_labels_keep_the_rare_class_positive(Classifier, wrap):
    X, y = samples.numbers(1500)
    labels = np.array(["ok", "fraud"])[y]
    with pytest.warns(UserWarning, match="rare label 0 is taken as positive"):
        found = wrap(Classifier("f1")).fit(X, labels).predict(X)
    assert_array_equal(found, Classifier("f1").fit(X, labels).predict(X))
    for metric in (Cost(fp=1, fn=9), RecallAtFPR(0.1)):
        with pytest.raises(ValueError, match=r"recodes labels.*pos_label=0"):
            wrap(Classifier(metric)).fit(X, labels)
    with pytest.raises(ValueError, match=r"pos_label='fraud'.*recode"):
        wrap(Classifier(pos_label="fraud")).fit(X, labels)


@pytest.mark.filterwarnings("error")
def test_a_common_positive_class_stands_where_it_is_meant_or_does_not_matter(Classifier):
    X, y = samples.numbers()
    assert Classifier("gmean").fit(X, 1 - y).pos_label_ == 1
    assert Classifier("f1", pos_label=1).fit(X, 1 - y).pos_label_ == 1
    assert Classifier("f1").fit(X, y == 0).pos_label_ is True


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
        *(BoostedHypergraphClassifier(max_order=m) for m in (0, 1.5, True)),
        *(BoostedHypergraphClassifier(monotonic_cst=m) for m in (1, "x", {0: 2}, [[1]], [1])),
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
