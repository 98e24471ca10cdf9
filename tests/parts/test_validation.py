"""Folds, twins, design effects, alignment and the choice among settings."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import ShuffleSplit

from rarefit._data.training import TrainingData
from rarefit._decision.scores import Scores
from rarefit._validation import selection
from rarefit._validation.alignment import align
from rarefit._validation.effects import design_effects
from rarefit._validation.folds import Folds
from rarefit._validation.sampling import draw_all, draw_by_class
from rarefit._validation.settings import Settings
from rarefit._validation.twins import find_twins
from rarefit.metrics import GMean
from tests import samples


def folds_of(*arguments, cv=None, seed=0):
    data = TrainingData(*arguments)
    return Folds(data, draw_all(data), Settings(GMean(), cv, cv is not None, seed, None))


@given(
    st.integers(0, 99), st.sampled_from([None, 3, ShuffleSplit(4, test_size=0.1, random_state=0)])
)
def test_no_group_is_on_both_sides(seed, cv):
    X, y = samples.numbers(seed=seed)
    groups = np.random.default_rng(seed).integers(200, size=600)
    folds = folds_of(X, y, None, groups, cv=cv, seed=seed)

    def overlap(train):
        return lambda rows: np.isin(groups[rows], groups[train.weights > 0])

    overlaps = folds.predict(folds.fit(overlap))
    assert len(overlaps) >= 240
    assert not overlaps.any()
    assert_allclose(folds.held_out(overlaps[:, None]).class_totals, np.bincount(y))


@given(st.integers(0, 99))
def test_our_folds_hold_out_each_row_once_and_share_out_classes_and_heavy_rows(seed):
    (X, y), weights = samples.numbers(seed=seed), np.ones(600)
    weights[np.flatnonzero(y == 0)[:10]] = 1000
    folds = folds_of(X, y, weights, seed=seed)
    is_held_out = np.array([train.weights == 0 for train in folds.trains])
    assert_array_equal(is_held_out.sum(0), 1)
    assert np.ptp(is_held_out @ y) <= 1
    assert_array_equal(is_held_out[:, weights > 1].sum(1), 2)


def test_as_many_folds_are_used_as_the_evidence_needs():
    X, y = samples.numbers(80_000)
    assert (len(folds_of(X, y)), len(folds_of(X, y, cv=5))) == (1, 5)
    assert len(folds_of(X, y, np.random.default_rng(0).lognormal(0, 2, 80_000))) == 5
    assert len(folds_of(X[:50], np.arange(50) == 0)) == 0


def test_a_sample_keeps_the_weighted_means():
    X, y = samples.numbers(200_000)
    weights = np.random.default_rng(0).lognormal(0, 3, len(y))
    sample = draw_by_class(TrainingData(X, y, weights), np.array([3000, 3000]), seed=0)
    assert len(sample) < 6000
    found = np.average(sample.block.numbers, 0, sample.weights)
    assert_allclose(found, np.average(X, 0, weights), atol=0.06)


def share_of_twins(X):
    y = np.arange(X.shape[0]) % 10 == 0
    return np.mean(find_twins(draw_all(TrainingData(X, y))) != np.arange(len(y)))


@pytest.mark.parametrize("kind", [np.array, sparse.csr_array, lambda X: X.astype(str)])
@pytest.mark.parametrize(("n_columns", "n_values"), [(20, 5), (5, 5), (12, 2)])
def test_copies_are_twins_and_chance_repeats_are_not(kind, n_columns, n_values):
    X = np.random.default_rng(0).integers(n_values, size=(800, n_columns))
    assert share_of_twins(kind(np.tile(X[:200], (4, 1)))) >= 0.75
    assert share_of_twins(kind(X)) == 0


def test_a_few_copies_are_found_but_a_blank_row_is_not_one():
    X = samples.numbers(1000)[0]
    X[:30], X[500:600] = X[30:60], np.nan
    assert share_of_twins(X) == 0.03


@pytest.mark.parametrize("ids", [np.arange(600), np.arange(600.0) * 7, np.arange(600).astype(str)])
def test_an_id_hides_no_twins(ids):
    frame = pd.concat([samples.customers(300)[0]] * 2)
    assert share_of_twins(frame.assign(id=ids)) == 0.5


@pytest.mark.parametrize("shared", [0, 0.5, 1])
def test_the_design_effect_is_kishs(shared):
    rng, units = np.random.default_rng(0), np.arange(20_000) // 10
    values = shared**0.5 * rng.normal(size=2000)[units] + (1 - shared) ** 0.5 * rng.normal(
        size=20_000
    )
    scores = Scores(
        values[:, None], np.uint8(rng.random(20_000) < 0.3), *np.ones((2, 20_000)), True
    )
    assert_allclose(design_effects(scores, units), 1 + 9 * np.array([0.7, 0.3]) * shared, rtol=0.12)


def test_two_units_are_little_evidence_however_they_score():
    y = np.uint8(np.arange(1000) < 100)
    values = np.random.default_rng(0).normal(size=(1000, 1))
    units = np.where(y, np.arange(1000) % 2, np.arange(1000))
    assert design_effects(Scores(values, y, *np.ones((2, 1000)), True), units)[1] > 30


def test_alignment_gives_the_final_models_distribution():
    held_out, shared = np.random.default_rng(0).normal(size=(2, 4000, 1))
    found = align(held_out, shared, np.sinh(shared) + 2)
    assert np.quantile(abs(found - np.sinh(held_out) - 2), 0.99) < 0.05


def test_a_large_tie_takes_its_own_final_score_even_out_of_order():
    fold, final = np.array([[0.0], [1], [1.1]]), np.array([[0.2], [1.5], [1.4]])
    cells = np.repeat([0, 1, 2], [700, 200, 100])
    assert_array_equal(align(fold, fold[cells], final[cells]), final)


def test_a_choice_lies_between_equal_settings_and_stops_when_hopeless():
    merits = iter([-20.0, 0, 0, -9, -30, 99])
    assert selection.choose(merits) == pytest.approx(1.5, abs=1e-3)
    assert list(merits) == [99]
    assert selection.choose([0, 0], prior=np.log(3)) == pytest.approx(0.25)
