"""How the categories of a later table are matched to those of training."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rarefit
from rarefit import MetricLogisticRegression, ValueDifferenceEncoder
from tests import samples
from tests.reading import CONTAINERS, ESTIMATORS, encoder, output

pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning", "ignore:X does not have valid feature names"
)
X, y = samples.customers()


def column(cells, dtype=None):
    return pd.DataFrame({"c": pd.Series(cells, dtype=dtype)})


@pytest.mark.parametrize("Estimator", ESTIMATORS)
def test_case_and_padding_do_not_change_the_answer(Estimator):
    model = Estimator().fit(X, y)
    untidy = X.assign(plan=X.plan.str.upper(), zone=" " + X.zone + "\xa0")
    assert_array_equal(output(model, untidy), output(model, X))


@pytest.mark.parametrize("container", CONTAINERS)
def test_other_spellings_are_matched(container):
    known = ["Straße", "3", "4.0", "x ", "é", None]
    model, table = encoder(column(known * 30)), CONTAINERS[container]
    found = model.transform(table(["STRASSE", "3.0", " 4", "X", "E\u0301", None]))
    assert_array_equal(found, model.transform(column(known)))


def test_a_spelling_of_two_categories_is_unseen():
    model = encoder(column(["ab", "AB", "03"] * 30, "category"))
    lower, upper, between, short, new = model.transform(column(["ab", "AB", "Ab", "3", "new"]))
    assert lower != upper
    assert between == short == new


@pytest.mark.parametrize("Estimator", ESTIMATORS)
def test_a_batch_of_unseen_categories_gets_a_warning(Estimator):
    model, recoded = Estimator().fit(X, y), X.assign(plan=X.plan.str[:2])
    with pytest.warns(UserWarning, match="'plan'.*did not see.*50 of 50 rows"):
        found = output(model, recoded[:50])
    assert_allclose(found[:49], output(model, recoded[:49]), atol=1e-6)


def test_the_warning_survives_saving_and_spares_ids(tmp_path):
    ids = X.assign(id=[f"a{row}" for row in X.index])
    MetricLogisticRegression().fit(ids, y).save(tmp_path / "model")
    with pytest.warns(UserWarning, match="did not see") as caught:
        rarefit.load(tmp_path / "model").predict(ids.assign(id="b" + ids.id, zone="west"))
    assert [str(warning.message).split()[1] for warning in caught] == ["'zone'"]


@pytest.mark.parametrize("values", [[1, 2, 3], [10, 20, 30], [0, 1, 2], [0.5, 1.5, 2.0]])
def test_bare_values_of_a_category_dtype_are_matched(values):
    frame = X.assign(plan=pd.Categorical(values * 200))
    model = encoder(frame)
    expected = model.transform(frame)
    assert_array_equal(model.transform(frame.to_numpy()), expected)
    for row in range(3):
        assert_array_equal(model.transform(pd.DataFrame([frame.iloc[row]])), expected[[row]])


@pytest.mark.parametrize("values", [[1, 2, 3], [10, 20, 30], [2, 0, 1]])
def test_bare_codes_are_refused(values):
    frame = column(values * 20, pd.CategoricalDtype(values))
    model, codes = encoder(frame), frame.c.cat.codes
    for batch in (codes, codes[1:2]):
        with pytest.raises(ValueError, match=r"'c'.*may be its codes"):
            model.transform(column(batch))


def test_wide_codes_are_refused_where_they_are_no_category():
    with pytest.raises(ValueError, match="such as 0, which may be its codes"):
        encoder(column([1, 2, 3] * 20, "category")).transform([[0], [1], [2]])


def test_codes_that_equal_their_values_are_matched():
    frame = column([0, 1, 2] * 20, "category")
    model = encoder(frame)
    assert_array_equal(model.transform(column(frame.c.cat.codes)), model.transform(frame))


def test_long_codes_match_a_model_that_saw_them_as_floats():
    codes = column([2**60 + 1, 2**61 + 1, 2**62 + 1] * 20)
    model = encoder(codes.astype(float), categorical_features=["c"])
    assert_array_equal(model.transform(codes), model.transform(codes.astype(float)))


def test_a_name_that_is_another_columns_position():
    frame = pd.DataFrame(np.arange(90).reshape(30, 3) % 4, columns=[1, 2, 3])
    with pytest.raises(
        ValueError, match=r"1, which is the name of one column.*position of another"
    ):
        encoder(frame, categorical_features=[1])
    assert encoder(frame, categorical_features=[0, 3]).is_categorical_.tolist() == [1, 0, 1]


def test_a_record_batch_is_matched_by_name():
    swapped = X[["age", "plan", "spend", "zone", "active"]]
    with pytest.raises(ValueError, match="Out of place"):
        encoder(X).transform(pa.RecordBatch.from_pandas(swapped))


TEXTS = ["a", "b", None, "c"] * 30


def dictionary(indices, values, index_type="int8", value_type=None):
    return pa.DictionaryArray.from_arrays(
        pa.array(indices, index_type), pa.array(values, value_type)
    )


ARROW_TEXTS = {
    "string_view": lambda: [pa.array(TEXTS, pa.string_view())],
    "binary": lambda: [pa.array(TEXTS, pa.binary())],
    "chunks": lambda: [pa.array(TEXTS[:1]), pa.array([], pa.string()), pa.array(TEXTS[1:])],
    "null values": lambda: [
        dictionary([0, 1, 2, 3] * 15, TEXTS[:4]),
        dictionary([2, 1, None, 0] * 15, ["c", "b", "a"]),
    ],
    "unsigned": lambda: [dictionary([0, 1, None, 2] * 30, list("abc"), "uint32")],
    "views": lambda: [dictionary([0, 1, None, 2] * 30, list("abc"), "uint8", pa.string_view())],
}


@pytest.mark.parametrize("is_in_pandas", [False, True])
@pytest.mark.parametrize("kind", ARROW_TEXTS)
def test_arrow_text_types(kind, is_in_pandas):
    chunks = pa.chunked_array(ARROW_TEXTS[kind]())
    table = (
        column(pd.arrays.ArrowExtensionArray(chunks)) if is_in_pandas else pa.table({"c": chunks})
    )
    expected = encoder(column(TEXTS)).transform(column(TEXTS))
    assert_array_equal(encoder(table).transform(table), expected)


@pytest.mark.parametrize("name", ["Int128", "UInt128", "Float16", "Decimal"])
def test_polars_number_types(name):
    if not hasattr(pl, name):
        pytest.skip(f"This Polars has no {name}.")
    plain = pl.DataFrame({"c": [1, 2, None, 7] * 30, "d": [1, 2, 3] * 40})
    table = plain.cast(pl.Decimal(20, 0) if name == "Decimal" else getattr(pl, name))
    assert_allclose(encoder(table).transform(table), encoder(plain).transform(plain), atol=1e-6)


@pytest.mark.parametrize("kind", ["string_view", "unsigned"])
def test_arrow_backed_labels(kind):
    labels = {
        "string_view": pa.array(["a", "b"] * 300, pa.string_view()),
        "unsigned": dictionary([0, 1] * 300, ["a", "b"], "uint8"),
    }
    series = pd.Series(pd.arrays.ArrowExtensionArray(labels[kind]))
    assert ValueDifferenceEncoder().fit(X, series).classes_.tolist() == ["a", "b"]


def test_polars_int128_labels():
    model = ValueDifferenceEncoder().fit(X, pl.Series(y).cast(pl.Int128))
    assert model.classes_.tolist() == [0, 1]


@pytest.mark.parametrize("library", [pl.DataFrame, pa.table, pd.DataFrame])
def test_a_nested_column_is_named(library):
    with pytest.raises(TypeError, match="'c' holds lists"):
        encoder(library({"c": [[1], [2, 3]] * 9}))


@pytest.mark.skipif(not hasattr(pl, "Categories"), reason="Older Polars shares no categories.")
@pytest.mark.parametrize("n_rows", [3, 3000])
def test_polars_global_categories_are_left_alone(n_rows):
    held = pl.Series(["held"], dtype=pl.Categorical)
    texts = pl.DataFrame({"c": [f"text {row} of {n_rows}" for row in range(n_rows)]})
    encoder(pl.concat([texts] * 4)).transform(texts)
    assert not set(held.dtype.categories.to_series()) & set(texts["c"])
