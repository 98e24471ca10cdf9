"""Sentinel codes, enormous cells and long tails cost no model a column."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import roc_auc_score

from rarefit import MetricLogisticRegression, ValueDifferenceEncoder, papers
from tests import samples

X, y = samples.numbers(4000)
NEW, TRUTH = samples.numbers(20_000, seed=1)
CONTAINERS = {
    "rows": np.array,
    "float32 columns": lambda X: np.asfortranarray(X, np.float32),
    "frame": pd.DataFrame,
    "dask": lambda X: da.from_array(X, (1500, -1)),
    "sparse": sparse.csr_array,
}


def coded(X, code, share):
    X = X.copy()
    X[np.random.default_rng(len(X)).random(len(X)) < share, 0] = code
    return X


def auc(model, X, rows=slice(None)):
    return roc_auc_score(TRUTH[rows], model.predict_proba(X)[rows, 1])


@pytest.mark.parametrize("kind", CONTAINERS)
def test_one_enormous_cell(Classifier, kind):
    spoilt = X.copy()
    spoilt[0, 0] = 1e30
    clean = Classifier("f1").fit(X, y).score(NEW, TRUTH)
    assert Classifier("f1").fit(CONTAINERS[kind](spoilt), y).score(NEW, TRUTH) > clean - 0.02


@pytest.mark.parametrize(("code", "share"), [(999_999, 0.01), (-999, 0.1), (98, 0.002), (999, 0.7)])
def test_a_sentinel_is_as_good_as_a_gap(Classifier, code, share):
    model, with_gaps = (Classifier().fit(coded(X, value, share), y) for value in (code, np.nan))
    new = coded(NEW, code, share)
    assert auc(model, new) > auc(with_gaps, coded(NEW, np.nan, share)) - 0.01
    assert model.predict_proba(new)[:, 1].mean() == pytest.approx(TRUTH.mean(), rel=0.08)


def test_a_code_in_a_column_that_is_mostly_zero(Classifier):
    counts, new = (np.column_stack([(A[:, 0] - 0.5).clip(0).round(), A[:, 1]]) for A in (X, NEW))
    clean = auc(Classifier().fit(counts, y), new)
    for code in (-999, 98):
        model = Classifier().fit(coded(counts, code, 0.08), y)
        assert auc(model, new) > clean - 0.01


def test_a_sentinel_in_a_sparse_matrix_leaves_the_other_rows_alone(Classifier):
    model = Classifier().fit(sparse.csr_array(coded(X, 999_999, 0.01)), y)
    assert auc(model, NEW) > auc(Classifier().fit(X, y), NEW) - 0.01
    far = np.array([[999_999.0, 1, 0, 0, 0]])
    halves = sparse.csr_array(([499_999.5, 499_999.5, 1], [0, 0, 1], [0, 3]), (1, 5))
    assert_allclose(model.predict_proba(halves), model.predict_proba(far), atol=1e-6)


def test_a_long_tail(Classifier):
    stretched, new = (np.column_stack([np.exp(2 * A[:, 0]), A[:, 1:]]) for A in (X, NEW))
    assert auc(Classifier().fit(stretched, y), new) > auc(Classifier().fit(X, y), NEW) - 0.03


def test_a_rare_class_that_lives_far_out_is_not_fenced_off(Classifier):
    y = np.arange(5000) < 3
    X = np.random.default_rng(0).standard_t(3, (5000, 2))
    X[y, 0] = 500, 600, 700
    assert_array_equal(Classifier("f1").fit(X, y).predict(X), y)


@pytest.mark.parametrize("kind", [name for name in CONTAINERS if name != "sparse"])
def test_every_container_gives_the_same_fences(kind):
    X, y = samples.numbers(30_000)
    X = coded(X, 999_999, 0.001).astype(np.float32).astype(float)
    expected, found = (
        MetricLogisticRegression().fit(table, y).coef_table() for table in (X, CONTAINERS[kind](X))
    )
    assert list(found["kind"]) == ["number", "above", *["number"] * 4]
    assert_allclose(found["high"], expected["high"])
    assert_allclose(found["weight"], expected["weight"], atol=0.02)


def test_the_encoder_keeps_the_column():
    spoilt = coded(X, 999_999, 0.01)
    encoder, is_real = ValueDifferenceEncoder().fit(spoilt, y), spoilt[:, 0] < 99
    found = encoder.transform(spoilt)
    assert encoder.get_feature_names_out()[:3].tolist() == ["x0", "x0_above", "x1"]
    assert found[is_real, 0].std() > 0.8
    assert_array_equal(found[:, 1], ~is_real)


def test_the_published_methods_have_no_fences():
    table = papers.ld_gm().fit(coded(X, 999_999, 0.01), y).coef_table()
    assert table["high"].tolist() == [np.inf] * 5


@pytest.mark.parametrize("metric", ["gmean", "f1"])
def test_a_code_beyond_a_far_fence_is_no_alert(Classifier, metric):
    chances = []
    for seed in range(6):
        rows, labels = samples.customers(2000, seed)
        rows.loc[::50, "spend"] = 9999
        chances.append(Classifier(metric).fit(rows, labels).predict_proba(rows[::50])[:, 1].mean())
    assert np.mean(chances) < 2 * labels.mean()
