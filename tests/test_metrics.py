"""The metrics against scikit-learn's and against their definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from rarefit._logistic.sums import soft_objective
from rarefit.metrics import (
    MCC,
    Blend,
    Confusion,
    Cost,
    FBeta,
    GMean,
    PrecisionAtRecall,
    RecallAtAlertRate,
    RecallAtFPR,
    RecallAtPrecision,
    get_metric,
    gmean_score,
)
from tests import samples

PLAIN = [GMean(), FBeta(1), FBeta(2), MCC(), Blend("gmean", "f1")]
LIMITED = [
    RecallAtPrecision(0.8),
    PrecisionAtRecall(0.8),
    RecallAtFPR(0.05),
    RecallAtAlertRate(0.02),
]
EVERY = [*PLAIN, *LIMITED, Cost(fp=1, fn=9)]


@given(st.integers(0, 999), st.integers(2, 4), st.booleans())
def test_agree_with_scikit_learn(seed, n_classes, weighted):
    rng = np.random.default_rng(seed)
    truth, called = np.arange(60) % n_classes, rng.integers(n_classes, size=60)
    options = {"sample_weight": rng.random(60) if weighted else None}
    recalls = reference.recall_score(truth, called, average=None, **options)
    average = "binary" if n_classes == 2 else "macro"
    f2 = reference.fbeta_score(truth, called, beta=2, average=average, **options)
    assert gmean_score(truth, called, **options) == pytest.approx(recalls.prod() ** (1 / n_classes))
    assert FBeta(2).score(truth, called, **options) == pytest.approx(f2)
    mcc = reference.matthews_corrcoef(truth, called, **options)
    assert MCC().score(truth, called, **options) == pytest.approx(mcc)


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        (RecallAtPrecision(0.6), 0.75),
        (RecallAtPrecision(0.8), -0.2),
        (PrecisionAtRecall(0.75), 0.6),
        (PrecisionAtRecall(0.8), -0.05),
        (RecallAtFPR(0.125), 0.75),
        (RecallAtFPR(0.1), -0.025),
        (RecallAtAlertRate(0.25), 0.75),
        (RecallAtAlertRate(0.2), -0.05),
        (Cost(fp=1, fn=10), -0.6),
        (Blend("gmean", "f1", weights=[2, 1]), (0.75 * 0.875 * 2 / 3) ** (1 / 3)),
    ],
)
def test_values_by_hand(metric, expected):
    assert metric.value(Confusion(tp=3, fp=2, fn=1, tn=14)) == pytest.approx(expected)


@pytest.mark.parametrize("metric", EVERY, ids=repr)
@pytest.mark.parametrize(("fp", "tp"), [(450, 50), (20, 70)])
def test_derivatives_match_finite_differences(metric, fp, tp):
    def plain(fp, tp):
        return metric.objective(Confusion(tp, fp, 100 - tp, 900 - fp))

    h = 1e-4
    slopes = plain(fp + h, tp) - plain(fp - h, tp), plain(fp, tp + h) - plain(fp, tp - h)
    expected = plain(fp, tp), *np.divide(slopes, 2 * h)
    assert soft_objective(metric, fp, tp, np.array([900.0, 100])) == pytest.approx(
        expected, abs=1e-8
    )


@pytest.mark.parametrize("metric", PLAIN, ids=repr)
def test_no_positives_is_never_a_perfect_score(metric):
    assert metric.score([0, 0, 0], [0, 0, 0]) == 0
    assert metric.score([0, 1, 0], [0, 0, 0]) == 0


@pytest.mark.parametrize("metric", EVERY, ids=repr)
@pytest.mark.parametrize("dtype", [np.int64, float])
def test_counts_in_the_billions(metric, dtype):
    counts = np.array([30, 20, 10, 940], dtype)
    assert metric.value(Confusion(*counts * 10**10)) == pytest.approx(
        metric.value(Confusion(*counts))
    )


def test_the_rarer_text_label_is_positive():
    truth, called = ["churn", "stay", "stay", "stay"], ["churn", "churn", "stay", "stay"]
    assert FBeta().score(truth, called) == pytest.approx(2 / 3)
    assert FBeta().score(truth, called, pos_label="stay") == pytest.approx(0.8)


def test_a_metric_is_a_scorer():
    X, y = samples.numbers()
    ours, theirs = (cross_val_score(LogisticRegression(), X, y, scoring=s) for s in (FBeta(), "f1"))
    assert ours == pytest.approx(theirs)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: get_metric("auc"), "metric must be"),
        (lambda: FBeta(0), "beta"),
        (lambda: RecallAtPrecision(80), "precision"),
        (lambda: RecallAtFPR(0.1, on_infeasible="ignore"), "on_infeasible"),
        (lambda: Cost(fp=-1, fn=1), "fp"),
        (lambda: Blend(Cost(fp=1, fn=1)), "cannot be blended"),
        (lambda: RecallAtFPR(0.1).score([0, 1, 2], [0, 1, 2]), "needs two classes"),
        (lambda: gmean_score([0, 1], [0.2, 0.9]), "continuous"),
        (lambda: gmean_score([0, 1], [0]), "rows"),
        (lambda: gmean_score([0, 1], ["0", "1"]), "mixes"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("make", [FBeta, lambda n: Cost(fp=n, fn=n, tn=n // 2)])
def test_narrow_numpy_numbers_count_as_their_values(make):
    truth, called = [1, 1, 1, 0, 0], [1, 0, 0, 1, 0]
    assert make(np.uint8(20)).score(truth, called) == make(20).score(truth, called)
