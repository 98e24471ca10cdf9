"""The hypergraph classifier's parameters, attributes and explanations."""

from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np

from rarefit._checks import check_count, check_memory, check_number, check_sparse_width, is_auto
from rarefit._data.block import Block
from rarefit._data.training import TrainingData
from rarefit._decision.scores import Scores
from rarefit._estimator import RareClassifier
from rarefit._fitted import Fitted
from rarefit._types import Floats, Record
from rarefit._validation.settings import Settings
from rarefit.hypergraph.explanation import deciders
from rarefit.hypergraph.importance import effects, score_changes
from rarefit.hypergraph.model import Hypergraph, SmoothVote
from rarefit.hypergraph.published import EDGES_PER_SAMPLE, CountedVote, train_published
from rarefit.hypergraph.training import MOST_EDGES, train
from rarefit.metrics import Metric

WIDEST_SPARSE = 1000  # columns; the sample is made dense
_VOTER_WORK = 400  # to rank one, in cells read


class HypergraphClassifier(RareClassifier[Hypergraph]):
    """A neighbourhood hypergraph (Hu et al., 2014): labelled prototypes that vote by distance.

    It learns a distance over numbers and categories, grows hyperedges from the rows, replaces the
    poor ones, and sets its radius and threshold for `metric` on held-out rows.

    Parameters
    ----------
    metric : "gmean", "f1", "mcc" or an object from `rarefit.metrics`
        What to tune for, and what `score` returns.
    relative_radius : float or "auto"
        The paper's w: a neighbourhood's reach, as a share of the span of distances.
    max_edges : int or "auto"
        The most hyperedges to keep; prediction time is in proportion. "auto" is half of the rows,
        but at least 100 and at most 3,000.
    algorithm : "default" or "published"
        "published" is the paper's algorithm. It needs a number as `relative_radius`, grows five
        hyperedges a row, takes quadratic time, and does not calibrate.
    min_confidence : float
        The published algorithm replaces boundary hyperedges below this confidence.
    pos_label, cv, categorical_features, n_threads, random_state, verbose
        As in `MetricLogisticRegression`.

    Attributes
    ----------
    edges_ : table
        The hyperedges: ``class``, ``confidence``, ``region``, ``mass`` and your columns.
    n_edges_ : int
    relative_radius_ : float
    feature_weights_ : ndarray
        Each column's weight in the distance, with a mean of 1.
    feature_importances_ : ndarray
        How far the score moves when a column's values are shuffled, as a share of their sum.
    n_iter_ : int
        The rounds of replacement.
    threshold_, classes_, pos_label_, is_categorical_, n_features_in_, feature_names_in_
        As in `MetricLogisticRegression`.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from rarefit import HypergraphClassifier
    >>> X, y = make_circles((1900, 100), noise=0.1, factor=0.3, random_state=0)
    >>> model = HypergraphClassifier(metric="f1").fit(X[:1500], y[:1500])
    >>> model.score(X[1500:], y[1500:]) > 0.9
    True
    >>> list(model.explain(X[:1]))
    ['row', 'edge', 'share', 'distance', 'class', 'confidence', 'region', 'x0', 'x1']
    """

    def __init__(
        self,
        metric: Metric | str = "gmean",
        relative_radius: float | str = "auto",
        max_edges: int | str = "auto",
        *,
        algorithm: str = "default",
        min_confidence: float = 0.75,
        pos_label: Any = None,
        cv: Any = None,
        categorical_features: Any = None,
        n_threads: int | None = None,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.metric = metric
        self.relative_radius = relative_radius
        self.max_edges = max_edges
        self.algorithm = algorithm
        self.min_confidence = min_confidence
        self.pos_label = pos_label
        self.cv = cv
        self.categorical_features = categorical_features
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    @property
    def edges_(self) -> Any:
        """The hyperedges as a table, in your columns, units and categories.

        ``confidence`` is the share of a hyperedge's related samples that have its class, with the
        classes balanced. ``region`` is "lower" at 1, "negative" at 0 and "boundary" between.
        ``mass`` is the weight of its vote. Where one of your columns has such a name, ours gets a
        trailing underscore.
        """
        edges = self._fitted.model.edges
        return self._edge_table(np.arange(len(edges)), {"mass": edges.masses.copy()})

    def explain(self, X: Any, n_edges: int = 5) -> Any:
        """For each row, the `n_edges` hyperedges with the largest shares of its vote.

        Returns
        -------
        table
            ``row`` is the position in X, ``edge`` the position in `edges_`, and ``distance`` the
            one between them. A row's ``share`` adds up to 1 over all hyperedges, and the class
            with the largest total is the prediction. The rest is as in `edges_`.
        """
        check_count("n_edges", n_edges, 1)
        schema, model = self._fitted.schema, self._fitted.model
        count = min(int(n_edges), len(model.edges))
        self._check_table_size(X, count, schema.n_columns + 10)
        found = np.asarray(
            self._map(X, partial(deciders, self._fitted, count), _VOTER_WORK * count)
        )
        has_say = np.flatnonzero(found["share"] > 0)
        found = found.take(has_say)
        fields = {name: found[name] for name in found.dtype.names or ()}
        return self._edge_table(found["edge"], {"row": has_say // count} | fields)

    def _edge_table(self, chosen: Any, leading: dict[str, Any]) -> Any:
        fitted = self._fitted
        edges = fitted.model.edges
        return self._table(edges.table(fitted.features, fitted.target, chosen, leading))

    def _check_parameters(self) -> None:
        if self.algorithm == "published" or not is_auto(self.relative_radius):
            check_number("relative_radius", self.relative_radius, 1e-6)
        if not is_auto(self.max_edges):
            check_count('max_edges, unless "auto",', self.max_edges, 2)
        if not (isinstance(self.min_confidence, Real) and 0 <= self.min_confidence <= 1):
            raise ValueError(f"min_confidence must be from 0 to 1, not {self.min_confidence!r}.")

    def _train(self, data: TrainingData, settings: Settings) -> tuple[Hypergraph, Scores | None]:
        if data.schema.is_sparse:
            check_sparse_width(type(self).__name__, data.schema.n_columns, WIDEST_SPARSE)
        max_edges = None if is_auto(self.max_edges) else int(self.max_edges)
        if max_edges is not None and max_edges < data.n_classes:
            raise ValueError(f"max_edges={max_edges} is too few for {data.n_classes} classes.")
        self._check_size(data, max_edges)
        radius = None if is_auto(self.relative_radius) else float(self.relative_radius)
        if self.algorithm == "published" and radius:
            return train_published(data, radius, max_edges, self.min_confidence, settings)
        return train(data, radius, max_edges, settings)

    def _check_size(self, data: TrainingData, max_edges: int | None) -> None:
        n_rows = data.n_weighted_rows
        if self.algorithm == "published":
            n_points = n_rows + min(max_edges or np.inf, EDGES_PER_SAMPLE * n_rows)
        else:
            n_points = min(n_rows, 3 * (max_edges or MOST_EDGES))
        n_coordinates = data.schema.n_columns + len(data.schema.nominal) * (data.n_classes - 1)
        check_memory(
            n_points * (32 * n_coordinates + 100),
            f"A hypergraph of {n_points:,} rows and hyperedges in {n_coordinates:,} dimensions",
            "Lower max_edges, or use fewer rows or columns.",
        )

    @staticmethod
    def _read_model(record: Record) -> Hypergraph:
        if record["samples"] is None:
            return SmoothVote.from_record(record)
        return CountedVote.from_record(record, samples=record["samples"])

    def _importances(self) -> Floats:
        return score_changes(self._fitted.model, self._fitted.features)

    def _effects(self) -> Callable[[Block, int, int], Floats]:
        self._check_two_classes("Effects")
        fitted = self._fitted
        return partial(effects, fitted.model, fitted.features, fitted.decision.calibration.slope)

    def _adopt(self, fitted: Fitted[Hypergraph]) -> Self:
        model, embedding = fitted.model, fitted.model.embedding
        columns = fitted.features.columns(embedding.rates.shape[1])
        relevances = np.sqrt(np.bincount(columns, embedding.relevances**2) / np.bincount(columns))
        self.feature_weights_ = relevances / relevances.mean()
        self.n_edges_, self.n_iter_ = len(model.edges), model.n_iter
        self.relative_radius_ = model.relative_radius
        return super()._adopt(fitted)
