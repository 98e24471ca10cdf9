"""The boosted classifier's parameters, attributes and explanations."""

from functools import partial
from typing import Any, Self

import numpy as np

from rarefit._additive import AdditiveClassifier, Terms
from rarefit._checks import check_count, check_sparse_width
from rarefit._data.block import Block
from rarefit._data.features import Features
from rarefit._data.results import Texts
from rarefit._data.training import TrainingData
from rarefit._decision.scores import Scores
from rarefit._fitted import Fitted
from rarefit._kernels.attribution import Attribution
from rarefit._kernels.bins import PANEL_ROWS
from rarefit._regions import regions
from rarefit._types import Array, Floats, Indices
from rarefit._validation.settings import Settings
from rarefit.boosted import monotone
from rarefit.boosted.conditions import Describer
from rarefit.boosted.edges import Edges
from rarefit.boosted.model import BoostedModel
from rarefit.boosted.training import train
from rarefit.metrics import Metric

WIDEST_SPARSE = 4096  # columns; the sample's bins take a byte for every cell
_LEAVES_AT_ONCE = 2**20  # rows times trees, in `explain`


class BoostedHypergraphClassifier(AdditiveClassifier[BoostedModel]):
    """Hyperedges over a few columns each, whose votes add up in a logistic model.

    This is gradient boosting, with the trees' leaves as hyperedges. It needs no tuning: it chooses
    its rounds on held-out rows, calibrates its probabilities, and sets a threshold for `metric`.

    Parameters
    ----------
    metric : "gmean", "f1", "mcc" or an object from `rarefit.metrics`
        What to set the threshold for, and what `score` returns.
    max_order : int, optional
        The most columns in a hyperedge: 1 gives a scorecard, and 2 adds pairs.
    monotonic_cst : dict or list, optional
        1 for a numeric column whose rise never lowers the probability of `pos_label_`, and -1 for
        one whose rise never raises it. A dict has names or positions as keys; a list has an item
        for each column, with 0 for a free one. It needs two classes.
    pos_label, categorical_features, n_threads, random_state, verbose
        As in `MetricLogisticRegression`.
    cv : int, splitter or iterable of (train, test), optional
        A model grows on each fold, and they are averaged. By default there are ten folds, of
        which as few as four are used if rare rows abound.

    Attributes
    ----------
    edges_ : table
        The hyperedges: ``conditions``, ``class``, ``vote``, ``support``, ``confidence`` and
        ``region``.
    n_edges_ : int
    intercept_ : ndarray
        A row's score, in log-odds, is this plus the votes of its hyperedges.
    feature_importances_ : ndarray
        How far each column's splits move the training rows' scores, as a share of their sum.
    n_iter_ : int
        The rounds of boosting.
    threshold_, classes_, pos_label_, is_categorical_, n_features_in_, feature_names_in_
        As in `MetricLogisticRegression`.

    Examples
    --------
    >>> import numpy as np
    >>> from rarefit import BoostedHypergraphClassifier
    >>> X = np.random.default_rng(0).integers(10, size=(4000, 3))
    >>> y = (X[:, 0] > 7) & (X[:, 1] < 3)
    >>> model = BoostedHypergraphClassifier(metric="f1").fit(X[:3000], y[:3000])
    >>> model.score(X[3000:], y[3000:])
    1.0
    >>> list(model.explain(X[:1]))
    ['row', 'edge', 'conditions', 'class', 'vote', 'support', 'confidence', 'region']
    """

    def __init__(
        self,
        metric: Metric | str = "gmean",
        *,
        max_order: int | None = None,
        monotonic_cst: Any = None,
        pos_label: Any = None,
        cv: Any = None,
        categorical_features: Any = None,
        n_threads: int | None = None,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.metric = metric
        self.max_order = max_order
        self.monotonic_cst = monotonic_cst
        self.pos_label = pos_label
        self.cv = cv
        self.categorical_features = categorical_features
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    @property
    def edges_(self) -> Any:
        """The hyperedges as a table, starting with those that move the training rows most.

        ``conditions`` is text, in your columns, units and categories. ``vote`` is added to the
        log-odds of `pos_label_`, and ``class`` is the one that it favours; with more classes, it is
        added to those of ``class``. ``support`` counts the training rows that meet the conditions.
        ``confidence`` is the share of them that have that class, with the two sides balanced.
        ``region`` is "lower" at 1, "negative" at 0 and "boundary" between.
        """
        return self._table(self._edge_columns(np.arange(self.n_edges_)))

    @property
    def n_edges_(self) -> int:
        return len(self._edges)

    def explain(self, X: Any, n_edges: int = 5) -> Any:
        """For each row, the `n_edges` of its hyperedges whose votes are largest, either way.

        Returns
        -------
        table
            ``row`` is the position in X, and ``edge`` the position in `edges_`. The rest is as in
            `edges_`.
        """
        check_count("n_edges", n_edges, 1)
        model = self._fitted.model
        count = min(int(n_edges), max(model.n_trees, 1))
        self._check_table_size(X, count, n_columns=8)
        found = np.asarray(self._map(X, partial(_largest, model, self._edges, count)))
        rows, chosen = np.nonzero(found >= 0)[0], found[found >= 0]
        return self._table({"row": rows, "edge": chosen, **self._edge_columns(chosen)})

    @property
    def _edges(self) -> Edges:
        return self._fitted.model.derived(Edges.of, self._fitted.features)

    def _edge_columns(self, chosen: Indices) -> dict[str, Array | Texts]:
        fitted, edges = self._fitted, self._edges
        describe = Describer(fitted.model.binning, fitted.features)
        distinct, places = np.unique(chosen, return_inverse=True)
        texts = np.array([describe(edges.conditions[edge]) for edge in distinct], object)
        votes, shares = self._vote_factor * edges.votes[chosen], edges.shares[chosen]
        is_binary = len(fitted.model.ensembles) == 1
        sides = (votes > 0).astype(np.intp) if is_binary else np.ones(len(chosen), np.intp)
        confidences = shares[np.arange(len(chosen)), sides] / shares.sum(1).clip(1e-300)
        return {
            "conditions": Texts(texts, places),
            "class": fitted.target.by_number[sides if is_binary else edges.scores[chosen]],
            "vote": votes,
            "support": edges.totals[chosen].sum(1),
            "confidence": confidences,
            "region": regions(confidences),
        }

    def _check_parameters(self) -> None:
        if self.max_order is not None:
            check_count("max_order, unless None,", self.max_order, 1)
        monotone.stated(self.monotonic_cst)

    def _one_sided_parameter(self) -> str | None:
        return "monotonic_cst" if any(monotone.stated(self.monotonic_cst).values()) else None

    def _train(self, data: TrainingData, settings: Settings) -> tuple[BoostedModel, Scores | None]:
        schema = data.schema
        if schema.is_sparse:
            check_sparse_width(type(self).__name__, schema.n_columns, WIDEST_SPARSE)
        directions = monotone.directions(self.monotonic_cst, schema, data.n_classes)
        return train(data, self.max_order and int(self.max_order), directions, settings)

    _read_model = staticmethod(BoostedModel.from_record)

    def _importances(self) -> Floats:
        model, features = self._fitted.model, self._fitted.features
        columns, sizes = model.binning.columns(features), np.zeros(features.schema.n_columns)
        for ensemble in model.ensembles:
            shifts, weights = ensemble.trees.shifts
            moved = ensemble.unit * (abs(shifts) * weights).sum(1)
            sizes += np.bincount(columns[ensemble.trees.features], moved, len(sizes))
        return sizes

    def _terms(self, factor: float) -> tuple[float, Terms]:
        model = self._fitted.model
        [ensemble] = model.ensembles
        attribution = model.derived(_attribution, self._fitted.features)
        return ensemble.mean, partial(_column_votes, model, attribution, factor * ensemble.unit)

    def _adopt(self, fitted: Fitted[BoostedModel]) -> Self:
        self.intercept_ = np.array([ensemble.intercept for ensemble in fitted.model.ensembles])
        self.n_iter_, self._vote_factor = fitted.model.n_iter, 1.0
        if fitted.target.positive is not None:  # with more classes, calibration comes after a log
            calibration = fitted.decision.calibration
            self.intercept_ = calibration.linear(self.intercept_)
            self._vote_factor = calibration.slope
        return super()._adopt(fitted)


def _attribution(model: BoostedModel, features: Features) -> Attribution:
    [ensemble], [forest] = model.ensembles, model.forests
    columns = model.binning.columns(features)[ensemble.trees.features]
    return Attribution(forest, columns, ensemble.trees.shifts[0], features.schema.n_columns)


def _column_votes(
    model: BoostedModel,
    attribution: Attribution,
    factor: float,
    block: Block,
    start: int,
    stop: int,
    out: Floats,
) -> None:
    bins = model.binning.bin(block, start, stop, n_threads=1)
    np.multiply(factor, attribution.sums(bins)[:, : stop - start], out=out.T)


def _largest(
    model: BoostedModel, edges: Edges, count: int, block: Block, start: int, stop: int
) -> Indices:
    step = max(_LEAVES_AT_ONCE // (model.n_trees + 1), PANEL_ROWS)
    parts = [np.zeros((0, count), np.intp)]
    for first in range(start, stop, step):
        last = min(first + step, stop)
        bins = model.binning.bin(block, first, last, n_threads=1)
        parts.append(edges.largest(model, bins, count)[: last - first])
    return np.concatenate(parts)
