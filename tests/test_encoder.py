"""The value difference encoder."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from sklearn.metrics import roc_auc_score

from rarefit import ValueDifferenceEncoder
from tests import samples

COLOURS = pd.DataFrame({"colour": ["red"] * 4 + ["green"] * 5 + ["blue"]})
FIRSTS = [0, 4, 9]


def test_vdm_table_by_hand():
    # P(positive) is 3/4 for red, 1/5 for green and 0 for blue; VDM adds the gap of both classes.
    points = ValueDifferenceEncoder().fit_transform(COLOURS, [1, 1, 1, 0, 1, 0, 0, 0, 0, 0])
    assert_allclose(pdist(points[FIRSTS]), [1.1, 1.5, 0.4])


def test_three_classes_embed_as_their_rates():
    encoder = ValueDifferenceEncoder().set_output(transform="pandas")
    points = encoder.fit_transform(COLOURS, list("aabcbbbbca"))
    assert list(points) == ["colour_a", "colour_b", "colour_c"]
    assert_allclose(points.iloc[FIRSTS], [[0.5, 0.25, 0.25], [0, 0.8, 0.2], [1, 0, 0]])


def test_smoothing_and_weights():
    y = [1, 1, 1, 0, 1, 0, 0, 0, 0, 0]
    assert ValueDifferenceEncoder(smoothing=2).fit_transform(COLOURS, y)[9] == pytest.approx(
        1.6 / 3
    )
    weights = [1, 1, 1, 3, 0, 1, 1, 1, 1, 1]
    assert_allclose(
        ValueDifferenceEncoder().fit_transform(COLOURS, y, weights)[FIRSTS, 0], [1, 0, 0]
    )


def test_a_mixed_table():
    X, y = samples.customers()
    found = ValueDifferenceEncoder().set_output(transform="pandas").fit_transform(X, y)
    assert list(found) == ["spend", "plan", "age", "age_missing", "zone", "active"]
    assert_allclose(
        found["age"], ((X.age - X.age.mean()) / X.age.std(ddof=0)).fillna(0), atol=1e-12
    )
    assert_allclose(found["age_missing"], X.age.isna())
    assert_allclose(found["zone"], 2 * pd.Series(y).groupby(X.zone.fillna("")).transform("mean"))


@pytest.mark.parametrize("rows_per_id", [1, 2, 5])
def test_an_id_does_not_leak_the_label(rows_per_id):
    y = np.random.default_rng(0).random(4000) < 0.2
    ids = (np.arange(4000) // rows_per_id).astype(str)[:, None]
    assert roc_auc_score(y, ValueDifferenceEncoder().fit_transform(ids, y)) == pytest.approx(
        0.5, abs=0.04
    )


def test_rows_of_a_group_do_not_vouch_for_each_other():
    groups = np.arange(4000) // 10
    X, y = groups.astype(str)[:, None], (np.random.default_rng(0).random(400) < 0.2)[groups]
    assert roc_auc_score(y, ValueDifferenceEncoder().fit_transform(X, y)) > 0.99
    assert np.ptp(ValueDifferenceEncoder().fit_transform(X, y, groups=groups)) == 0
