"""The scaling kernel against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from rarefit._data.block import Block, NotFiniteError
from rarefit._kernels.view import ABOVE_SIDE, BELOW_SIDE, GAP_SIDE
from rarefit.hypergraph.scaling import Scaling

pytestmark = pytest.mark.usefixtures("instruction_set")

FENCES = np.array([[-50, -np.inf, -2], [50, np.inf, 3]])
INDICATORS = [(0, BELOW_SIDE), (0, ABOVE_SIDE), (2, GAP_SIDE)]


def block_of(numbers, n_rows, indicators=()):
    width = 3 + len(indicators)
    return Block(n_rows, numbers, indicators, [], np.zeros(width), width, fences=FENCES)


@given(
    st.integers(0, 400),
    st.sampled_from([np.ascontiguousarray, np.asfortranarray, lambda X: list(X.T)]),
    st.sampled_from([np.float32, np.float64]),
    st.booleans(),
)
def test_numbers_are_filled_fenced_and_scaled(n_rows, lay_out, dtype, has_gains):
    rng = np.random.default_rng(n_rows)
    X = (rng.normal(size=(n_rows, 3)) * 10 ** rng.uniform(-6, 14, (n_rows, 3))).astype(dtype)
    X[rng.random(X.shape) < 0.1] = np.nan
    fills, centres, scales, gains = rng.uniform(0.5, 2, (4, 3))
    scaling = Scaling(fills, centres, scales, gains if has_gains else None)
    found = scaling.apply(block_of(lay_out(X), n_rows, INDICATORS), n_rows // 3).numbers

    X = X[n_rows // 3 :]
    expected = ((np.where(np.isnan(X), fills, X).clip(*FENCES) - centres) * scales).clip(
        -1e12, 1e12
    )
    expected = np.arcsinh(expected) * gains if has_gains else expected
    assert_allclose(found[:, :3], expected, rtol=5e-7, atol=5e-7)
    assert_array_equal(found[:, 3:].T, [X[:, 0] < -50, X[:, 0] > 50, np.isnan(X[:, 2])])


@pytest.mark.parametrize(
    ("lay_out", "value"), [(np.array, np.inf), (np.array, -np.inf), (sparse.csr_array, np.nan)]
)
def test_a_value_that_is_not_finite_is_blamed_on_its_row(lay_out, value):
    X = np.ones((300, 3))
    X[211, 0] = value
    with pytest.raises(NotFiniteError) as caught:
        Scaling(*np.ones((4, 3))).apply(block_of(lay_out(X), 300), 20)
    assert caught.value.row == 211
