"""A row's answer never depends on its batch, its container or the table's length."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from rarefit._data.table import _SHORT_FRAME_ROWS
from tests.reading import ESTIMATORS, encoder, output

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")

N_ROWS = 120


def with_gaps(values, dtype):
    return pd.Series(values, dtype=dtype).mask(np.arange(N_ROWS) % 7 == 3)


# Each makes a column from the integers 0 to 4. Those that end in "codes" are declared.
COLUMNS = {
    "float64": lambda k: k / 3,
    "float32": lambda k: (k / 3).astype(np.float32),
    "int64": lambda k: k + 2**24,
    "int8": lambda k: k.astype(np.int8),
    "bool": lambda k: k > 1,
    "nullable": lambda k: with_gaps(k, "Int16"),
    "text": lambda k: with_gaps(np.array(list("abcde"))[k], "string"),
    "category": lambda k: pd.Categorical(k * 10 + 10),
    "dates": lambda k: with_gaps(
        np.datetime64("2024-03-30", "ns") + k * np.timedelta64(10**14, "ns"), None
    ),
    "codes": lambda k: k,
    "long codes": lambda k: k + 2**60,
    "unsigned codes": lambda k: k.astype(np.uint64) + np.uint64(2**63),
    "nullable long codes": lambda k: with_gaps(-k - 2**60, "Int64"),
}
FORMS = {
    "pandas": lambda frame: frame,
    "arrow-backed": lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda frame: pl.from_pandas(frame.astype(uncategorised(frame))),
    "arrow": pa.table,
    "objects": lambda frame: frame.astype(object).to_numpy(),
    "lists": lambda frame: frame.astype(object).to_numpy().tolist(),
    "dask": lambda frame: dd.from_pandas(frame, npartitions=3),
}
KINDS = st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=3, unique=True)
ROWS = st.lists(st.integers(0, N_ROWS - 1), min_size=1, max_size=6)


def uncategorised(frame):
    """Polars has only text as categories."""
    return {"category": "int64"} if "category" in frame else {}


def table_of(kinds):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({kind: COLUMNS[kind](rng.integers(5, size=N_ROWS)) for kind in kinds})
    return frame, [place for place, kind in enumerate(kinds) if kind.endswith("codes")]


@pytest.mark.filterwarnings("ignore:.*predicts one class")
@pytest.mark.parametrize("Estimator", ESTIMATORS)
@given(KINDS, ROWS)
def test_any_batch_in_any_container(Estimator, kinds, rows):
    frame, declared = table_of(kinds)
    y = frame[kinds[0]].isin(frame[kinds[0]][:1]) ^ (np.arange(N_ROWS) % 9 == 1)
    model = Estimator(categorical_features=declared).fit(frame, y)
    expected, batch = output(model, frame)[rows], frame.iloc[rows].reset_index(drop=True)
    for name, form in FORMS.items():
        assert_allclose(output(model, form(batch)), expected, atol=1e-5, err_msg=name)


@pytest.mark.parametrize("form", ["pandas", "polars", "arrow"])
@given(KINDS, ROWS)
def test_length_changes_neither_a_value_nor_its_precision(form, kinds, rows):
    frame, declared = table_of(kinds)
    model = encoder(frame, categorical_features=declared)
    order = np.concatenate([rows, np.arange(_SHORT_FRAME_ROWS) % N_ROWS])
    long = FORMS[form](frame.iloc[order].reset_index(drop=True))
    short = model.transform(long[: len(rows)])
    assert_array_equal(short, model.transform(long)[: len(rows)], strict=True)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", ["long codes", "unsigned codes", "nullable long codes"])
def test_long_codes_stay_apart_in_fit(form, kind):
    frame, declared = table_of(["float64", kind])
    model = encoder(FORMS[form](frame), categorical_features=declared)
    assert len(np.unique(model.transform(frame)[:, 1])) == frame[kind].nunique(dropna=False)


@pytest.mark.parametrize("form", ["pandas", "polars", "arrow"])
@pytest.mark.parametrize(
    "kinds", [["float32", "codes"], ["float32", "nullable"], ["nullable"], ["float32", "int8"]]
)
def test_precision_follows_the_dtypes_of_the_numbers(form, kinds):
    frame, declared = table_of(kinds)
    model, table = encoder(frame, categorical_features=declared), FORMS[form](frame)
    expected = np.dtype(np.float32 if declared else np.float64)
    assert {model.transform(table[:n_rows]).dtype for n_rows in (1, N_ROWS)} == {expected}
