"""X as people have it, for both classifiers and the encoder."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from rarefit import HypergraphClassifier, MetricLogisticRegression
from tests import samples
from tests.reading import ESTIMATORS, fit_output, output

X, y = samples.customers()
TEXT = ["plan", "zone"]


@pytest.fixture(params=ESTIMATORS)
def Estimator(request):
    return request.param


def assert_same_model(found, expected):
    """Up to rounding, which can tip a choice between two near hyperedges."""
    assert abs(found - expected).mean() < 0.005


FRAMES = {
    "object": lambda: X.astype(dict.fromkeys(TEXT, object)),
    "category": lambda: X.astype(dict.fromkeys(TEXT, "category")),
    "other codes": lambda: X.astype(
        {"plan": pd.CategoricalDtype(["pro", "gold", "basic", "plus"])}
    ),
    "nullable": X.convert_dtypes,
    "arrow-backed": lambda: X.convert_dtypes(dtype_backend="pyarrow"),
    "arrow batch": lambda: pa.RecordBatch.from_pandas(X),
    "all objects": lambda: X.astype(object),
    "decimal": lambda: X.assign(spend=X.spend.map(Decimal)),
    "shuffled index": lambda: X.set_axis(np.random.default_rng(0).permutation(len(X))),
    "polars": lambda: pl.from_pandas(X),
    "polars categories": lambda: pl.from_pandas(X).cast(
        {"plan": pl.Enum(["pro", "plus", "basic"]), "zone": pl.Categorical, "age": pl.Int16}
    ),
    "arrow": lambda: pa.table(X),
    "arrow chunks": lambda: pa.concat_tables(
        pa.table(part.astype({"plan": "category"})) for part in (X[:3], X[3:])
    ),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_every_kind_of_frame_gives_the_same_model(Estimator, kind):
    model, frame = Estimator().fit(X, y), FRAMES[kind]()
    assert_allclose(output(model, frame), output(model, X), atol=1e-9)
    assert_allclose(fit_output(Estimator, frame, y), output(model, X), atol=1e-6)
    assert model.is_categorical_.tolist() == [False, True, False, True, False]


def test_lists_and_object_arrays(Estimator):
    for rows in (X.to_numpy(), X.to_numpy().tolist()):
        assert_allclose(fit_output(Estimator, rows, y), fit_output(Estimator, X, y), atol=1e-6)


@pytest.mark.parametrize("frame", [X, pl.from_pandas(X), pa.table(X)], ids=type)
def test_tables_come_back_in_the_users_type(frame):
    graph, line = HypergraphClassifier().fit(frame, y), MetricLogisticRegression().fit(frame, y)
    tables = graph.edges_, graph.explain(frame[:2]), graph.estimate(), line.coef_table()
    assert {type(table) for table in tables} == {type(frame)}


LAYOUTS = [np.array, np.asfortranarray, lambda X: np.repeat(X, 2, 1)[:, ::2], np.ndarray.tolist]


@given(
    st.sampled_from(["B", "b", "h", "q", "e", "f", "g", ">f8", "?"]),
    st.sampled_from(LAYOUTS),
    st.integers(0, 9),
)
def test_dtypes_and_layouts(Estimator, dtype, layout, seed):
    X, y = samples.numbers(200, 3, seed, shift=-2)
    X = (X > 0 if dtype == "?" else (X * 10 + 50).round()).astype(dtype)
    given_, plain = layout(X), X.astype(float)
    assert_same_model(fit_output(Estimator, given_, y), fit_output(Estimator, plain, y))
    assert_array_equal(given_, plain)


def test_read_only_memory_map(Estimator, tmp_path):
    X, y = samples.numbers()
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert_array_equal(fit_output(Estimator, mapped, y), fit_output(Estimator, X, y))


def test_a_gap_is_information(Classifier):
    rng = np.random.default_rng(0)
    y = rng.random(500) < 0.1
    for column in (np.where(y, np.nan, rng.normal(size=500)), np.where(y, None, "seen")):
        frame = pd.DataFrame({"column": column, "noise": rng.normal(size=500)})
        assert Classifier().fit(frame, y).score(frame, y) == 1


def test_a_first_gap_takes_the_training_mean(Estimator):
    X, y = samples.customers(seed=1)  # which has no spend beyond a fence
    model, rows = Estimator().fit(X, y), X[:9]
    for gap in (np.nan, None, pd.NA):
        found = output(model, rows.assign(spend=gap))
        assert_allclose(found, output(model, rows.assign(spend=X.spend.mean())), atol=1e-6)


@pytest.mark.parametrize("value", [np.nan, None, 0.1, 1e9, "same"])
def test_a_column_that_never_varies_is_ignored(Classifier, value):
    model = Classifier().fit(X.assign(extra=value), y)
    expected = output(model, X.assign(extra=value))
    assert model.score(X.assign(extra=value), y) > 0.8
    other = "new" if value == "same" else 7.0
    assert_allclose(output(model, X.assign(extra=other)), expected, atol=1e-6)


def test_an_unseen_category_is_neutral(Estimator):
    model = Estimator().fit(X, y)
    by_plan = {
        plan: output(model, X.assign(plan=plan))[:, 1].mean() for plan in ("basic", "new", "pro")
    }
    assert by_plan["basic"] < by_plan["new"] < by_plan["pro"]


def test_only_nominal_columns(Classifier):
    y = (X.plan == "pro") & (X.zone == "east")
    assert Classifier().fit(X[TEXT], y).score(X[TEXT], y) == 1


def test_declared_codes_match_by_value(Estimator):
    coded = X.assign(plan=X.plan.map({"basic": -1, "plus": 1, "pro": 700}))
    model = Estimator(categorical_features=["plan"]).fit(coded, y)
    assert_allclose(
        output(model, coded.astype({"plan": float})), fit_output(Estimator, X, y), atol=1e-6
    )


def test_an_id_neither_leaks_nor_wrecks(Classifier):
    train, y = samples.customers(1500)
    test, truth = samples.customers(3000, seed=1)
    plain = Classifier().fit(train, y).score(test, truth)
    for rows_per_id in (1, 2):
        model = Classifier(cv=5).fit(train.assign(id=(train.index // rows_per_id).astype(str)), y)
        assert model.score(test.assign(id=test.index.astype(str)), truth) > plain - 0.04
        assert model.estimate()["estimate"][3] < plain + 0.05


def test_units_offsets_and_repeats(Estimator):
    X, y = samples.numbers()
    X = np.column_stack([X, X[:, 0]])
    moved = X * [1, 1e6, 1e-6, 1e100, 1e-100, 1] + [1e9, 0, 0, 0, 0, -1e9]
    assert_same_model(fit_output(Estimator, moved, y), fit_output(Estimator, X, y))


def test_a_large_offset_in_float32(Classifier):
    X, y = samples.numbers()
    X = (X * 8).round()
    found = fit_output(Classifier, (X + 1e6).astype(np.float32), y)
    assert_same_model(found, fit_output(Classifier, X, y))


def test_a_far_row_gets_a_defined_answer(Estimator):
    X, y = samples.numbers()
    assert np.isfinite(output(Estimator().fit(X, y), X[:20] * 1e200)).all()


def test_no_rows_to_predict(Estimator):
    assert len(output(Estimator().fit(X, y), X[:0])) == 0


BAD_COLUMNS = {
    "mixes numbers and text": pd.Series([1.5, "n/a"] * 300),
    "mixes dates or durations": pd.Series([pd.Timestamp("2020"), 1.5] * 300),
    "infinity": np.where(np.arange(600) == 311, -np.inf, 1.0),
    "Complex": np.full(600, 1j),
}


@pytest.mark.parametrize("cause", BAD_COLUMNS)
def test_a_bad_column_is_named(Estimator, cause):
    bad = X.assign(age=BAD_COLUMNS[cause])
    with pytest.raises(ValueError, match=cause) as in_fit:
        Estimator().fit(bad, y)
    with pytest.raises(ValueError, match=cause) as in_predict:
        output(Estimator().fit(X, y), bad)
    assert "'age'" in str(in_fit.value)
    assert "'age'" in str(in_predict.value)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (X.assign(spend="a lot"), "'spend' held numbers"),
        (X.assign(plan=1), "'plan' held text"),
        (X.drop(columns="age"), "missing:\n- age"),
        (X.assign(more=1), "unseen at fit time:\n- more"),
        (X[["plan", "spend", "age", "zone", "active"]], "Out of place:\n- plan\n- spend"),
    ],
)
def test_a_changed_table_is_refused(Estimator, frame, message):
    with pytest.raises(ValueError, match=message):
        output(Estimator().fit(X, y), frame)


def sparse_table():
    X, y = samples.numbers(500, 6)
    return sparse.csr_array(X * (abs(X) > 0.6)), y


def untidy(matrix):
    """Each entry in two halves, the columns backwards, with 64-bit indices."""
    ends = zip(matrix.indptr, matrix.indptr[1:], strict=False)
    order = np.concatenate([np.tile(np.arange(a, b)[::-1], 2) for a, b in ends])
    parts = (
        matrix.data[order] / 2,
        matrix.indices[order].astype(np.int64),
        matrix.indptr * np.int64(2),
    )
    return sparse.csr_array(parts, matrix.shape)


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array, untidy])
def test_sparse_formats(Classifier, kind):
    X, y = sparse_table()
    other = kind(X)
    before = other.data.copy()
    assert_same_model(fit_output(Classifier, other, y), fit_output(Classifier, X, y))
    assert_array_equal(other.data, before)


def test_sparse_and_dense_can_be_mixed(Classifier):
    X, y = sparse_table()
    for train in (X, X.toarray()):
        model = Classifier().fit(train, y)
        assert_allclose(output(model, X), output(model, X.toarray()), atol=1e-6)
        assert model.score(X, y) > 0.8


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize(
    ("part", "value", "message"),
    [
        ("indices", 10**6, "out of range"),
        ("indices", -1, "out of range"),
        ("indptr", 10**6, "out of range"),
        ("data", np.nan, "NaN or infinity"),
    ],
)
def test_a_damaged_sparse_matrix(Classifier, kind, part, value, message):
    X, y = sparse_table()
    bad = kind(X, copy=True)
    getattr(bad, part)[3] = value
    with pytest.raises(ValueError, match=message):
        Classifier().fit(bad, y)
    with pytest.raises(ValueError, match=message):
        Classifier().fit(X, y).predict(bad)


def test_what_cannot_fit_in_memory_is_refused():
    wide = sparse.csr_array(([1.0, 1.0], [0, 10**11], [0, 1, 2]), (2, 10**12))
    with pytest.raises(MemoryError, match="1,000,000,000,000 weights"):
        MetricLogisticRegression().fit(wide, [0, 1])
    X, y = samples.numbers()
    with pytest.raises(MemoryError, match="fewer rows"):
        HypergraphClassifier().fit(X, y).explain(np.broadcast_to(X[0], (10**11, 5)))
