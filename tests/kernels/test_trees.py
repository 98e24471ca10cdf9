"""Each step of boosting, against the same step in plain NumPy."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit

from rarefit._data.block import Block, NotFiniteError
from rarefit._kernels.booster import Booster
from rarefit._kernels.forest import VOTE_UNIT, Forest
from rarefit._kernels.grower import Grower
from rarefit._kernels.histograms import histogram
from rarefit._kernels.residuals import Drawn
from rarefit._kernels.splits import best_split
from rarefit.boosted.binning import Binning
from rarefit.boosted.recipe import Recipe

pytestmark = pytest.mark.usefixtures("instruction_set")
seeds = st.integers(0, 2**32 - 1)
EVERY_ROW = 1e9  # a rate


def panels(rows):
    padded = np.pad(rows, ((0, -len(rows) % 256), (0, 0))).astype(np.uint8)
    return np.ascontiguousarray(padded.reshape(-1, 256, rows.shape[1]).transpose(0, 2, 1))


def rows_of(bins):
    return bins.transpose(0, 2, 1).reshape(-1, bins.shape[1])


def number_bins(cuts, gap_bins):
    no_levels = np.zeros((0, 2), np.intp), np.zeros((1, len(cuts)), np.uint8)
    return Binning(cuts, np.array(gap_bins, np.uint8), *no_levels)


def block_of(numbers, categories=(), n_levels=0):
    n_rows, n_numbers = numbers.shape
    centres = np.zeros(0 if sparse.issparse(numbers) else n_numbers)
    return Block(n_rows, numbers, [], categories, centres, n_numbers + n_levels)


@given(seeds, st.integers(1, 700), st.sampled_from(["f8", "f4", "i2"]), st.sampled_from("CF"))
def test_numbers_are_binned_by_their_cuts(seed, n_rows, dtype, order):
    rng = np.random.default_rng(seed)
    cuts = [np.sort(rng.permutation(400)[:n]) - 200.0 for n in (0, 1, 2, 7, 126, 127, 254)]
    X = np.array(rng.integers(-420, 420, (n_rows, 7)) / 2, dtype, order=order)
    if dtype != "i2":
        X[rng.random(X.shape) < 0.1] = np.nan
    gap_bins, start = [0, 1, 0, 3, 0, 0, 9], int(rng.integers(n_rows))
    found = rows_of(number_bins(cuts, gap_bins).bin(block_of(X), start, n_rows, 1))
    expected = np.transpose([1 + c.searchsorted(x) for c, x in zip(cuts, X.T, strict=True)])
    assert_array_equal(found[: n_rows - start], np.where(np.isnan(X), gap_bins, expected)[start:])


def test_categories_are_binned_by_their_level():
    levels = np.random.default_rng(0).choice([-1, 1, 2, 3], 300).astype(np.int32)
    level_bins = np.array([[0, 5, 0, 255], [0, 1, 2, 3]], np.uint8)
    binning = Binning([np.zeros(0)], np.ones(1, np.uint8), np.array([[0, 0], [0, 1]]), level_bins)
    found = rows_of(binning.bin(block_of(np.zeros((300, 1)), [(levels, None)], 3), 0, 300, 1))
    assert_array_equal(found[:300, 1:].T, level_bins[:, levels.clip(0)])


def test_sparse_rows_are_binned_as_dense_ones():
    matrix = sparse.random_array((600, 5), density=0.3, format="csr", random_state=0)
    halves = matrix.data.repeat(2) / 2, matrix.indices.repeat(2), matrix.indptr * 2
    binning = number_bins([np.linspace(-0.3, 0.9, 9)] * 5, [1] * 5)
    expected = binning.bin(block_of(matrix.toarray()), 0, 600, 1)
    for stored in (matrix, sparse.csr_array(halves, matrix.shape)):
        assert_array_equal(binning.bin(block_of(stored), 0, 600, 1), expected)


@pytest.mark.parametrize("kind", [np.array, sparse.csr_array])
def test_infinity_is_found(kind):
    X = np.zeros((600, 2))
    X[555, 1] = -np.inf
    with pytest.raises(NotFiniteError, match="Row 555"):
        number_bins([np.ones(1)] * 2, [0, 0]).bin(block_of(kind(X)), 0, 600, 1)


def random_trees(rng, sizes, n_features):
    """With sets of every kind: intervals, some wrapping round; few, low and any bins; none; all."""
    n, bins = sum(sizes), np.arange(256)
    intervals = (bins - rng.integers(256, size=(n, 1))) % 256 < rng.integers(257, size=(n, 1))
    scattered = (rng.random((n, 256)) < 0.5) & (bins < rng.choice([0, 15, 16, 128, 256], (n, 1)))
    members = np.where(rng.random((n, 1)) < 0.4, intervals, scattered) | (rng.random((n, 1)) < 0.02)
    return (
        np.array(sizes, np.int32),
        rng.integers(n_features, size=n).astype(np.int32),
        np.array([rng.integers(k + 1) for size in sizes for k in range(size)], np.uint8),
        np.packbits(members, axis=1, bitorder="little"),
        rng.integers(-(2**15), 2**15, n + len(sizes)).astype(np.int16),
    )


def plain_leaves(rows, sizes, features, parents, sets, votes):
    """[tree, row], and the same counted through all trees."""
    members = np.unpackbits(sets, axis=1, bitorder="little").astype(bool)
    leaves, firsts = np.zeros((len(sizes), len(rows)), int), sizes.cumsum() - sizes
    for leaf, size, first in zip(leaves, sizes, firsts, strict=True):
        for k in range(size):
            is_member = members[first + k, rows[:, features[first + k]]]
            leaf[(leaf == parents[first + k]) & is_member] = k + 1
    return leaves, leaves + (firsts + np.arange(len(sizes)))[:, np.newaxis]


def plain_totals(leaves, weights, n_leaves):
    totals = np.zeros((n_leaves, 2))
    np.add.at(totals, (leaves, (weights > 0).astype(int)), abs(weights))
    return totals


@given(seeds, st.lists(st.integers(0, 127), min_size=1, max_size=4))
def test_a_forest_routes_sums_and_tallies(seed, sizes):
    rng = np.random.default_rng(seed)
    rows = rng.integers([256, 256, 20], size=(512, 3))
    arrays, weights = random_trees(rng, sizes, 3), rng.normal(size=512).astype(np.float32)
    forest, (leaves, overall) = Forest(3, *arrays), plain_leaves(rows, *arrays)
    assert_array_equal(forest.leaves(panels(rows)), leaves)
    assert_array_equal(forest.sums(panels(rows)), arrays[-1][overall].sum(0))
    assert_allclose(
        forest.tally(panels(rows), weights), plain_totals(overall, weights, len(arrays[-1]))
    )
    for found, expected in zip(forest.arrays(), arrays, strict=True):
        assert_array_equal(found, expected)


@pytest.mark.parametrize("n_rows", [0, 1, 16, 17, 32, 33, 65, 256, 257, 700])
def test_a_table_is_scored_as_its_bins_are(n_rows):
    rng = np.random.default_rng(n_rows)
    binning = number_bins([np.linspace(-2, 2, 254)] * 3, [0, 0, 0])
    block = block_of(rng.normal(size=(n_rows + 3, 3)))
    forest = Forest(3, *random_trees(rng, [47, 0, 20], 3))
    sums, bad_row = forest.table_sums(binning.kernel, block.view, 3, n_rows + 3)
    assert bad_row == -1
    assert_array_equal(sums, forest.sums(binning.bin(block, 3, n_rows + 3, 1))[:n_rows])


@pytest.mark.parametrize(("array", "value"), [(0, 6), (0, -1), (0, 4), (1, 3), (1, -1), (2, 1)])
def test_a_forest_refuses_what_is_no_tree(array, value):
    arrays = random_trees(np.random.default_rng(0), [5], 3)
    arrays[array][0] = value
    with pytest.raises(ValueError, match="do not form trees"):
        Forest(3, *arrays)


def halves(sums):
    """The residuals and the Hessians."""
    hessians, residuals = np.ascontiguousarray(sums, np.uint64).view(np.int32).reshape(-1, 2).T
    return residuals.astype(float), hessians.astype(float)


def labelled(seed, n_rows=1024, n_bins=(12, 40, 6)):
    """Bins, scores, signed weights, and the residuals and Hessians that follow."""
    rng = np.random.default_rng(seed)
    rows, scores = rng.integers(n_bins, size=(n_rows, 3)), rng.normal(-2, 2, n_rows) / VOTE_UNIT
    y = rng.random(n_rows) < expit(rows[:, 1] / 8 * (rows[:, 2] % 2) - abs(rows[:, 0] - 5))
    weights, p = rng.uniform(0.5, 2, n_rows), expit(scores.astype(int) * VOTE_UNIT)
    signed = (weights * (2 * y - 1)).astype(np.float32)
    return rows, scores.astype(np.int32), signed, weights * (y - p), weights * p * (1 - p)


@given(seeds)
def test_drawn_rows_have_the_likelihoods_derivatives(seed):
    rows, scores, weights, residuals, hessians = labelled(seed)
    weights[::7] = 0
    drawn, kept = Drawn.of(panels(rows), scores, weights, EVERY_ROW, seed), weights != 0
    bins, sums = drawn.arrays()
    assert_array_equal(bins, rows[kept])
    assert_allclose(halves(sums)[0] * drawn.residual_unit, residuals[kept], atol=1e-5)
    assert_allclose(halves(sums)[1] * drawn.hessian_unit, hessians[kept], atol=1e-5)
    dispersion = (residuals[kept] ** 2).sum() / hessians[kept].sum()
    assert drawn.dispersion == pytest.approx(dispersion, 1e-4)


def test_a_draw_is_unbiased_and_favours_large_residuals():
    _, scores, weights, residuals, _ = labelled(0, 256)
    bins, totals, times = panels(np.arange(256)[:, np.newaxis]), np.zeros(256), np.zeros(256)
    for key in np.random.default_rng(0).integers(2**32, size=4000).tolist():
        drawn = Drawn.of(bins, scores, weights, 2, key)
        rows, sums = drawn.arrays()
        totals[rows[:, 0]] += halves(sums)[0] * drawn.residual_unit / 4000
        times[rows[:, 0]] += 1 / 4000
    odds = np.exp(-np.sign(weights) * scores * VOTE_UNIT).clip(max=1)
    chances = (2 * abs(weights) * np.maximum(odds, 0.1 * odds**0.5)).clip(max=1)
    assert_allclose(times, chances, rtol=0.15, atol=0.02)
    assert_allclose(totals, residuals, rtol=0.05, atol=0.005)


@given(seeds, st.integers(1, 1024))
def test_a_histogram_accumulates_each_features_bins(seed, n_rows):
    rows, scores, weights, *_ = labelled(seed)
    drawn = Drawn.of(panels(rows), scores, weights, EVERY_ROW, 0)
    chosen = np.random.default_rng(seed).permutation(1024)[:n_rows].astype(np.uint32)
    for found, values in zip(
        halves(histogram(drawn, chosen)), halves(drawn.arrays()[1]), strict=True
    ):
        expected = [np.bincount(bins, values[chosen], 256).cumsum() for bins in rows[chosen].T]
        assert_array_equal(found, np.ravel(expected))


RULE = {"residual_unit": 0.01, "hessian_unit": 0.01, "prior": 0.3, "l2": 2, "least_hessian": 5}


def random_histogram(seed, n_bins):
    rng = np.random.default_rng(seed)
    hessians = rng.integers(1, 900, n_bins) * (rng.random(n_bins) < 0.7)
    residuals = rng.integers(-900, 900, n_bins) * (hessians > 0)
    return ((residuals << 32) + hessians).cumsum().view(np.uint64), residuals / 100, hessians / 100


def plain_gain(residuals, hessians, moves, direction=0, rule=RULE):
    sums = [(residuals[side].sum(), hessians[side].sum()) for side in (~moves, moves, slice(None))]
    values = [(r - rule["prior"] * h) / (h + rule["l2"]) for r, h in sums]
    left, right, whole = (v**2 * (h + rule["l2"]) for v, (_, h) in zip(values, sums, strict=True))
    is_allowed = min(sums[0][1], sums[1][1]) >= rule["least_hessian"] - 1e-9
    return max(left + right - whole, 0) * is_allowed * (direction * (values[1] - values[0]) >= 0)


@given(seeds, st.integers(2, 256), st.sampled_from([-1, 0, 1]))
def test_the_best_cut_of_a_number(seed, n_bins, direction):
    sums, *plain = random_histogram(seed, n_bins)
    bins = np.arange(n_bins)
    sides = [(bins > last) | (bins == gap) for last in range(1, n_bins - 1) for gap in (-1, 0)]
    gains = [plain_gain(*plain, bins > 0), *(plain_gain(*plain, s, direction) for s in sides)]
    gain, moves, total = best_split(sums, RULE | {"direction": direction})
    assert gain == pytest.approx(max(gains), 1e-3, 1e-3)
    if gain:
        assert plain_gain(*plain, moves[:n_bins]) == pytest.approx(gain, 1e-3, 1e-3)
        assert_allclose(np.ravel(halves([total])) / 100, np.dot(plain, moves[:n_bins]), atol=1e-9)


def test_a_random_cut_falls_within_the_rows_range():
    hessians = 900 * ((np.arange(40) >= 10) & (np.arange(40) < 15))
    sums = ((hessians * (np.arange(40) - 12) << 32) + hessians).cumsum().view(np.uint64)
    cuts = [best_split(sums, RULE | {"direction": 0}, None, p)[1] for p in (0, 0.3, 0.6, 0.99)]
    assert [moves[1:].argmax() + 1 for moves in cuts] == [11, 12, 13, 14]


@given(seeds, st.integers(2, 256), st.sampled_from([0, 0.5]))
def test_the_best_cut_of_categories(seed, n_bins, charge):
    sums, residuals, hessians = random_histogram(seed, n_bins)
    present, mean = np.flatnonzero(hessians), residuals.sum() / (hessians.sum() + RULE["l2"])
    order = present[((residuals - mean * hessians) / (hessians + 15))[present].argsort()]
    sides = [np.isin(np.arange(n_bins), order[:n]) for n in range(len(order) + 1)]
    best = max(plain_gain(residuals, hessians, side) for side in sides)
    by = {"smoothing": 15, "charge": charge, "n_free": 6}
    gain, moves, _ = best_split(sums, RULE | {"direction": 0}, by)
    charged = max(best - charge * max(len(order) - 6, 0), best / max(len(order) - 1, 1))
    assert gain == pytest.approx(charged, 1e-3, 1e-3)
    if gain:
        assert plain_gain(residuals, hessians, moves[:n_bins]) == pytest.approx(best, 1e-3, 1e-3)
        assert hessians[moves[:n_bins]].sum() <= hessians.sum() / 2
        assert hessians[moves[:n_bins]].all()


RECIPE = replace(Recipe.of(100, 1024, 3), random_cuts=0, most_leaves=9)


def grower_of(recipe, is_nominal=(0, 0, 0)):
    kinds = np.array(is_nominal, np.uint8), np.zeros(3, np.int8), np.arange(3, dtype=np.int32)
    return Grower(*kinds, recipe, 0)


@pytest.mark.parametrize("seed", range(5))
def test_a_tree_grows_best_leaf_first(seed):
    rows, scores, weights, residuals, hessians = labelled(seed)
    rows += 1  # no gaps
    drawn, forest = Drawn.of(panels(rows), scores, weights, EVERY_ROW, 0), Forest.empty(3)
    grower_of(RECIPE).add_tree(drawn, forest, 0.1)

    l2, leaves = RECIPE.l2 * drawn.dispersion, np.zeros(len(rows), int)

    def value(members, prior):
        return (residuals[members].sum() + l2 * prior) / (hessians[members].sum() + l2)

    def gain(leaf, moves):
        prior, own = RECIPE.inheritance * values[leaf], leaves == leaf
        rule = {"prior": prior, "l2": l2, "least_hessian": RECIPE.least_hessian}
        return plain_gain(residuals[own], hessians[own], moves[own], rule=rule)

    values, cuts = [value(leaves == 0, 0)], [c > last for c in rows.T for last in np.unique(c)]
    for fresh in range(1, RECIPE.most_leaves):
        leaf, moves = max(((k, c) for k in range(fresh) for c in cuts), key=lambda s: gain(*s))
        leaves[(leaves == leaf) & moves] = fresh
        prior = RECIPE.inheritance * values[leaf]
        values.append(value(leaves == fresh, prior))
        values[leaf] = value(leaves == leaf, prior)
    assert_array_equal(forest.leaves(panels(rows))[0], leaves)
    assert_allclose(forest.arrays()[-1] * VOTE_UNIT, 0.1 * np.array(values), atol=VOTE_UNIT)


def test_rounds_keep_the_scores_and_totals_and_lower_the_loss():
    rows, start, weights, *_ = labelled(0, 4096)
    scores, trained = start.copy(), weights * (np.arange(4096) % 4 > 0)
    n_bins, recipe = np.array([12, 40, 6], np.int32), replace(RECIPE, fewest_drawn=500)
    arguments = panels(rows), n_bins, trained, weights, scores, recipe, 0
    booster, losses = Booster(grower_of(recipe, (0, 0, 1)), *arguments), []
    for n_rounds in (0, 1, 7):
        booster.boost(n_rounds, 0.2)
        losses.append(np.logaddexp(0, -np.sign(weights) * scores * VOTE_UNIT)[::4].mean())
    arrays = booster.forest.arrays()
    leaves = plain_leaves(rows, *arrays)[1]
    assert len(leaves) == 8
    assert_array_equal(scores, start + arrays[-1][leaves].sum(0))
    assert_allclose(booster.totals(), plain_totals(leaves, weights, len(arrays[-1])))
    assert losses[0] > losses[1] > losses[2]
