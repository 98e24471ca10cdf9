"""The value difference embedding as a transformer."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from rarefit._checks import check_number
from rarefit._data.block import Block
from rarefit._data.examples import Examples
from rarefit._data.features import SIDES
from rarefit._data.fences import WIDE
from rarefit._data.labels import factorize
from rarefit._data.mapping import map_rows
from rarefit._data.table import is_dask
from rarefit._data.training import TrainingData
from rarefit._types import Array, Floats, Indices
from rarefit._validation.pilot import set_fences
from rarefit._validation.splits import USUAL_FOLDS, deal
from rarefit.hypergraph import rates
from rarefit.hypergraph.embedding import write_coordinates
from rarefit.hypergraph.scaling import Scaling

# A column with more categories than this can memorise labels.
_FEW_LEVELS = 16


class ValueDifferenceEncoder(TransformerMixin, BaseEstimator):
    """Turns a mixed table into coordinates for any method that uses Euclidean distance.

    With two classes, a category becomes ``2·P(positive | category)``, so that the difference
    between two is their VDM distance. With K classes it becomes its K rates. A missing value is a
    category, and an unseen category lies at the class shares. Numbers are standardised; missing
    ones take the mean, and values beyond a column's fences take the fence. Each of those gets an
    indicator if it occurs.

    `fit_transform` keeps a row's label out of its own rates: columns of more than 16 categories,
    and all category columns if there are `groups`, take their rates from the other of five folds.
    In such wide columns, a category with one row counts as unseen.

    Parameters
    ----------
    smoothing : float
        Rows' worth of the class shares to add to each category.
    pos_label, categorical_features, n_threads
        As in `MetricLogisticRegression`.

    Attributes
    ----------
    classes_, is_categorical_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> from rarefit import ValueDifferenceEncoder
    >>> X, y = [["a"], ["a"], ["b"], ["b"], ["b"]], [1, 0, 0, 0, 0]
    >>> ValueDifferenceEncoder().fit(X, y).transform([["a"], ["b"], ["new"]]).ravel().tolist()
    [1.0, 0.0, 0.4]
    """

    def __init__(
        self,
        *,
        smoothing: float = 0.0,
        pos_label: Any = None,
        categorical_features: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.smoothing = smoothing
        self.pos_label = pos_label
        self.categorical_features = categorical_features
        self.n_threads = n_threads

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn each category's rates, and each number's mean and spread."""
        self._fit(X, y, sample_weight, groups)
        return self

    def fit_transform(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Any:
        """Fit, and encode the same rows without their own labels leaking in."""
        if is_dask(X):
            raise TypeError("fit_transform needs X in memory. Fit on some rows; transform others.")
        data, totals = self._fit(X, y, sample_weight, groups)
        result = self._encode(X)
        features = data.features
        crossed = [len(levels) > _FEW_LEVELS or groups is not None for levels in features.levels]
        if any(crossed):
            [examples] = data.collect(lambda examples: examples)
            fold_of = _deal(examples)
            levels, outputs = (
                examples.block.levels(),
                self._columns.argsort(kind="stable").argsort(),
            )
            outputs = outputs[features.n_dense :].reshape(len(levels), -1)
            for fold in range(USUAL_FOLDS):
                is_held = fold_of == fold
                own = rates.level_totals(examples.reweighted(examples.weights * is_held))
                table = self._rates_of(data, (totals - own).clip(0) * (totals > 0))
                rows = np.flatnonzero(is_held)
                for place in np.flatnonzero(crossed):
                    result[np.ix_(rows, outputs[place])] = table[levels[place][rows]]
        return result

    def transform(self, X: Any) -> Any:
        """The coordinates, in the order of X's columns."""
        check_is_fitted(self)
        return self._encode(X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """A column's name, with what an indicator marks, or a class for each of K rates."""
        check_is_fitted(self)
        features, names = self._features, self._features.schema.headings()
        if input_features is not None:
            if len(input_features) != len(names):
                raise ValueError(f"input_features should have length equal to {len(names)}.")
            if hasattr(self, "feature_names_in_") and list(input_features) != names:
                raise ValueError("input_features is not equal to feature_names_in_.")
            names = [str(name) for name in input_features]
        by_class = [f"_{label}" for label in self.classes_] if len(self.classes_) > 2 else [""]
        suffixes = [""] * features.n_numbers + [
            f"_{SIDES[side]}" for _, side in features.indicators
        ]
        suffixes += by_class * len(features.schema.levels)
        suffixes += [f"_{cycle}{end}" for _, cycle in features.cycles for end in by_class]
        full = [names[index] + end for index, end in zip(self._columns, suffixes, strict=True)]
        return np.array(full, object)[self._columns.argsort(kind="stable")]

    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> tuple[TrainingData, Floats]:
        if self.smoothing != 0:
            check_number("smoothing, unless 0,", self.smoothing, 0)
        data = TrainingData.for_estimator(self, X, y, sample_weight, groups)
        schema = data.schema
        if schema.is_sparse:
            raise TypeError("A sparse matrix has no categories to encode: pass a dense table.")
        set_fences(data, seed=0, least_reach=WIDE)
        features, scales = data.features, data.scales
        totals = data.total(rates.level_totals)
        for places in features.level_ranges:
            if len(places) > _FEW_LEVELS:
                span = slice(places.start, places.stop)
                totals[span] *= scales[span, np.newaxis]
        self._features, self._rates = features, self._rates_of(data, totals)
        self._scaling = Scaling(features.fills, features.fills, scales[: features.n_numbers])
        self._columns = features.columns(self._rates.shape[1])
        self.classes_ = data.target.classes
        schema.describe(self)
        return data, totals

    def _rates_of(self, data: TrainingData, totals: Floats) -> Floats:
        total = data.class_totals.sum()
        row = total / data.n_weighted_rows
        totals = totals * (totals > 1e-9 * row)  # what subtraction leaves of an empty category
        return rates.coordinates(totals, data.class_totals / total, self.smoothing * row)

    def _encode(self, X: Any) -> Any:
        order = self._columns.argsort(kind="stable")
        task = partial(_coordinates, self._scaling, self._rates, order)
        return map_rows(X, self._features, task, _row_work, type(self).__name__, self.n_threads)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        tags.input_tags.categorical = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _deal(examples: Examples) -> Indices:
    units = np.arange(len(examples))
    if examples.groups is not None:
        units = factorize(examples.groups, "groups")[1].astype(np.intp)
    return deal(examples, units, USUAL_FOLDS, np.random.default_rng(0))


def _row_work(block: Block) -> float:
    return 4 * block.row_work


def _coordinates(
    scaling: Scaling, table: Floats, order: Indices, block: Block, start: int, stop: int
) -> Floats:
    scaled = scaling.apply(block, start, stop, np.float32 if block.view.single else np.float64)
    if not block.categories and not block.indicators:
        return scaled.numbers
    result = np.empty((stop - start, len(order)), scaled.numbers.dtype)
    write_coordinates(scaled, table, result)
    return result.take(order, axis=1)
