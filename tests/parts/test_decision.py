"""The curve, calibration, thresholds and limits, on scores whose truth is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit, logit, softmax
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression

from rarefit import InfeasibleConstraintError
from rarefit._decision.calibration import calibrate, fit_line
from rarefit._decision.curve import Curve
from rarefit._decision.limits import limited_cut
from rarefit._decision.scores import Scores
from rarefit._decision.thresholds import best_cuts, winners
from rarefit.metrics import (
    Confusion,
    Cost,
    FBeta,
    GMean,
    PrecisionAtRecall,
    RecallAtAlertRate,
    RecallAtFPR,
    RecallAtPrecision,
)


def held_out(values, labels, weights=None):
    weights = np.ones(len(labels)) if weights is None else weights
    return Scores(values.reshape(len(labels), -1), np.uint8(labels), weights, weights**2, True)


def calibrated(n, seed=0):
    """True log-odds, with their labels."""
    rng = np.random.default_rng(seed)
    log_odds = rng.normal(-3.5, 2, n)
    return log_odds, rng.random(n) < expit(log_odds)


@given(st.integers(100, 50_000), st.integers(0, 99), st.sampled_from([0, 1, 9]))
def test_a_curve_keeps_each_count_to_a_fraction_of_its_error(n, seed, decimals):
    values, y = calibrated(n, seed)
    values = values.round(decimals)
    curve = Curve.of(held_out(values, y))
    counts = curve.counts(curve.weights, curve.labels)
    assert len(curve.labels) < 14 * n**0.5
    assert_allclose(curve.class_totals, np.bincount(y, minlength=2))
    lows = np.array([curve.gap(step)[0] for step in range(len(curve.steps))])
    for found, members in ((counts.tp, y), (counts.fp, ~y)):
        exact = members.sum() - np.sort(values[members]).searchsorted(lows, "right")
        errors = np.sqrt(exact * (1 - exact / max(members.sum(), 1)))
        assert (abs(found - exact) <= errors / 4 + 1.5).all()


def test_a_curve_of_many_classes_stays_small_and_keeps_their_recalls():
    rng = np.random.default_rng(0)
    y = rng.integers(30, size=60_000)
    values = rng.normal(size=(60_000, 30)) + 2 * np.eye(30)[y]
    curve = Curve.of(held_out(values, y))
    assert curve.values.size <= 2**18
    hits = np.bincount(curve.labels, curve.weights * (curve.values.argmax(1) == curve.labels))
    assert_allclose(hits, np.bincount(y, values.argmax(1) == y), atol=8)


def test_the_line_is_a_logistic_regression_at_the_true_class_shares():
    log_odds, y = calibrated(50_000)
    scores, totals = log_odds / 7 + 3, np.array([1000.0, 10.0])
    line, _ = fit_line(Curve.of(held_out(scores, y)), totals)
    weights = (totals / np.bincount(y))[y * 1]
    peer = LogisticRegression(C=1e9, tol=1e-10).fit(scores[:, None], y, weights)
    assert_allclose([line.slope, *line.offsets], [*peer.coef_[0], *peer.intercept_], rtol=0.01)


def test_the_bend_undoes_a_distortion():
    log_odds, y = calibrated(100_000)
    curve = Curve.of(held_out(scores := np.where(log_odds > -2, 4 * log_odds + 6, log_odds), y))
    bent, straight = (
        abs(expit(each(scores[:, None])[:, 0]) - expit(log_odds)).mean()
        for each in (calibrate(curve, curve.class_totals), fit_line(curve, curve.class_totals)[0])
    )
    assert bent < 0.4 * straight


@given(st.integers(20, 3000), st.integers(0, 99), st.sampled_from([-5, 0, 1, 30, 1e4]))
def test_calibration_keeps_the_ranking_and_the_rate(n, seed, distance):
    y = np.arange(n) < n // 10
    scores = np.random.default_rng(seed).standard_t(2, n) + distance * y
    curve = Curve.of(held_out(scores, y))
    found = calibrate(curve, curve.class_totals)(np.sort(scores)[:, None])[:, 0]
    assert (np.diff(found) > 0).all()
    assert expit(found[-1]) < 1
    assert expit(found).mean() == pytest.approx(y.mean(), rel=0.03)


def test_thresholds_are_those_of_decision_theory():
    log_odds, y = calibrated(100_000)
    curve, p = Curve.of(held_out(log_odds, y)), np.sort(expit(log_odds))[::-1]
    best_f1 = (2 * p.cumsum() / (p.sum() + np.arange(1, len(p) + 1))).max()
    assert best_cuts(curve, FBeta()) == pytest.approx(logit(best_f1 / 2), abs=0.02)
    for fn in (1e-6, 0.2, 1, 40, 1e9):  # the ends lie beyond all scores
        assert best_cuts(curve, Cost(fp=1, fn=fn)) == pytest.approx(-np.log(fn), 0.005, 0.02)


@pytest.mark.parametrize("metric", [GMean(), FBeta()], ids=repr)
def test_thresholds_of_three_classes_are_as_good_as_a_grid_search(metric):
    rng = np.random.default_rng(0)
    values = rng.normal([3, 0, -1], 1.5, (20_000, 3))
    p = softmax(values, axis=1)
    y = (rng.random((20_000, 1)) > p.cumsum(1)).sum(1)

    def expected(cuts):
        return metric.of_matrix(p.T @ np.eye(3)[winners(values - cuts)])

    grid = np.linspace(-4, 0, 15)
    best = max(expected([0, a, b]) for a in grid for b in grid)
    assert expected(best_cuts(Curve.of(held_out(values, y)), metric)) > best - 0.002


@pytest.mark.parametrize("n_rare", [30, 1000])
@pytest.mark.parametrize(
    "limit",
    [RecallAtPrecision(0.6), PrecisionAtRecall(0.8), RecallAtFPR(0.02), RecallAtAlertRate(0.05)],
    ids=repr,
)
def test_a_limit_holds_at_its_stated_rate_with_little_to_spare(limit, n_rare):
    y, cuts = np.arange(10 * n_rare) < n_rare, []
    for seed in range(150):
        scores = np.random.default_rng(seed).normal(2.5 * y)
        closest = type(limit)(limit.limit, on_infeasible="closest")
        cuts.append(limited_cut(Curve.of(held_out(scores, y)), closest)[0])
    tp, fp = norm.sf(cuts, 2.5), 9 * norm.sf(cuts)
    rates = limit.rate(Confusion(tp, fp, 1 - tp, 9 - fp))
    assert (limit.sign * (rates - limit.limit) >= 0).mean() >= (0.8 if n_rare == 30 else 0.9)
    assert np.median(rates) == pytest.approx(limit.limit, rel=0.6 if n_rare == 30 else 0.12)


def test_a_limit_never_cuts_through_a_tie():
    y = np.arange(10_000) < 900
    scores = np.repeat([2.0, 1.0, 0.0], [300, 1200, 8500]) + np.linspace(1e-7, 0, 10_000)
    curve = Curve.of(held_out(scores, y))
    assert 1.1 < limited_cut(curve, RecallAtAlertRate(0.1)) < 1.9
    with pytest.raises(InfeasibleConstraintError) as refusal:
        limited_cut(curve, RecallAtAlertRate(0.02))
    assert refusal.value.best == pytest.approx(0.033, abs=0.002)
