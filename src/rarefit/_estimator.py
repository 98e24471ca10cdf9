"""What the two classifiers share: the steps of `fit`, and every way to predict."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from os import PathLike
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from tqdm import tqdm

from rarefit._checks import check_number
from rarefit._fitting.decision import Decision, winners
from rarefit._fitting.evidence import Evidence
from rarefit._fitting.folds import check_cv
from rarefit._fitting.settings import Settings
from rarefit._table.block import Block
from rarefit._table.mapping import map_rows
from rarefit._table.schema import Schema
from rarefit._table.table import make_table
from rarefit._table.target import Target
from rarefit._table.training import TrainingData
from rarefit._types import Array, Floats
from rarefit.metrics import Confusion, Metric, get_metric


class Model(Protocol):
    def row_work(self, block: Block) -> float:
        """What a row costs to score, in table cells read."""

    def log_odds(self, block: Block, start: int, stop: int) -> Floats:
        """One column for the positive class of two, and otherwise a column a class."""


M = TypeVar("M", bound=Model)


@dataclass
class Fitted(Generic[M]):
    """All that `fit` learns, apart from the threshold, which users may set."""

    schema: Schema
    target: Target
    model: M
    evidence: Evidence | None


class RareClassifier(ClassifierMixin, BaseEstimator, ABC, Generic[M]):
    """Base class of the classifiers. A subclass trains a `Model`, and names its attributes."""

    metric: Metric | str
    algorithm: str
    pos_label: Any
    cv: Any
    categorical_features: Any
    n_threads: int | None
    random_state: Any
    verbose: bool
    threshold_: Any

    @abstractmethod
    def _check_parameters(self) -> None: ...

    @abstractmethod
    def _train(self, data: TrainingData, settings: Settings) -> tuple[M, Decision]: ...

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn from a table and its labels. If it fails, the estimator stays as it was.

        Parameters
        ----------
        X : array, data frame, sparse matrix or Dask collection
            Numbers, text, categories and gaps, as they are.
        y : array-like
            A label for each row, matched by position.
        sample_weight : array-like, optional
            Relative weights: scaling them all changes nothing, and zero leaves a row out.
        groups : array-like, optional
            Rows of one group, such as a customer, never vouch for each other.
        """
        metric = get_metric(self.metric)
        if self.algorithm not in ("default", "published"):
            raise ValueError(f'algorithm must be "default" or "published", not {self.algorithm!r}.')
        check_cv(self.cv)
        self._check_parameters()
        seed = self.random_state
        if not isinstance(seed, Integral) or int(seed) < 0:
            seed = check_random_state(seed).randint(2**31)

        # Even a disabled bar would start a thread.
        bar = tqdm(desc=type(self).__name__, total=1) if self.verbose else nullcontext()
        with bar as progress:
            data = TrainingData.for_estimator(self, X, y, sample_weight, groups)
            if data.n_classes > 2:
                if self.algorithm == "published":
                    raise ValueError(
                        "Only binary classification is supported by the published algorithm, "
                        f"but y has {data.n_classes} classes."
                    )
                metric.multiclass_value(Confusion.per_class(np.eye(data.n_classes)))  # may refuse
            model, decision = self._train(data, Settings(metric, self.cv, int(seed), progress))
            if progress is not None:
                progress.update(progress.total - progress.n)
        cuts = decision.thresholds
        threshold = float(expit(cuts[0])) if len(cuts) == 1 else softmax(cuts)
        return self._adopt(Fitted(data.schema, data.target, model, decision.evidence), threshold)

    def _adopt(self, fitted: Fitted[M], threshold: Any) -> Self:
        """Take on a finished fit, or one read from a file."""
        self._state, self.threshold_ = fitted, threshold
        self.classes_, positive = fitted.target.classes, fitted.target.positive
        self.pos_label_ = None if positive is None else self.classes_.tolist()[positive]
        fitted.schema.describe(self)
        return self

    @property
    def _fitted(self) -> Fitted[M]:
        if "_state" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        return self._state

    def predict(self, X: Any) -> Any:
        """Each row's label: `pos_label_` where its probability passes `threshold_`.

        With more classes, it is the one whose probability is the largest multiple of its
        threshold. A Dask collection gives a lazy Dask array, here and in the other methods.
        """
        return self._map(X, partial(_labels, self._fitted.target.by_number, self._cuts()))

    def predict_proba(self, X: Any) -> Any:
        """Calibrated probabilities, with a column for each of `classes_`."""
        return self._map(X, partial(_probabilities, self._fitted.target.is_flipped))

    def decision_function(self, X: Any) -> Any:
        """Log-odds less the threshold's, so that a positive value means ``classes_[1]``.

        With more classes there is a column for each, and the largest wins.
        """
        return self._map(X, partial(_margins, self._fitted.target.is_flipped, self._cuts()))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The estimator's own `metric`; higher is better."""
        return get_metric(self.metric)(self, X, y, sample_weight)

    def estimate(self, confidence: float = 0.95) -> Any:
        """The precision, recall, F1 and G-mean to expect on new rows, with intervals.

        They come from the rows that `fit` held out, at the threshold that it chose. With more
        than two classes, precision, recall and F1 are means over the classes.

        Returns
        -------
        table
            With the columns ``metric``, ``estimate``, ``low`` and ``high``.
        """
        check_number("confidence", confidence, 0, 1)
        evidence = self._fitted.evidence
        if evidence is None:
            raise ValueError(
                "This fit held no rows out. Pass cv=5 to the default algorithm, with at least two "
                "rows (or groups) of each class."
            )
        return make_table(evidence.table(confidence), self._fitted.schema.backend)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to a file that `rarefit.load` opens in this or a later release."""
        from rarefit._storage import save  # which imports the estimators

        save(self, path)

    def _cuts(self) -> Floats:
        threshold = self.threshold_
        with np.errstate(divide="ignore"):
            if self.pos_label_ is None:
                return np.log(threshold)
            return np.array([np.log(threshold) - np.log1p(-threshold)])

    def _map(self, X: Any, finish: Callable[[Floats], Array]) -> Any:
        schema, model = self._fitted.schema, self._fitted.model
        task = partial(_finished, model, finish)
        return map_rows(X, schema, task, model.row_work, type(self).__name__, self.n_threads)

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.classifier_tags.multi_class = self.algorithm != "published"
        return tags


def _finished(
    model: Model, finish: Callable[[Floats], Array], block: Block, start: int, stop: int
) -> Array:
    return finish(model.log_odds(block, start, stop))


def _labels(classes: Array, cuts: Floats, log_odds: Floats) -> Array:
    return classes.take(winners(log_odds, cuts))


def _probabilities(is_flipped: bool, log_odds: Floats) -> Floats:
    if log_odds.shape[1] > 1:
        return softmax(log_odds, axis=1)
    result = np.empty((len(log_odds), 2))
    negative, positive = result.T[::-1] if is_flipped else result.T
    odds = np.exp(log_odds[:, 0].clip(-700, 700))
    np.divide(1, 1 + odds, out=negative)
    np.divide(1, 1 + 1 / odds, out=positive)
    return result


def _margins(is_flipped: bool, cuts: Floats, log_odds: Floats) -> Floats:
    if len(cuts) > 1:
        return log_odds - cuts
    return cuts[0] - log_odds[:, 0] if is_flipped else log_odds[:, 0] - cuts[0]
