"""N-HyperGraph as published, against a slow and plain version of each step."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rarefit import papers
from rarefit.hypergraph import published
from tests import samples


class Plain:
    def __init__(self, X, y, w):
        self.y, self.w = y, w
        self.nominal = [name for name in X if not pd.api.types.is_numeric_dtype(X[name])]
        self.fills = {n: X[n].mode()[0] if n in self.nominal else X[n].mean() for n in X}
        self.X = X.fillna(self.fills)
        among = self.distances(self.X, self.X)
        np.fill_diagonal(among, np.nan)
        self.radii = self.radius(among)

    def distances(self, A, B):
        total = 0
        for name in self.X:
            a, b, seen = A[name].fillna(self.fills[name]), B[name], self.X[name]
            if name in self.nominal:
                rates = [pd.Series(self.y == c).groupby(seen).mean() for c in (0, 1)]
                gaps = sum(abs(r[a].to_numpy()[:, None] - r[b].to_numpy()) for r in rates)
            else:
                gaps = (a.to_numpy(float)[:, None] - b.to_numpy(float)) / np.ptp(
                    seen.to_numpy(float)
                )
            total = total + gaps**2
        return np.sqrt(total)

    def radius(self, distances):
        least, most = np.nanmin(distances, 1), np.nanmax(distances, 1)
        return least + self.w * (most - least)

    @staticmethod
    def counts(distances, is_inside, labels):
        for row in np.flatnonzero(~is_inside.any(1)):
            is_inside[row, distances[row].argsort()[:5]] = True
        return is_inside @ np.eye(2)[labels]

    def related(self, edges):
        distances = self.distances(edges, self.X)
        return self.counts(distances, distances <= self.radii, self.y)

    def classify(self, X, edges, radii):
        distances, labels = self.distances(X, edges), edges["class"].to_numpy()
        majority, minority = self.counts(distances, distances <= radii[:, None], labels).T
        imbalance = (labels == 0).sum() / (labels == 1).sum()
        return ~(majority >= minority * imbalance**2)


@pytest.mark.parametrize("w", [0.001, 0.05, 0.3])
def test_classes_confidences_and_votes(w, instruction_set):
    X, y = samples.customers(200)
    new = samples.customers(150, seed=1)[0]
    model, plain = papers.n_hypergraph(w).fit(X, y), Plain(X, y, w)
    edges = model.edges_
    assert len(edges) == 5 * len(X)

    # A hyperedge that inherits all that counts lies at a sample, exactly on some radii.
    shares = plain.related(edges) / np.bincount(y)
    confidences = shares[np.arange(len(edges)), edges["class"]] / shares.sum(1)
    assert np.isclose(edges["confidence"], confidences).mean() > 0.995
    assert edges["class"][shares[:, 1] > shares[:, 0]].mean() > 0.995
    regions = np.select(
        [edges["confidence"] == 1, edges["confidence"] == 0], ["lower", "negative"], "boundary"
    )
    assert_array_equal(edges["region"], regions)
    expected = plain.classify(new, edges, plain.radius(plain.distances(new, plain.X)))
    assert_array_equal(model.predict(new), expected)


def test_seven_attributes_in_ten_are_inherited_and_the_rest_uniform(monkeypatch):
    monkeypatch.setattr(published, "MOST_ROUNDS", 0)
    X, y = samples.numbers(300, 10)
    edges = papers.n_hypergraph(0.1).fit(X, y).edges_
    values = np.column_stack([edges[f"x{j}"] for j in range(10)])
    matches = values[:, None] == X
    assert_array_equal(matches.sum(2).max(1), 7)
    assert_array_equal(np.bincount(matches.sum(2).argmax(1)), 5)
    drawn = ((values - X.min(0)) / np.ptp(X, axis=0))[~matches.any(1)]
    assert_allclose(np.quantile(drawn, [0, 0.25, 0.5, 0.75, 1]), [0, 0.25, 0.5, 0.75, 1], atol=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_rounds_replace_the_failing_until_accuracy_passes(seed, monkeypatch):
    X, y = samples.numbers(200, 4, seed, shift=-3)
    X, previous = pd.DataFrame(X).add_prefix("x"), None
    plain, n_rounds = Plain(X, y, 0.02), papers.n_hypergraph(0.02).fit(X, y).n_iter_
    assert n_rounds > 0
    for limit in range(n_rounds + 1):
        monkeypatch.setattr(published, "MOST_ROUNDS", limit)
        edges = papers.n_hypergraph(0.02).fit(X, y).edges_
        if previous is not None:
            assert_array_equal(
                (edges[list(X)] != previous[list(X)]).any(axis=1), previous["confidence"] < 0.75
            )
        accuracy = (plain.classify(X, edges, plain.radii) == y).mean()
        is_done = accuracy > 0.95 or (edges["confidence"] >= 0.75).all()
        assert is_done == (limit == n_rounds) or limit == 20
        previous = edges


def test_duplicates_with_conflicting_labels():
    X = np.repeat([[0.0, 0], [1, 1]], 20, axis=0)
    y = np.r_[np.zeros(19), np.ones(17), np.zeros(4)]
    model = papers.n_hypergraph(0.01).fit(X, y)
    assert model.predict([[0, 0], [1, 1]]).tolist() == [0, 1]


def test_needs_a_radius_and_two_classes():
    with pytest.raises(ValueError, match="relative_radius"):
        papers.n_hypergraph("auto").fit(*samples.numbers())
    with pytest.raises(ValueError, match="binary"):
        papers.n_hypergraph(0.1).fit(*samples.three_classes())
