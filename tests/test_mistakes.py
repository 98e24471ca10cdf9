"""Common slips in the arguments get an error that says what to pass, and lose nothing."""

import dask.array as da
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold

import rarefit
from rarefit import BoostedHypergraphClassifier, EffectDisplay, MetricLogisticRegression
from tests import samples

X, y = samples.customers()


@pytest.mark.parametrize(
    "dicts", [X.to_dict("records"), X.to_dict("list")], ids=["rows", "columns"]
)
def test_fit_on_dicts(dicts):
    with pytest.raises(TypeError, match="Make a data frame"):
        MetricLogisticRegression().fit(dicts, y)


def test_a_series_or_a_lazy_frame_for_new_rows():
    model = BoostedHypergraphClassifier().fit(X, y)
    methods = model.predict, model.contributions, model.reasons, model.explain
    for method in (*methods, lambda rows: EffectDisplay.from_estimator(model, rows)):
        with pytest.raises(ValueError, match=r"frame\.iloc\[\[position\]\]"):
            method(X.iloc[0])
        with pytest.raises(TypeError, match="collect it first"):
            method(pl.from_pandas(X).lazy())


@pytest.mark.parametrize(
    "cv", [KFold, next(KFold(3).split(X)), np.arange(len(X)) % 3], ids=["class", "pair", "numbers"]
)
def test_cv_that_gives_no_pairs(cv):
    with pytest.raises(ValueError, match=r"\(train, test\) pair"):
        MetricLogisticRegression(cv=cv).fit(X, y)


def test_a_mask_of_numbers_is_not_read_as_positions():
    with pytest.raises(ValueError, match="True and False"):
        MetricLogisticRegression(categorical_features=[0, 0, 1, 0, 0]).fit(X, y)
    pair = MetricLogisticRegression(categorical_features=[0, 1]).fit(X[["age", "active"]], y)
    assert pair.is_categorical_.all()


def test_compare_on_dask():
    rows, labels = samples.numbers()
    with pytest.raises(ValueError, match="compute it first"):
        rarefit.compare({"a": MetricLogisticRegression()}, {"b": (da.from_array(rows), labels)})


def test_columns_whose_names_read_alike_each_keep_their_contribution():
    alike = X.set_axis([1, "1", 2, 3, 4], axis=1)
    found = MetricLogisticRegression().fit(alike, y).contributions(alike)
    assert list(found) == ["1", "1_", "2", "3", "4", "baseline"]
    assert_allclose(found, MetricLogisticRegression().fit(X, y).contributions(X))


@pytest.mark.parametrize(
    ("name", "given", "loaded"),
    [
        ("categorical_features", {"plan", "age"}, ["age", "plan"]),
        ("categorical_features", {"age": "code"}.keys(), ["age"]),
        ("categorical_features", pl.Series(["age"]), ["age"]),
        ("monotonic_cst", pl.Series([1, 0, 0, 0, 0]), [1, 0, 0, 0, 0]),
    ],
    ids=["set", "keys", "names", "directions"],
)
def test_any_collection_that_fit_takes_can_be_saved(name, given, loaded, tmp_path):
    BoostedHypergraphClassifier(**{name: given}).fit(X, y).save(tmp_path / "model")
    assert rarefit.load(tmp_path / "model").get_params()[name] == loaded


def test_a_missing_date_among_labels_or_groups():
    days = np.datetime64("2024-01-01") + y.astype("m8[D]")
    days[0] = np.datetime64("NaT", "D")
    with pytest.raises(ValueError, match=r"y has missing values \(NaT\)"):
        MetricLogisticRegression().fit(X, days)
    with pytest.raises(ValueError, match=r"groups has missing values \(NaT\)"):
        MetricLogisticRegression().fit(X, y, groups=days)
