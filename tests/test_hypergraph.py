"""The default hypergraph: its vote, its growth and its explanations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.special import logit
from sklearn.datasets import make_circles

from rarefit import HypergraphClassifier, papers
from rarefit._data.table import read_table
from rarefit._data.training import TrainingData
from rarefit._validation.sampling import draw_all
from rarefit.hypergraph import training
from rarefit.hypergraph.growth import Growth, share_out
from tests import samples


def points_of(model, X):
    return model._fitted.model.embedding.points(model._fitted.features.encode(read_table(X), 1))


def test_probabilities_are_the_calibrated_smooth_vote(instruction_set):
    X, y = samples.customers()
    model = HypergraphClassifier().fit(X, y)
    calibration, edges = model._fitted.decision.calibration, model.edges_
    distances = cdist(points_of(model, X), points_of(model, edges[list(X)]))
    spans = 2 * np.sqrt((distances**2).mean(1, keepdims=True))
    votes = edges["mass"].to_numpy() * np.exp(-distances / (model.relative_radius_ * spans))
    ratios = np.log(votes[:, edges["class"] == 1].sum(1) / votes[:, edges["class"] == 0].sum(1))
    expected = calibration(3 * np.arcsinh(ratios[:, None] / 3))[:, 0]
    assert_allclose(logit(model.predict_proba(X)[:, 1]), expected, atol=1e-3)


def test_each_round_leaves_what_a_full_search_would_find():
    X, y = samples.three_classes()
    points = X.astype(np.float32)
    growth = Growth(draw_all(TrainingData(X, y)), points, 90, np.random.default_rng(0))
    for _ in range(3):
        before = growth.seeds.copy()
        growth.replace_poor(0.25)
        assert 0 < (growth.seeds != before).sum() <= 90 / 4
        distances = cdist(points, points[growth.seeds])
        distances[growth.seeds, np.arange(90)] = np.inf
        by_class = np.where(y[growth.seeds] == np.arange(3)[:, None], distances[:, None], np.inf)
        assert_array_equal(growth.nearest, by_class.argmin(2))

    nearest, edges = distances.argmin(1), growth.edges()
    related = np.zeros((90, 3))
    np.add.at(related, (nearest, y), 1)
    related[np.arange(90), y[growth.seeds]] += 1
    related /= np.bincount(y)
    assert_allclose(edges.confidences, related[np.arange(90), edges.labels] / related.sum(1))
    assert_allclose(np.bincount(edges.labels, edges.masses), 1)


def test_a_class_that_cannot_use_its_share_passes_it_on():
    assert share_out(100, np.array([1000, 7, 60])).tolist() == [47, 7, 46]
    assert share_out(100, np.array([30, 7])).tolist() == [30, 7]


@pytest.mark.parametrize(("max_edges", "expected"), [(2, 2), (77, 77), (10**6, 600), ("auto", 300)])
def test_max_edges_is_used_when_the_data_can_fill_it(max_edges, expected):
    model = HypergraphClassifier(max_edges=max_edges).fit(*samples.numbers())
    assert model.n_edges_ == len(model.edges_["class"]) == expected


def test_the_model_levels_off_unless_more_is_asked_for():
    X, y = samples.numbers(120_000, 2, shift=-8)
    assert HypergraphClassifier().fit(X, y).n_edges_ == training.MOST_EDGES
    assert HypergraphClassifier(max_edges=20_000, cv=2).fit(X, y).n_edges_ == 20_000


def test_finds_a_ring_among_noise_columns():
    X, y = make_circles((1800, 200), noise=0.1, factor=0.4, random_state=0)
    X = np.column_stack([X, np.random.default_rng(0).normal(size=(2000, 10))])
    model = HypergraphClassifier("f1").fit(X[:1500], y[:1500])
    assert model.score(X[1500:], y[1500:]) > 0.9
    assert model.feature_weights_[:2].min() > 3 * model.feature_weights_[2:].max()


def test_edges_are_in_the_users_terms():
    X, y = samples.customers()
    edges = HypergraphClassifier(max_edges=600).fit(X, np.array(["stay", "churn"])[y]).edges_
    assert list(edges) == ["mass", "class", "confidence", "region", *X]
    merged = edges.merge(X.assign(y=y, active=X.active * 1.0), on=list(X))
    assert len(merged) == 600
    assert ((merged["class"] == "churn") == merged["y"]).all()
    assert ((edges["region"] == "lower") == (edges["confidence"] == 1)).all()


def test_a_users_column_keeps_its_name():
    X, y = samples.customers()
    model = HypergraphClassifier().fit(X.rename(columns={"plan": "class"}), y)
    assert set(model.edges_["class"]) == set(X["plan"])
    assert set(model.edges_["class_"]) == {0, 1}


@pytest.mark.parametrize(
    ("model", "table"),
    [
        (HypergraphClassifier("f1"), samples.numbers),
        (HypergraphClassifier(), samples.three_classes),
        (papers.n_hypergraph(0.1), samples.numbers),
    ],
)
def test_explain_accounts_for_the_prediction(model, table):
    X, y = table(300)
    every = model.fit(X, y).explain(X, n_edges=10**6)
    totals = np.zeros((len(X), len(model.classes_)))
    np.add.at(totals, (every["row"], every["class"]), every["share"])
    assert_allclose(totals.sum(1), 1, atol=1e-3)
    assert_array_equal(totals.argmax(1), model.predict(X))
    assert_array_equal(every["x0"], model.edges_["x0"][every["edge"]])
    distances = cdist(points_of(model, X), model._fitted.model.positions)
    assert_allclose(every["distance"], distances[every["row"], every["edge"]], atol=1e-5)
    assert_allclose(
        model.explain(X[:1], 3)["share"], np.sort(every["share"][every["row"] == 0])[::-1][:3]
    )


def test_a_wide_sparse_matrix_is_refused():
    with pytest.raises(ValueError, match=r"up to 1000 columns.*MetricLogisticRegression"):
        HypergraphClassifier().fit(sparse.eye_array(20, 1001), np.arange(20) % 2)
