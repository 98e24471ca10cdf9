"""L-BFGS and its line search."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize

from rarefit._logistic import solver


def search(loss, length):
    """From 0, where the gradient is -1, with a first step of that length."""
    return solver._line_search(loss, np.zeros(1), loss(np.zeros(1))[0], np.array([-length]), length)


def bowl(x):
    return float(np.exp(x[0]) - 2 * x[0]), np.exp(x) - 2


@given(st.floats(-5, 2.5))
def test_a_step_of_any_length_ends_in_a_sufficient_decrease(exponent):
    point, value, gradient = search(bowl, 10**exponent)
    assert (value, gradient) == bowl(point)
    assert value <= 1 - 1e-4 * point[0]
    assert exponent > 0 or gradient >= -0.9  # a short one is stretched until the slope has eased


@pytest.mark.parametrize("beyond", [np.inf, np.nan])
def test_a_step_into_the_undefined_is_shortened(beyond):
    point, _, _ = search(lambda x: bowl(x) if x[0] < 0.5 else (beyond, x * np.nan), 100.0)
    assert 0 < point[0] < 0.5


def test_no_step_is_taken_uphill():
    assert search(lambda x: (float(x[0]), -np.ones(1)), 1.0) is None


def test_it_follows_a_curved_valley():
    def loss(x):
        return optimize.rosen(x), optimize.rosen_der(x)

    found, n_steps = solver.minimize(
        loss, np.full(6, -0.5), solver.diagonal_inverse(np.ones(6)), 1e-14
    )
    assert_allclose(found, 1, atol=1e-5)
    assert n_steps < 100
