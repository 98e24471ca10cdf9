"""The fused sums against their formulas, for each layout, dtype and instruction set."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit, log_expit, log_softmax, softmax
from scipy.stats import jarque_bera

from rarefit._kernels import linear, survey
from rarefit._kernels.draw import draw
from rarefit._kernels.fences import reaches
from rarefit._kernels.gram import gram
from rarefit._kernels.hinges import piecewise_linear
from rarefit._kernels.quasi_newton import InverseHessian, cholesky
from rarefit._kernels.view import ABOVE_SIDE, BELOW_SIDE, GAP_SIDE, BlockView

pytestmark = pytest.mark.usefixtures("instruction_set")


def shifted(values, n_bytes):
    """A copy that starts `n_bytes` into its allocation and ends where that does."""
    copy = np.empty(values.nbytes + n_bytes, np.uint8)[n_bytes:].view(values.dtype)
    copy[:] = values.ravel()
    return copy.reshape(values.shape)


LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "list": lambda X: [column.copy() for column in X.T],
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
    "off the vector": lambda X: shifted(X, X.itemsize),
    "unaligned": lambda X: shifted(X, 1),
    "swapped": lambda X: X.astype(X.dtype.newbyteorder()),
    "sparse": sparse.csr_array,
}


class Case:
    """A table for the kernels, beside its full design matrix."""

    def __init__(self, n, d, layout, dtype, seed, n_classes=2):
        rng = np.random.default_rng(seed)
        X = (rng.normal(size=(n, d)) * (rng.random((n, d)) < 0.7)).astype(dtype)
        fences = np.sort(rng.normal([[-1], [1]], 1, (2, d)), 0) if seed % 2 else None
        indicators, categories, self.centres = [], [], np.zeros(0)
        if layout == "sparse":
            fences = fences if fences is None else abs(fences) * [[-1], [1]]
            parts = [X if fences is None else X.clip(*fences)]
        else:
            X[rng.random(n) < 0.2, 0] = np.nan
            indicators, marks, numbers = [(0, GAP_SIDE)], [np.isnan(X[:, 0])], X
            if fences is not None:
                indicators += [(0, BELOW_SIDE), (d - 1, ABOVE_SIDE)]
                marks += [X[:, 0] < fences[0, 0], X[:, -1] > fences[1, -1]]
                numbers = X.clip(*fences)
            dense, codes = (
                np.column_stack([numbers, *marks]),
                rng.integers(-1, 3, n).astype(np.int8),
            )
            self.centres = rng.normal(size=dense.shape[1]).astype(dtype).astype(float)
            categories = [(codes, dense.shape[1] + np.arange(4, dtype=np.int32))]
            parts = [np.nan_to_num(dense - self.centres), np.eye(4)[codes]]
        self.design = np.column_stack([np.ones(n), np.zeros(n), *parts])
        width = self.design.shape[1]
        self.view = BlockView(n, LAYOUTS[layout](X), indicators, categories, width - 2, fences)
        self.coefficients = rng.normal(size=(1 if n_classes == 2 else n_classes, width)) / np.sqrt(
            d
        )
        self.labels = rng.integers(n_classes, size=n).astype(np.uint8)
        self.weights, self.class_weights = rng.random(n), rng.random(n_classes)
        self.scores = self.design @ self.coefficients.T
        self.head = self.view, 0, n, self.centres
        self.atol = n * (2e-5 if dtype == "float32" else 1e-12)


shapes = st.integers(1, 1100), st.integers(1, 70)
kinds = st.sampled_from(list(LAYOUTS)), st.sampled_from(["float32", "float64"]), st.integers(0, 99)


@given(st.builds(Case, *shapes, *kinds), st.booleans())
def test_logistic_sums(case, weighted):
    masses = case.weights if weighted else np.ones(len(case.labels))
    y, z = case.labels, case.scores[:, 0]
    p, pull = expit(z), masses * case.class_weights[y]
    values = np.array([masses * p * (1 - y), pull * log_expit(np.where(y, z, -z)), masses * p * y])
    slopes = np.array([values[0] * (1 - p), pull * (y - p), values[2] * (1 - p)])
    found = linear.logistic_sums(
        *case.head, case.coefficients, y, masses if weighted else None, case.class_weights
    )
    assert_allclose(found[-1], values.sum(1), atol=case.atol)
    assert_allclose(found[:-1], case.design.T @ slopes.T, atol=case.atol)
    assert_allclose(
        linear.scores(*case.head, case.coefficients)[0], case.scores, atol=case.atol + 1e-5
    )


@given(st.builds(Case, *shapes, *kinds, st.integers(3, 7)))
def test_softmax_sums(case):
    n_classes, width = case.coefficients.shape
    payoffs = np.random.default_rng(0).normal(size=(n_classes, n_classes))
    p, truth = softmax(case.scores, axis=1), np.eye(n_classes)[case.labels]
    masses, pull = case.weights[:, None], case.class_weights[case.labels, None]
    paid = payoffs[case.labels]
    slopes = masses * (p * (paid - (p * paid).sum(1, keepdims=True)) + pull * (truth - p))
    found = linear.softmax_sums(
        *case.head, case.coefficients, case.labels, case.weights, case.class_weights, payoffs
    )
    assert_allclose(found[:width], case.design.T @ slopes, atol=case.atol)
    assert_allclose(found[width:-1], truth.T @ (masses * p), atol=case.atol)
    likelihoods = masses * pull * truth * log_softmax(case.scores, axis=1)
    assert_allclose(found[-1], likelihoods.sum(0), atol=case.atol)


@given(st.builds(Case, *shapes, *kinds))
def test_gram(case):
    scales = np.append(1, np.random.default_rng(0).random(case.view.width - 1))
    X = case.design * scales
    found = gram(*case.head, scales, case.weights)
    assert_allclose(np.tril(found), np.tril(X.T * case.weights @ X), atol=1e-4 * len(X))


@given(*shapes, st.sampled_from([name for name in LAYOUTS if name != "sparse"]), *kinds[1:])
def test_moments(n, d, layout, dtype, seed):
    rng = np.random.default_rng(seed)
    X, masses = (rng.normal(size=(n, d)) + 1e4).astype(dtype), rng.random(n)
    X[1:][rng.random((n - 1, d)) < 0.1] = np.nan
    masses[1:][rng.random(n - 1) < 0.2] = 0
    fences = np.full((2, d), [[1e4 - 1.1], [1e4 + 0.7]]) if seed % 2 else None
    view = BlockView(n, LAYOUTS[layout](X), [], [], d, fences)
    *found, shifts = survey.moments(view, 0, n, masses)
    if fences is None:
        ends = np.nanmin(X[masses > 0], 0), np.nanmax(X[masses > 0], 0)
    else:
        ends, X = (masses @ (fences[0] > X), masses @ (fences[1] < X)), X.clip(*fences)
    assert_array_equal(shifts, X[0])
    offsets = np.nan_to_num(X - shifts)
    expected = masses @ np.isnan(X), masses @ offsets, masses @ offsets**2, *ends
    assert_allclose(found, expected, atol=n * 1e-11)


@given(*shapes, st.integers(0, 99))
def test_sparse_moments(n, d, seed):
    rng = np.random.default_rng(seed)
    X, masses = rng.normal(size=(n, d)) * (rng.random((n, d)) < 0.5), rng.random(n)
    X[0], fences = 1, np.full((2, d), [[-1.0], [2]])
    view, X = BlockView(n, sparse.csr_array(X), [], [], d, fences), X.clip(*fences)
    entries = np.where(X, X, np.nan)
    expected = masses @ (X != 0), masses @ X**2, np.nanmin(entries, 0), np.nanmax(entries, 0)
    assert_allclose(survey.sparse_moments(view, 0, n, masses), expected)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_fence_does_not_hide_infinity(layout):
    X = np.ones((40, 3))
    X[17, 1] = -np.inf
    view = BlockView(40, LAYOUTS[layout](X), [], [], 3, np.full((2, 3), [[-2.0], [2]]))
    found, are_finite = linear.scores(view, 0, 40, np.zeros(view.n_dense), np.ones((1, 5)))
    assert not are_finite
    assert np.flatnonzero(~np.isfinite(found)).tolist() == [17]


@given(st.integers(0, 999), st.integers(1, 40), st.integers(1, 40))
def test_reaches(seed, n_common, n_rare):
    rng = np.random.default_rng(seed)
    parts = [rng.integers(9, size=(5, n)) + 0.0 for n in (n_common, n_rare)]
    parts[1][rng.random(parts[1].shape) < 0.2] = np.nan
    by_class = np.hstack([np.sort(part) for part in parts])
    found = reaches(np.sort(by_class), by_class, np.cumsum([0, n_common, n_rare]), 20, 3)
    for column, (median, *quartiles, departure) in enumerate(found.T):
        if np.ptp(parts[0][column]):
            assert departure == pytest.approx(jarque_bera(parts[0][column]).statistic)
        assert median == np.sort(parts[0][column])[n_common // 2]
        for sign, quartile in zip((-1, 1), quartiles, strict=True):
            sides = [sign * (part[column] - median) for part in parts]
            far_first = [np.sort(side[side > 0])[::-1] for side in sides if (side > 0).any()]
            assert quartile == max((side[(len(side) + 2) // 4] for side in far_first), default=0)


@pytest.mark.parametrize("dtype", ["?", "b", "B", "h", "H", "i", "I", "q", "Q", "e"])
def test_other_dtypes_are_converted(dtype):
    X = np.random.default_rng(0).integers(-100, 100, (37, 3)).astype(dtype)
    weights = np.array([[0.5, 0, 1, -2, 3]])
    found, _ = linear.scores(BlockView(37, X, [], [], 3), 0, 37, np.zeros(3), weights)
    assert_allclose(found[:, 0], X.astype(float) @ weights[0, 2:] + 0.5)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_extreme_scores_stay_finite(dtype):
    X, labels = np.array([[-1e30], [-800], [0], [800], [1e30]], dtype), np.ones(5, np.uint8)
    arguments = np.zeros(1), np.array([[0, 0, 1.0]]), labels, None, np.ones(2)
    found = linear.logistic_sums(BlockView(5, X, [], [], 1), 0, 5, *arguments)
    assert np.isfinite(found).all()
    assert_allclose(found[-1], [0, -1e30, 2.5], rtol=1e-6)


def test_identical_rows_share_a_hash():
    X = np.array([[0.0, np.nan], [-0.0, -np.nan], [np.nan, 0.0], [1, 2], [2, 1]])
    hashes = survey.row_hashes(BlockView(5, X, [], [], 2), 0, 5)
    assert hashes[0] == hashes[1]
    assert len(set(hashes)) == 4


def test_a_draw_does_not_depend_on_how_rows_are_split():
    labels = (np.arange(20001) % 10 == 0).astype(np.uint8)
    arguments = np.array([0.1, 1.0]), np.ones(2), None, np.zeros(0)
    whole, chances = draw(labels, None, 7, *arguments)
    first = draw(labels[:777], None, 7, *arguments)[0]
    second = draw(labels[777:], None, 7 + 777, *arguments)[0]
    assert_array_equal(whole, np.concatenate([first, second + 777]))
    assert (1 / chances).sum() == pytest.approx(len(labels), rel=0.06)


@given(st.integers(0, 99), st.booleans())
def test_a_draw_has_the_chances_that_it_reports(seed, is_scored):
    rng = np.random.default_rng(seed)
    labels, weights = np.uint8(rng.random(40_000) < 0.2), rng.lognormal(0, 2, 40_000)
    scores, cuts = rng.normal(size=40_000), np.array([0.0, 1.0][: 2 * is_scored])
    rates, means = np.array([0.05, 0.3]), np.array([5.0, 7.0])
    rows, found = draw(labels, weights, seed, rates, means, scores, cuts)
    chances = rates[labels] * (1 + weights / means[labels]) / 2
    chances = (chances * np.where(labels, 1, 2 ** cuts.searchsorted(scores))).clip(max=1)
    assert_allclose(found, chances[rows])
    assert np.isin(np.flatnonzero(chances == 1), rows).all()
    assert len(rows) == pytest.approx(chances.sum(), abs=4 * np.sqrt(chances @ (1 - chances)))


@given(st.integers(0, 1500), st.integers(0, 5), st.integers(0, 99))
def test_piecewise_linear(n, n_knots, seed):
    rng = np.random.default_rng(seed)
    x, knots = np.sort(rng.normal(0, 3, (n, 1)), 0), np.sort(rng.normal(size=n_knots))
    slopes = rng.lognormal(size=n_knots + 1)

    def hinges(x):
        return slopes[0] * x + np.maximum(x - knots, 0) @ np.diff(slopes)[:, None]

    found = piecewise_linear(x, 0.7, knots, slopes)
    assert_allclose(found, 0.7 + hinges(x) - hinges(np.zeros((1, 1))), atol=1e-12)
    assert (np.diff(found, axis=0) >= 0).all()


@given(st.integers(1, 40))
def test_preconditioner_solves_its_matrix(n):
    rng = np.random.default_rng(n)
    root, vector = rng.normal(size=(n, 2 * n + 3)), rng.normal(size=n + 3)
    factor = root @ root.T
    cholesky(factor, 1e-12)
    found = InverseHessian(factor, np.full(n + 3, 2.0)).times(vector)
    assert_allclose(found, [*np.linalg.solve(root @ root.T, vector[:n]), *vector[n:] / 2])


def test_codes_out_of_range_take_a_valid_slot():
    codes = np.array([-5, 0, 1, 10**9])
    weights = np.array([[0, 0, 1.0, 2.0]])
    found, _ = linear.scores(BlockView(4, [], [], [(codes, None)], 2), 0, 4, np.zeros(0), weights)
    assert found[:, 0].tolist() == [0, 1, 2, 0]


def test_mismatched_arguments_are_refused():
    rows = BlockView(4, np.ones((4, 2)), [], [], 2)
    with pytest.raises(IndexError):
        linear.scores(rows, 0, 5, np.zeros(2), np.ones((1, 4)))
    with pytest.raises(ValueError, match="do not match"):
        linear.scores(rows, 0, 4, np.zeros(2), np.ones((1, 3)))
    with pytest.raises(ValueError, match="fewer features"):
        BlockView(4, np.ones((4, 2)), [], [], 1)


@pytest.mark.parametrize("index", [-1, 3, 2**31 - 1])
def test_sparse_index_out_of_range(index):
    matrix = sparse.csr_array(np.ones((4, 3)))
    matrix.indices[5] = index
    with pytest.raises(ValueError, match="out of range"):
        linear.scores(BlockView(4, matrix, [], [], 3), 0, 4, np.zeros(0), np.ones((1, 5)))
