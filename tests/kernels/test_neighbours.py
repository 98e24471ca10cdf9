"""The neighbourhood kernels against a plain distance matrix."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from rarefit._kernels import confidence, neighbours, relevance, votes
from rarefit._kernels.points import Points
from tests.kernels.test_linear import shifted

pytestmark = pytest.mark.usefixtures("instruction_set")


class Case:
    def __init__(self, n, m, d, n_classes, on_a_grid):
        rng = np.random.default_rng(n)
        both = rng.integers(3, size=(n + m, d)) if on_a_grid else rng.normal(size=(n + m, d))
        self.coordinates = both[:n].astype(np.float32)
        self.queries = shifted(both[n:].astype(np.float32), 4)
        self.labels = rng.permutation(np.arange(n) % n_classes)
        self.masses, self.n_classes = rng.uniform(0.01, 1, n), n_classes
        self.units = np.arange(n, dtype=np.int32) % 7
        self.query_units = rng.integers(9, size=m, dtype=np.int32)
        self.points = Points(self.coordinates, self.labels, n_classes, self.masses, self.units)
        self.distances = cdist(self.queries, self.coordinates)
        self.is_hidden = self.query_units[:, None] == self.units
        self.is_class = self.labels == np.arange(n_classes)[:, None]


cases = st.builds(
    Case,
    st.integers(8, 2500),
    st.integers(1, 150),
    st.integers(1, 70),
    st.integers(2, 4),
    st.booleans(),
)


@given(cases)
def test_extremes(case):
    distances = np.where(case.is_hidden, np.nan, case.distances)
    found = neighbours.extremes(case.points, case.queries, case.query_units)
    assert_allclose(found.T, [np.nanmin(distances, 1), np.nanmax(distances, 1)], rtol=1e-5)


@given(cases)
def test_within(case):
    limits = np.round(np.median(case.distances, 1) ** 2)
    found = neighbours.within(case.points, case.queries, limits)

    def expected(factor):
        return (case.distances**2 <= factor * limits[:, None]) @ (case.is_class * case.masses).T

    assert (found >= expected(1 - 1e-5) - 1e-3).all()
    assert (found <= expected(1 + 1e-5) + 1e-3).all()


def assert_least(numbers, found, keys, case):
    keys = np.where(case.is_class, keys[:, None], np.inf)
    assert_allclose(found, np.sort(keys)[..., : found.shape[2]], atol=1e-5)
    at_numbers = np.where(numbers < 0, np.inf, np.take_along_axis(keys, numbers, 2))
    assert_allclose(at_numbers, found, atol=1e-5)


@given(cases, st.integers(1, 6))
def test_nearest(case, count):
    found = neighbours.nearest(case.points, case.queries, case.query_units, count)
    assert_least(*found, np.where(case.is_hidden, np.inf, case.distances), case)


@given(cases, st.integers(1, 6))
def test_votes_and_voters(case, count):
    arguments = case.points, case.queries, np.full(len(case.queries), 0.3)
    totals, *found = votes.votes_and_voters(*arguments, count)
    assert_array_equal(totals, votes.votes(*arguments))
    assert_least(*found, case.distances - 0.3 * np.log(case.masses), case)


@given(cases, st.sampled_from([0.01, 1.0]))
def test_a_query_gets_the_same_bits_in_any_batch(case, bandwidth):
    def vote(queries):
        return votes.votes(case.points, queries, np.full(len(queries), bandwidth))

    assert_array_equal(vote(case.queries), [vote(query[None])[0] for query in case.queries])


@pytest.mark.parametrize("count", [1, 3])
def test_ties_go_to_the_earlier_point(count):
    points = Points(np.ones((2000, 2), np.float32), np.zeros(2000, int), 1)
    numbers, distances = neighbours.nearest(points, np.ones((1, 2), np.float32), count=count)
    assert_array_equal(numbers[0, 0], range(count))
    assert not distances.any()


@given(cases, st.sampled_from([0.01, 1.0]), st.booleans())
def test_votes(case, bandwidth, all_rungs):
    found = votes.votes(case.points, case.queries, np.full(len(case.queries), bandwidth), all_rungs)
    assert found.shape[2] == (votes.N_RUNGS if all_rungs else 1)
    for rung in range(found.shape[2]):
        logs = np.log(case.masses) - case.distances / bandwidth * 2**rung
        expected = np.array([logsumexp(logs[:, rows], axis=1) for rows in case.is_class]).T
        # Distances are about √d. Only a single rung corrects the rounding of its large votes.
        rounding = 1e-4 * case.points.n_dimensions**0.5 / (bandwidth if all_rungs else 2)
        error = 2**rung * (2e-5 + rounding * case.points.is_rounded)
        assert_allclose(found[..., rung], expected, rtol=1e-5, atol=error)


def awkward(shape, d, seed):
    """Points, and then queries, whose distances a product of rounded coordinates gets wrong."""
    rng = np.random.default_rng(seed)
    both = rng.normal(size=(2700, d))
    if shape == "tight clusters":
        both = 1e-4 * both + 10 * both[rng.integers(5, size=len(both))]
    elif shape == "far from the origin":
        both += 3000
    elif shape == "long tails":
        both *= rng.lognormal(sigma=3, size=(len(both), 1))
    elif shape == "one wide column":
        both[:, 0] *= 1000
    elif shape == "near ties":
        both = np.sign(both) + 1e-5 * both
    elif shape == "copies":
        both = both[rng.integers(40, size=len(both))]
    return np.split(both.astype(np.float32), [2600])


SHAPES = "tight clusters", "far from the origin", "long tails", "one wide column", "near ties"
awkward_cases = st.builds(
    awkward,
    st.sampled_from([*SHAPES, "copies"]),
    st.sampled_from([17, 32, 151]),
    st.integers(0, 99),
)


@given(awkward_cases)
def test_rounding_changes_no_search(case):
    coordinates, queries = case
    points, distances = Points(coordinates, np.zeros(2600, int), 1), cdist(queries, coordinates)
    assert points.is_rounded
    ordered = np.sort(distances)
    assert_allclose(neighbours.extremes(points, queries), ordered[:, [0, -1]], rtol=1e-6)
    for count in (1, 5, 40):
        found = neighbours.nearest(points, queries, count=count)[1]
        assert_allclose(found[:, 0], ordered[:, :count], rtol=1e-6)
    limits = ordered[:, 100] ** 2
    biased = Points(coordinates, np.zeros(2600, int), 1, bias=np.full(2600, -limits[0]))
    for found, limit in [
        (neighbours.within(points, queries, limits), limits[:, None]),
        (neighbours.within(biased, queries, 0 * limits), limits[0]),
    ]:
        fewest, most = ((distances**2 <= limit * (1 + e)).sum(1) for e in (-1e-6, 1e-6))
        assert ((fewest <= found[:, 0]) & (found[:, 0] <= most)).all()


@given(awkward_cases, st.sampled_from([1e-6, 1e-4, 0.002, 0.02, 0.16]))
def test_rounding_moves_a_vote_no_more_than_the_fifth_digit_of_the_query(case, relative_radius):
    coordinates, queries = case
    masses, distances = np.linspace(0.01, 1, 2600) ** 2, cdist(queries, coordinates)
    bandwidths = 2 * relative_radius * np.sqrt((distances**2).mean(1))
    found = votes.votes(Points(coordinates, np.zeros(2600, int), 1, masses), queries, bandwidths)
    expected = logsumexp(np.log(masses) - distances / bandwidths[:, None], axis=1)
    assert_allclose(found[:, 0, 0], expected, rtol=1e-6, atol=min(5e-5 / relative_radius, 0.1))


def test_near_points_far_from_the_origin_keep_their_distance():
    points = Points(np.float32([[4096, 4096.5]]), [0], 1)
    assert neighbours.extremes(points, np.float32([[4096, 4096.5], [4096, 4096.25]]))[
        :, 0
    ].tolist() == [0, 0.25]


@pytest.mark.parametrize(("n", "m", "d", "n_classes"), [(45, 9, 1, 2), (131, 21, 7, 3)])
def test_likelihood_and_its_gradient(n, m, d, n_classes):
    case = Case(n, m, d, n_classes, on_a_grid=False)
    labels, weights = (np.arange(m) % n_classes).astype(np.uint8), np.linspace(0.5, 1, m)

    def plain(logs):
        distances = np.hypot(
            cdist(case.queries * np.exp(logs), case.coordinates * np.exp(logs)), 0.01
        )
        votes = (case.masses * np.exp(-distances) * ~case.is_hidden) @ case.is_class.T
        return weights @ np.log(0.03 + votes[np.arange(m), labels] / votes.sum(1))

    points = Points(
        case.coordinates,
        case.labels,
        n_classes,
        case.masses,
        case.units,
        np.full(n, 1e-4),
        may_round=False,
    )
    found = relevance.likelihood(points, case.queries, case.query_units, labels, weights, 0.03)
    assert_allclose(found, [*approx_fprime(np.zeros(d), plain), plain(np.zeros(d))], atol=1e-3)


def test_confidence_balances_the_classes():
    related = np.array([[9.0, 1], [9, 1], [3, 0], [3, 0]])
    found = confidence.confidence(related, np.uint8([1, 0, 0, 1]), np.array([90.0, 5]))
    assert_allclose(found, [2 / 3, 1 / 3, 1, 0])


def test_relate_and_centre_by_hand():
    # Edge 0 (class 0) grew from sample 0, and edge 1 (class 1) from sample 2.
    nearest = np.array([[-1, 1], [0, 1], [0, -1], [0, 1]])
    distances = np.float32([[np.inf, 4], [1, 3], [4, np.inf], [3, 1]])
    masses = np.array([1.0, 2, 4, 8])
    arguments = np.array([0, -1, 1, -1]), np.uint8([0, 0, 1, 0]), masses, 2
    related, prototypes, difficulties = confidence.relate(nearest, distances, *arguments)
    assert related.tolist() == [[3, 4], [9, 4]]
    assert prototypes.tolist() == [0, 0, 1, 0]
    assert_allclose(difficulties, [1, 0.1, 1, 0.9])
    numbers = np.array([[0.0, np.nan], [1, 5], [4, 6], [3, 7]])
    centres = confidence.centre(numbers, np.arange(4), prototypes, masses, numbers[[0, 2]])
    assert_allclose(centres, [[26 / 11, np.nan], [4, 6]])


def test_mismatched_arguments_are_refused():
    points = Points(np.ones((3, 2), np.float32), [0, 1, 1], 2)
    with pytest.raises(ValueError, match="do not match"):
        neighbours.extremes(points, np.ones((1, 3), np.float32))
    with pytest.raises(ValueError, match="one bandwidth"):
        votes.votes(points, np.ones((2, 2), np.float32), np.ones(1))
    with pytest.raises(ValueError, match="do not match"):
        Points(np.ones((3, 2), np.float32), [0, 1, 2], 2)
