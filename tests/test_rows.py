"""Labels, weights, groups and folds as people have them."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import clone
from sklearn.exceptions import DataConversionWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit

from rarefit import MetricLogisticRegression, ValueDifferenceEncoder, papers
from tests import samples

X, y = samples.numbers()
NEW, TRUTH = samples.numbers(4000, seed=1)

PAIRS = [(False, True), (-1, 1), (1, 2), (2, 1), (0.0, 1.0), ("ok", "fraud"), ("a", "b")]
HOLDERS = [
    np.array,
    list,
    pl.Series,
    lambda labels: pd.Series(labels, index=np.arange(len(labels))[::-1]),
    lambda labels: pd.Series(labels, dtype="category"),
    lambda labels: pd.Series(labels).convert_dtypes(),
]


@given(st.sampled_from(PAIRS), st.sampled_from(HOLDERS))
def test_any_labels_give_the_same_decisions(Classifier, pair, holder):
    labels = [pair[k] for k in y]
    model, plain = Classifier("f1").fit(X, holder(labels)), Classifier("f1").fit(X, y)
    assert model.pos_label_ == pair[1]
    assert model.predict(X).tolist() == [pair[k] for k in plain.predict(X)]
    assert_array_equal(model.predict(X), model.classes_[(model.decision_function(X) > 0) * 1])
    assert_allclose(model.predict_proba(X)[:, int(pair[1] > pair[0])], plain.predict_proba(X)[:, 1])
    assert model.score(X, holder(labels)) == pytest.approx(f1_score(y, plain.predict(X)))


def test_a_column_vector_and_an_explicit_positive_class(Classifier):
    with pytest.warns(DataConversionWarning):
        model = Classifier("f1", pos_label=0).fit(X, 1 - y[:, None])
    assert_array_equal(model.predict(X), 1 - Classifier("f1").fit(X, y).predict(X))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, y * 0), "only one class"),
        ((X, y, y), "only one class"),
        ((X, np.where(y, np.nan, 1)), "missing"),
        ((X, [None, *y[1:].astype(str)]), "missing"),
        ((X, pd.array([None, *y[1:]], "Int64")), "missing"),
        ((X, X[:, 0]), "continuous"),
        ((X[:0], y[:0]), "no rows"),
        ((X, y, -np.ones(600)), "negative"),
        ((X, y, np.full(600, np.nan)), "NaN"),
        ((X, y, np.zeros(600)), "zero"),
        ((X, y, None, np.arange(5)), "groups has 5"),
    ],
)
def test_the_cause_is_named(Classifier, arguments, message):
    for estimator in (Classifier(), ValueDifferenceEncoder()):
        with pytest.raises(ValueError, match=message):
            estimator.fit(*arguments)


def test_an_absent_pos_label(Classifier):
    with pytest.raises(ValueError, match="pos_label='fraud'"):
        Classifier(pos_label="fraud").fit(X, y)


@pytest.mark.parametrize("metric", ["gmean", "f1"])
@pytest.mark.parametrize(("n_rows", "n_rare"), [(2, 1), (200, 1), (200, 2), (200, 5), (100_000, 1)])
def test_very_few_positives(Classifier, metric, n_rows, n_rare):
    y = np.arange(n_rows) < n_rare
    X = np.random.default_rng(0).normal(size=(n_rows, 4)) + 3 * y[:, None]
    called = Classifier(metric).fit(X, y).predict(X)
    assert called[y].any()
    assert called[~y].mean() < 0.2


@given(st.integers(0, 999), st.integers(1, 6), st.sampled_from(["gmean", "f1", "mcc"]))
def test_noise_never_gives_one_class_silently(Classifier, seed, n_rare, metric):
    X = np.random.default_rng(seed).normal(size=(80, 3))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        called = Classifier(metric).fit(X, np.arange(80) < n_rare).predict(X)
    assert len(set(called)) == 2 or "predicts one class" in str(caught[0].message)


@pytest.mark.parametrize("metric", ["gmean", "f1", "mcc"])
@pytest.mark.parametrize("value", [0, 3.7, np.nan])
def test_a_table_that_tells_nothing_warns(Classifier, metric, value):
    with pytest.warns(UserWarning, match="No column of X tells the classes apart"):
        model = Classifier(metric).fit(np.full_like(X, value), y)
    assert_allclose(model.predict_proba(X)[:, 1], y.mean(), atol=0.001)


@given(st.integers(0, 99), st.sampled_from([1e-300, 1e-9, 3.0, 1e300]))
def test_weights_are_relative_and_zero_leaves_a_row_out(Classifier, seed, factor):
    X, y = samples.customers(300, seed)
    weights = np.random.default_rng(seed).choice([0, 1, 4.0], 300)
    X.loc[weights == 0, ["spend", "plan"]] = 1e6, "stray"
    kept = weights > 0
    found = Classifier().fit(X, y, weights * factor).predict_proba(X[kept])
    expected = Classifier().fit(X[kept], y[kept], weights[kept]).predict_proba(X[kept])
    assert_allclose(found, expected, atol=1e-4)


def test_weights_decide_between_conflicting_rows(Classifier):
    both, labels = np.vstack([X, X]), np.r_[y, y[::-1]]
    model = Classifier().fit(both, labels, np.repeat([1, 1e-4], 600))
    assert model.score(NEW, TRUTH) > Classifier().fit(X, y).score(NEW, TRUTH) - 0.03


def test_sorted_rows(Classifier):
    order = np.lexsort((X[:, 0], y))
    expected = Classifier().fit(X, y).score(NEW, TRUTH)
    assert Classifier().fit(X[order], y[order]).score(NEW, TRUTH) > expected - 0.02


@pytest.mark.parametrize(
    "cv",
    [
        3,
        KFold(4, shuffle=True, random_state=np.random.RandomState(0)),
        ShuffleSplit(6, test_size=0.3, random_state=0),
        TimeSeriesSplit(3),
        [(np.r_[0:400, 0:400], np.r_[400:600, 400:600])],
        [(np.r_[0:300], np.r_[300:600]), (np.r_[300:600], np.flatnonzero(y[:300] == 0))],
        [(np.r_[0:300], np.r_[300:600]), (np.flatnonzero(y == 0), np.flatnonzero(y))],
    ],
)
def test_any_splitter(Classifier, cv):
    assert Classifier(cv=cv).fit(X, y).score(NEW, TRUTH) > 0.8


def test_a_splitter_is_asked_once_and_only_its_held_out_rows_are_scored(Classifier):
    class Forward:
        calls = []

        def split(self, X, y, groups):
            self.calls.append((len(X), len(groups)))
            yield np.arange(50_000), np.arange(50_000, 60_000)

    X, y = samples.numbers(100_000, 2)
    X[50_000:60_000] *= -1
    model = Classifier(cv=Forward()).fit(X, y, groups=np.arange(100_000))
    assert Forward.calls == [(100_000, 100_000)]
    assert model.estimate()["estimate"][3] < 0.55


def test_a_useless_splitter_is_refused(Classifier):
    with pytest.raises(ValueError, match="no usable folds"):
        Classifier(cv=[(np.flatnonzero(y == 0), np.flatnonzero(y))]).fit(X, y)


@pytest.mark.parametrize(
    "cv", [None, GroupKFold(3), ShuffleSplit(20, test_size=0.02, random_state=0)]
)
def test_labels_that_follow_the_customer_show_no_skill(Classifier, cv):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(300), 8)
    frame = pd.DataFrame(rng.normal(size=(300, 6))[groups] + 0.01 * rng.normal(size=(2400, 6)))
    frame, y = (
        frame.add_prefix("x").assign(name=groups.astype(str)),
        (rng.random(300) < 0.25)[groups],
    )
    assert Classifier().fit(frame, y).estimate()["estimate"][3] > 0.9
    estimate = Classifier(cv=cv).fit(frame, y, groups=groups).estimate()
    assert estimate["low"][3] < 0.55
    assert estimate["estimate"][3] < 0.62


def copied_noise(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 20)) if kind == "measurements" else rng.integers(5, size=(200, 20))
    X, y = np.tile(X, (4, 1)), np.tile(rng.random(200) < 0.2, 4)
    y[:10] = ~y[:10]
    if kind == "sparse":
        return sparse.csr_array(X * (X > 3)), y
    ids = {"text id": np.arange(800).astype(str), "row number": np.arange(800)}
    return pd.DataFrame(X).add_prefix("x").assign(extra=ids.get(kind, 0)), y


@pytest.mark.parametrize("kind", ["measurements", "codes", "text id", "row number", "sparse"])
def test_copies_of_noise_show_no_skill(Classifier, kind):
    estimate = Classifier().fit(*copied_noise(kind)).estimate()
    assert np.asarray(estimate["low"])[3] < 0.5
    assert np.asarray(estimate["estimate"])[3] < 0.65


@pytest.mark.parametrize("kind", ["twenty heavy rows", "lognormal"])
def test_heavy_rows_are_not_lost_in_sampling(Classifier, kind):
    X, y = samples.numbers(300_000)
    weights = np.random.default_rng(0).lognormal(0, 3 * (kind == "lognormal"), len(y))
    weights[np.flatnonzero(y == 0)[:20]] *= 1 if kind == "lognormal" else 1e5
    peer = LogisticRegression().fit(X, y, weights)
    for seed in range(2):
        model = Classifier("f1", random_state=seed).fit(X, y, weights)
        found, expected = (m.predict_proba(NEW)[:, 1].mean() for m in (model, peer))
        assert found == pytest.approx(expected, rel=0.1 if kind == "lognormal" else 0.4)
        assert model.score(NEW, TRUTH) > f1_score(TRUTH, peer.predict(NEW)) - 0.05


@pytest.mark.parametrize("model", [papers.ld_gm(), papers.n_hypergraph(0.05)], ids=repr)
def test_folds_judge_a_published_model_without_changing_it(model):
    expected = model.fit(X, y).decision_function(NEW)
    for judged in (clone(model).set_params(cv=3).fit(X, y), clone(model).fit(X, y, None, X[:, 4])):
        assert_array_equal(judged.decision_function(NEW), expected)
        estimate = judged.estimate()
        assert estimate["low"][3] < judged.score(NEW, TRUTH) < estimate["high"][3]


def test_separable_classes_keep_their_ranking(Classifier):
    y = X[:, 0] > 1.2
    apart = X + np.outer(y, [5, 0, 0, 0, 0])
    model = Classifier().fit(apart, y)
    assert model.score(apart, y) == 1
    assert len(np.unique(model.predict_proba(apart)[:, 1])) > 0.99 * len(X)


def test_more_columns_than_rows(Classifier):
    rng = np.random.default_rng(0)
    y = np.arange(400) % 5 == 0
    X = rng.normal(size=(400, 700)) + 0.35 * y[:, None]
    model = Classifier().fit(X[:80], y[:80])
    assert roc_auc_score(y[80:], model.predict_proba(X[80:])[:, 1]) > 0.95
    assert model.score(X[80:], y[80:]) > 0.85


def test_a_class_of_one_row_among_three(Classifier):
    X, y = samples.three_classes()
    X[0], y[0] = 9, 3
    model = Classifier().fit(X, y)
    assert model.predict(X[:1]) == 3
    assert model.score(X, y) > 0.85


def test_random_state(Classifier):
    first, again, other = (Classifier(random_state=s).fit(X, y).predict_proba(X) for s in (1, 1, 2))
    assert_array_equal(first, again)
    assert (first != other).any()


def test_a_long_table_has_an_estimate(Classifier):
    model = Classifier("f1").fit(*samples.numbers(300_000))
    estimate, score = model.estimate(), model.score(*samples.numbers(200_000, seed=1))
    assert estimate["estimate"][2] == pytest.approx(score, abs=0.025)
    assert estimate["high"][2] - estimate["low"][2] < 0.06


def test_an_estimate_needs_held_out_rows():
    with pytest.raises(ValueError, match="cv=5"):
        MetricLogisticRegression(C=1).fit(X, y).estimate()
