"""The linear model: the paper's equations, and what its weights mean."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse
from scipy.special import expit, logit, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from benchmarks import datasets
from rarefit import MetricLogisticRegression, papers
from rarefit._data.training import TrainingData
from rarefit._logistic import solver
from rarefit._logistic.objective import Objective
from rarefit._validation import pilot
from rarefit.linear import training
from rarefit.metrics import MCC, FBeta, GMean
from tests import samples


def design(X):
    return np.column_stack([np.ones(len(X)), np.zeros(len(X)), (X - X.mean(0)) / X.std(0)])


def equations(name, X, y):
    """Minus GM (equations 14 and 15) or FM (23 and 24), and the gradient."""

    def loss(w):
        p = expit(X @ w)
        tp, fp, positives, negatives = p @ y, p @ (1 - y), y.sum(), (1 - y).sum()
        d_tp, d_fp = X.T @ (p * (1 - p) * y), X.T @ (p * (1 - p) * (1 - y))
        if name == "ld_gm":
            return -np.log(tp * (negatives - fp)), d_fp / (negatives - fp) - d_tp / tp
        whole = tp + fp + positives
        return -2 * tp / whole, -2 * (d_tp * whole - tp * (d_tp + d_fp)) / whole**2

    return loss


@pytest.mark.parametrize("name", ["ld_gm", "ld_fm"])
def test_objective_is_the_papers(name, instruction_set):
    X, y = samples.numbers()
    data, w = TrainingData(X, y), np.random.default_rng(0).normal(size=7)
    plain = {"class_shares": np.zeros(2), "metric": getattr(papers, name)().metric, "C": np.inf}
    objective = replace(Objective.balanced(data), **plain)
    found, expected = objective.loss(data)(w), equations(name, design(X), y)(w)
    assert_allclose(np.hstack(found), np.hstack(expected), atol=1e-10)


@pytest.mark.parametrize("name", ["ld_gm", "ld_fm"])
def test_published_solver_is_bfgs_until_the_objective_stalls(name):
    X, y = samples.numbers()
    loss, start = equations(name, design(X), y), np.random.default_rng(0).normal(0, 0.01, 7)
    path = [start]
    optimize.minimize(loss, start, jac=True, method="BFGS", callback=path.append)
    n_steps = 1 + np.argmax(abs(np.diff([loss(w)[0] for w in path])) <= 0.001)
    model = getattr(papers, name)().fit(X, y)
    assert (model.n_iter_, model.threshold_) == (n_steps, 0.5)
    assert_allclose(model.decision_function(X), design(X) @ path[n_steps], atol=1e-5)


@pytest.mark.parametrize("metric", [GMean(), FBeta(1), MCC()], ids=repr)
@pytest.mark.parametrize("table", [samples.customers, samples.three_classes])
def test_gradient_matches_finite_differences(metric, table):
    X, y = table()
    objective = Objective.balanced(data := TrainingData(X, y, np.linspace(0.1, 1, len(y))))
    objective.metric = metric
    loss, point = (
        objective.loss(data),
        np.random.default_rng(0).normal(size=len(objective.origin())),
    )
    assert_allclose(loss(point)[1], optimize.approx_fprime(point, lambda w: loss(w)[0]), atol=2e-6)


@pytest.mark.parametrize("labels", [(0, 1), ("stay", "churn")])
def test_the_tables_rebuild_the_probabilities(labels):
    X, y = samples.customers(3000)
    X.loc[::50, "spend"], X.loc[::70, "age"] = 999_999, -999
    model = MetricLogisticRegression().fit(X, np.array(labels)[y])
    table, parts = model.coef_table(), dict.fromkeys(X, 0)
    for row in table.itertuples():
        parts[row.column] = parts[row.column] + row.weight * term(row, X[row.column])
    bend, score = model.calibration_table(), model.intercept_[0] + sum(parts.values())
    log_odds = np.interp(score, bend["score"], bend["log_odds"])
    assert_allclose(log_odds, logit(model.predict_proba(X)[:, 1]), atol=1e-8)
    assert set(table["kind"]) == {"number", "below", "above", "missing", "category"}
    assert list(table["column"].unique()) == list(X)
    spreads = np.std(list(parts.values()), axis=1)
    assert_allclose(model.feature_importances_, spreads / spreads.sum())


def term(row, values):
    match row.kind:
        case "number":
            return values.astype(float).clip(row.low, row.high).fillna(row.fill)
        case "below":
            return values < row.low
        case "above":
            return values > row.high
    return values.isna() if row.kind == "missing" else values == row.level


def test_coef_has_one_weight_a_column_or_does_not_exist():
    X, y = samples.numbers()
    X[::20, 0] = 999_999
    model = MetricLogisticRegression().fit(X, y)
    table = model.coef_table()
    assert_allclose(model.coef_, [table["weight"][table["kind"] == "number"]])
    assert len(table["weight"]) == 6
    X[0, 1] = np.nan
    for table in ((X, y), samples.customers()):
        with pytest.raises(AttributeError, match="coef_table"):
            _ = model.fit(*table).coef_


def test_coef_gives_the_softmax_of_three_classes():
    X, y = samples.three_classes()
    model = MetricLogisticRegression().fit(X, y)
    assert_allclose(softmax(X @ model.coef_.T + model.intercept_, axis=1), model.predict_proba(X))
    assert model.coef_table()["class"].tolist() == [0] * 4 + [1] * 4 + [2] * 4


def test_weights_are_trained_for_the_metric():
    """A far cluster of positives tilts a likelihood's line; F1 does better to give it up."""
    rng = np.random.default_rng(0)
    centres = np.repeat([[0, 0], [4, 0], [-2, 9]], [3800, 150, 50], axis=0)
    X, y = centres + rng.normal(size=(4000, 2)) * [1, 3], np.arange(4000) >= 3800
    scores = LogisticRegression(class_weight="balanced").fit(X, y).decision_function(X)
    best = max(f1_score(y, scores > cut) for cut in np.quantile(scores, np.linspace(0.9, 1, 40)))
    assert MetricLogisticRegression("f1").fit(X, y).score(X, y) > best + 0.05


def test_a_solve_that_fails_says_so(monkeypatch):
    monkeypatch.setattr(solver, "MOST_STEPS", 2)
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        MetricLogisticRegression("f1", C=1000).fit(*samples.numbers())


@pytest.mark.parametrize("metric", ["gmean", "f1"])
def test_sampling_ends_where_a_full_fit_does(metric, monkeypatch):
    X, y = samples.numbers(300_000, 8, shift=-6)
    sampled = MetricLogisticRegression(metric).fit(X, y)
    monkeypatch.setattr(training, "_SAMPLE_ROWS", 2 * len(X))
    full = MetricLogisticRegression(metric).fit(X, y)
    assert_allclose(sampled.coef_, full.coef_, atol=0.06)
    assert sampled.score(X, y) == pytest.approx(full.score(X, y), abs=0.002)
    assert_allclose(full.coef_[0, :2], [2.5, -1.5], atol=0.1)


@pytest.mark.parametrize("metric", ["gmean", "f1"])
def test_C_is_the_only_choice(metric):
    X, y = datasets.load("german")
    chosen = MetricLogisticRegression(metric).fit(X[:700], y[:700])
    quick, validated = (
        MetricLogisticRegression(metric, chosen.C_, cv=cv).fit(X[:700], y[:700]) for cv in (None, 5)
    )
    assert np.corrcoef([m.coef_table()["weight"] for m in (chosen, quick, validated)]).min() > 0.99
    assert (validated.predict(X[700:]) != chosen.predict(X[700:])).sum() <= 9


def test_a_fixed_C_is_kept_and_shrinks_noise():
    X, y = samples.numbers(400, 30)
    weak, strong = (MetricLogisticRegression(C=C).fit(X, y) for C in (1000, 0.01))
    assert (weak.C_, strong.C_) == (1000, 0.01)
    means = X[y == 1].mean(0) - X[y == 0].mean(0)  # where a strong penalty points
    assert (
        np.corrcoef(strong.coef_[0], means)[0, 1] > 0.97 > np.corrcoef(weak.coef_[0], means)[0, 1]
    )


def test_wide_sparse_matrix():
    rng = np.random.default_rng(0)
    n, width = 6000, 2_000_000
    y = rng.random(n) < 0.1
    columns = np.column_stack([rng.integers(10, width, (n, 9)), y * 5 + rng.integers(5, size=n)])
    X = sparse.csr_array(
        (np.ones(10 * n), columns.ravel(), np.arange(0, 10 * n + 1, 10)), (n, width)
    )
    model = MetricLogisticRegression(C=1).fit(X[:5000], y[:5000])
    assert model.score(X[5000:], y[5000:]) > 0.99
    assert abs(model.coef_[0, 10:]).max() < abs(model.coef_[0, :10]).min()


def test_a_million_categories():
    X, y = samples.numbers(1_200_000, 2)
    frame = pd.DataFrame(
        {"a": X[:, 0], "b": X[:, 1], "id": pd.Categorical(np.arange(len(y)) % 10**6)}
    )
    model = MetricLogisticRegression(C=1).fit(frame, y)
    assert (model.coef_table()["kind"] == "category").sum() == 10**6
    X, y = samples.numbers(20_000, 2, seed=1)
    assert model.score(frame[: len(y)].assign(a=X[:, 0], b=X[:, 1]), y) > 0.84


def test_the_sample_keeps_to_its_memory_limit(monkeypatch):
    monkeypatch.setattr(pilot, "_SAMPLE_CELLS", 13 * 5000)
    sample = pilot.Pilot(TrainingData(*samples.numbers(100_000)), seed=0).draw(8000, 16000)
    assert len(sample) == pytest.approx(5000, rel=0.15)
