"""What is particular to the boosted model."""

import pickle
import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import TimeSeriesSplit

import rarefit
from rarefit import BoostedHypergraphClassifier as Boosted
from rarefit import MetricLogisticRegression
from rarefit.boosted import training
from rarefit.metrics import RecallAtAlertRate
from tests import samples


def crossed(n_rows, seed=0):
    """Positives where two columns are both far out, with the same sign."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 5))
    return X, rng.random(n_rows) < expit(4 * X[:, 0] * X[:, 1] - 6)


def auc(model, X, y):
    return roc_auc_score(y, model.decision_function(X))


def raw_scores(model, X):
    return model._map(X, model._fitted.model.scores)


def test_an_interaction_is_learned():
    model = Boosted().fit(*crossed(6000))
    assert auc(model, *crossed(6000, 1)) > 0.96
    assert model.feature_importances_[:2].min() > 2 * model.feature_importances_[2:].max()


def test_a_trend_along_many_columns_is_followed_as_by_a_line():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(23_000, 20))
    y = rng.random(len(X)) < expit(X.sum(1) / 2 - 4)
    boosted, linear = (E().fit(X[:3000], y[:3000]) for E in (Boosted, MetricLogisticRegression))
    assert auc(boosted, X[3000:], y[3000:]) > auc(linear, X[3000:], y[3000:]) - 0.005


@pytest.mark.parametrize("cv", [None, 2])
def test_the_alert_rate_is_the_averages_where_members_have_memorised_their_rows(cv):
    errors = []
    for seed in range(6):
        X = np.random.default_rng(seed).normal(size=(2200, 500))
        model = Boosted(RecallAtAlertRate(0.3), cv=cv).fit(X[:200], np.arange(200) % 5 == 0)
        table = model.estimate()
        estimate = dict(zip(table["metric"], table["estimate"], strict=True))
        errors.append(estimate["alert_rate"] - model.predict(X[200:]).mean())
    assert abs(np.mean(errors)) < 0.07


def test_rounds_follow_the_signal():
    X, y = crossed(6000)
    assert 2 * Boosted().fit(X[:, 2:], y).n_iter_ < Boosted().fit(X, y).n_iter_


def test_the_newest_rows_are_learned_though_no_fold_trains_on_them():
    X, y = crossed(9000)
    X[:, 4] = (np.arange(9000) > 8000) & (X[:, 4] > 1)
    y |= X[:, 4] == 1
    model = Boosted("f1", cv=TimeSeriesSplit(4)).fit(X, y)
    assert model.predict([[0, 0, 0, 0, 1], [0, 0, 0, 0, 0]]).tolist() == [True, False]


@pytest.mark.parametrize(("spread", "least_gain"), [(0, -0.005), (1.5, 0.02)])
@pytest.mark.parametrize("max_order", [None, 1])
def test_thousands_of_categories_help_or_do_no_harm(spread, least_gain, max_order):
    rng = np.random.default_rng(0)
    shops, x = (10_000 * rng.random(60_000) ** 2).astype(int), rng.normal(size=60_000)
    y = rng.random(60_000) < expit(1.5 * x + rng.normal(0, spread, 10_000)[shops] - 3.5)
    X, scores = pd.DataFrame({"x": x, "shop": pd.Categorical(shops)}), []
    for table in (X[["x"]], X):
        model = Boosted(max_order=max_order).fit(table[:40_000], y[:40_000])
        scores.append(average_precision_score(y[40_000:], model.decision_function(table[40_000:])))
    assert scores[1] - scores[0] > least_gain
    assert model.edges_["conditions"].str.contains("shop").any() or not spread


def wavy(n_rows=3000):
    """Both numbers rise and fall, so that a constraint has something to forbid."""
    X, y = samples.customers(n_rows)
    X["when"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(n_rows) * 7 % 999, "h")
    flips = (np.sin(X["spend"] / 2) > 0.8) & (X["age"] % 20 < 9) | (X["when"].dt.hour == 3)
    return X, np.where(y.astype(bool) ^ flips, "churn", "stay")


@pytest.mark.parametrize("max_order", [None, 1, 2])
@pytest.mark.parametrize("pos_label", ["churn", "stay"])
@pytest.mark.parametrize("direction", [1, -1])
def test_monotone_columns_are_exactly_so(direction, pos_label, max_order):
    X, y = wavy()
    directions = {"spend": direction, 2: -direction, "when": direction}
    model = Boosted(max_order=max_order, monotonic_cst=directions, pos_label=pos_label).fit(X, y)
    rises = []
    for column, sign in zip(["spend", "age", "when"], directions.values(), strict=True):
        grid = X[column].dropna().sort_values()[::10].to_numpy()
        rows = X.iloc[np.arange(40).repeat(len(grid))].assign(**{column: np.tile(grid, 40)})
        chances = model.predict_proba(rows)[:, int(pos_label == "stay")].reshape(40, -1)
        rises.append(sign * np.diff(chances))
    assert np.hstack(rises).min() >= 0
    assert np.hstack(rises).max() > 0


def test_directions_as_a_list_or_a_dict_and_from_a_file(tmp_path):
    X, y = samples.customers()
    expected = Boosted(monotonic_cst={"spend": 1, "age": -1}).fit(X, y).predict_proba(X)
    for given in ([1, 0, -1, 0, 0], np.array([1, 0, -1, 0, 0]), {0: 1, -3: -1, "plan": 0}):
        Boosted(monotonic_cst=given).fit(X, y).save(tmp_path / "model")
        loaded = rarefit.load(tmp_path / "model")
        assert_array_equal(loaded.monotonic_cst, given)
        assert_array_equal(loaded.predict_proba(X), expected)


@pytest.mark.parametrize(
    ("directions", "message"),
    [
        ({"plan": 1}, "'plan', whose categories have no order"),
        ({"spent": 1}, "'spent', which is not a column"),
        ({"spend": 1, 0: -1}, "'spend' two directions"),
        ({"spend": "up"}, "must be -1, 0 or 1"),
        ([1, 0], "2 items for 5 columns"),
    ],
)
def test_bad_directions(directions, message):
    with pytest.raises(ValueError, match=message):
        Boosted(monotonic_cst=directions).fit(*samples.customers())


def test_a_direction_needs_a_clear_positive_class():
    model, (X, y) = Boosted(monotonic_cst={0: 1}), samples.numbers()
    with pytest.raises(ValueError, match="needs two classes"):
        model.fit(*samples.three_classes())
    with pytest.raises(ValueError, match="which class monotonic_cst is about"):
        model.fit(X, 1 - y)


def meets(X, conditions):
    """The rows that a hyperedge's text describes."""
    query = re.sub(r"(\w+) is not missing", r"\1.notna()", conditions)
    query = re.sub(r"(\w+) is missing", r"\1.isna()", query).replace("missing", "'gap'")
    query = re.sub(r"(\w+) (not )?in \{(.*?)\}", r"\2\1.isin([\3])", query)
    names = {name: X[name].fillna("gap") if name == "zone" else X[name] for name in X}
    return pd.eval(query, engine="python", local_dict=names).to_numpy(bool)


@pytest.mark.parametrize("max_order", [None, 1])
def test_the_hyperedges_are_the_model(max_order):
    X, y = samples.customers(150)
    X = X.assign(active=X["active"].astype(int))
    model = Boosted(max_order=max_order, cv=3).fit(X, np.array(["stay", "churn"])[y])
    edges = model.edges_
    is_met = np.array([meets(X, text) for text in edges["conditions"]])
    assert len(edges) == model.n_edges_ == edges["conditions"].nunique()
    assert_allclose(model.intercept_ + edges["vote"] @ is_met, model.contributions(X).sum(axis=1))
    assert_allclose(edges["support"], is_met.sum(1), atol=1e-4)
    assert_array_equal(edges["class"], np.where(edges["vote"] > 0, "churn", "stay"))
    churn, stay = (is_met[:, y == label].mean(1) for label in (1, 0))
    own = np.where(edges["vote"] > 0, churn, stay) / (churn + stay).clip(1e-9)
    assert_allclose(edges["confidence"], own, atol=1e-6)
    assert_array_equal(edges["region"] == "lower", own == 1)

    found = model.explain(X, n_edges=3)
    sizes = np.sort(abs(edges["vote"].to_numpy()) * is_met.T)[:, :-4:-1]
    assert_array_equal(abs(found["vote"]), sizes[sizes > 0])
    assert is_met[found["edge"], found["row"]].all()
    assert_array_equal(found["conditions"], edges["conditions"][found["edge"]])
    assert_array_equal(pickle.loads(pickle.dumps(model)).explain(X, 3), found)


@pytest.mark.parametrize("max_order", [1, 2, 3])
def test_max_order_is_the_most_columns_in_a_hyperedge(max_order):
    X, y = wavy()
    texts = Boosted(max_order=max_order).fit(X, y).edges_["conditions"]
    assert sum(texts.str.contains(name) for name in X).max() == max_order
    assert texts.str.contains(r"when hour in \{.*3").any()
    assert texts.str.contains("when (?:<=|>) 2024-").any()


def test_a_scorecard_has_one_hyperedge_a_column_for_each_row():
    X, y = samples.customers(3000)
    found = Boosted(max_order=1).fit(X, y).explain(X, n_edges=100)
    for name in X:
        assert found["row"][found["conditions"].str.contains(name)].is_unique
    assert auc(Boosted(max_order=1).fit(*crossed(6000)), *crossed(6000, 1)) < 0.95


def test_the_hyperedges_of_three_classes():
    X, y = samples.three_classes()
    model = Boosted().fit(X, y)
    found = pd.DataFrame(model.explain(X[:9], n_edges=10**6))
    votes = found.pivot_table("vote", "row", "class", "sum").to_numpy()
    assert_allclose(expit(model.intercept_ + votes), np.exp(raw_scores(model, X[:9])))


def test_a_long_table_is_sampled_and_keeps_its_rare_rows(monkeypatch):
    monkeypatch.setattr(training, "COMMON_ROWS", 4000)
    monkeypatch.setattr(training, "RARE_ROWS", 4000)
    (X, y), (new, truth) = samples.numbers(200_000, shift=-8), samples.numbers(200_000, 5, 1, -8)
    tracemalloc.start()
    model = Boosted().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes
    assert auc(model, new, truth) > roc_auc_score(truth, new[:, :2] @ [2.5, -1.5]) - 0.005
    assert model.predict_proba(new)[:, 1].mean() == pytest.approx(y.mean(), rel=0.1)


def test_sparse_input_stays_sparse_and_has_a_widest():
    X = sparse.random_array((20_000, 1000), density=0.005, format="csr", random_state=0)
    y = X[:, :10].sum(1) > 0
    tracemalloc.start()
    assert Boosted("f1").fit(X, y).score(X, y) > 0.98
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 20_000 * 1000
    with pytest.raises(ValueError, match="up to 4096 columns, not 5000"):
        Boosted().fit(sparse.hstack([X] * 5), y)
