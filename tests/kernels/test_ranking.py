"""The ranking kernel against a stable sort."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from rarefit._kernels.terms import largest

pytestmark = pytest.mark.usefixtures("instruction_set")


@given(st.integers(0, 600), st.integers(1, 40), st.integers(1, 20))
def test_largest_keeps_ties_in_order_and_only_values_above_zero(n_rows, n_columns, count):
    count, rng = min(count, n_columns), np.random.default_rng(n_rows)
    values = rng.choice([np.nan, -1, 0, 0.5, 1, 2, 3, np.inf], (n_columns, n_rows))
    listed = np.where(values > 0, values, 0).T
    order = np.argsort(-listed, kind="stable")[:, :count]
    expected = np.take_along_axis(listed, order, 1)

    found, columns = largest(values, count)
    assert_array_equal(found, expected)
    assert_array_equal(columns, np.where(expected > 0, order, 0))


def test_largest_refuses_columns_that_are_not_contiguous():
    with pytest.raises(ValueError, match="contiguous"):
        largest(np.ones((3, 5), order="F"), 2)
