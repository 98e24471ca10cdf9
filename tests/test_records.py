"""Rows as dicts, as a server receives them."""

import json
from datetime import date, time

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rarefit import MetricLogisticRegression
from tests import samples

X, y = samples.customers()
STEPS = np.arange(600) * 7 % 99 + 50 * y
X["opened"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(STEPS, "h")
X["seen"] = X["opened"].dt.tz_localize("Asia/Tokyo")
X["day"] = [date(2024, 1 + step // 28, 1 + step % 28) for step in STEPS]
X["clock"] = [time(step // 7, step % 60) for step in STEPS]
X["wait"] = pd.to_timedelta(1234.5 * (STEPS - 20), "s")
X["tier"] = pd.Categorical(STEPS % 3 * 10)
X.loc[3, ["opened", "wait"]] = None


def as_json(frame):
    rows = json.loads(
        frame.drop(columns="wait").to_json(orient="records", date_format="iso", double_precision=15)
    )
    for row, wait in zip(rows, frame["wait"], strict=True):
        row["wait"] = None if pd.isna(wait) else "-" * (wait.days < 0) + abs(wait).isoformat()
    return [dict(reversed(row.items())) | {"extra": [1]} for row in rows]


def test_json_rows_are_as_the_frame(Classifier):
    model, rows = Classifier().fit(X, y), as_json(X[:60])
    for method in (model.predict_proba, model.decision_function, model.predict):
        assert_allclose(method(rows), method(X[:60]), atol=1e-6)
        assert_allclose([method(row)[0] for row in rows], method(X[:60]), atol=1e-6)
        assert_allclose(method(X[:60].to_dict("records")), method(X[:60]), atol=1e-6)
    assert model.score(rows, y[:60]) == model.score(X[:60], y[:60])
    assert model.predict([]).shape == (0,)
    if hasattr(model, "explain"):
        assert_array_equal(model.explain(rows[0])["edge"], model.explain(X[:1])["edge"])


def test_numbers_alone_and_names_that_are_no_text(Classifier):
    rows, labels = samples.numbers()
    model, row = Classifier().fit(pd.DataFrame(rows), labels), [1, 2.5, True, None, 0]
    expected = model.predict_proba(np.array([row], float))
    assert_array_equal(model.predict_proba(dict(enumerate(row))), expected)
    assert_array_equal(model.predict_proba(json.loads(json.dumps(dict(enumerate(row))))), expected)
    with pytest.raises(ValueError, match="fitted without column names"):
        Classifier().fit(rows, labels).predict({"x0": 1})


def test_an_unseen_number_is_a_category_and_never_a_code():
    model, [row] = MetricLogisticRegression().fit(X, y), as_json(X[:1])
    assert_array_equal(
        model.predict_proba(row | {"tier": 1}), model.predict_proba(row | {"tier": 99})
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"spend": "41"}, "'spend' held numbers in fit, but holds text"),
        ({"spend": float("inf")}, "'spend' contains infinity"),
        ({"spend": [1]}, "'spend' holds lists"),
        ({"plan": 3}, "'plan' held text"),
        ({"opened": "03/04/2024"}, "'opened' holds '03/04/2024', which is not ISO"),
        ({"opened": 1704067200000}, "'opened' held dates"),
        ({"seen": "2024-01-01T00:00"}, "'seen' held dates with a time zone"),
        ({"wait": "P1M"}, "'wait' holds 'P1M'"),
    ],
)
def test_a_bad_value_names_its_key(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        MetricLogisticRegression().fit(X, y).predict(as_json(X[:1])[0] | change)


def test_a_missing_key_is_named():
    model, rows = MetricLogisticRegression().fit(X, y), as_json(X[:3])
    del rows[2]["age"]
    with pytest.raises(ValueError, match=r"Row 2 of X lacks the keys \['age'\]"):
        model.predict(rows)
    with pytest.raises(TypeError, match="mixes dicts"):
        model.predict([rows[0], [1, 2]])
