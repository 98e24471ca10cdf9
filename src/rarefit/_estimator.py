"""What the classifiers share: the steps of `fit`, and every way to predict."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from copy import copy
from dataclasses import replace
from functools import partial
from numbers import Integral
from os import PathLike
from typing import Any, Generic, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from tqdm import tqdm

from rarefit._checks import check_cv, check_memory, check_number
from rarefit._data.block import Block
from rarefit._data.dask_pairing import answers_beside
from rarefit._data.mapping import map_rows
from rarefit._data.results import Texts, make_table
from rarefit._data.rows import count_rows
from rarefit._data.table import is_dask
from rarefit._data.training import TrainingData
from rarefit._decision.decision import Decision
from rarefit._decision.row_costs import RowCosts
from rarefit._decision.scores import Scores
from rarefit._fitted import Fitted, M
from rarefit._positive import check_positive_is_clear, settle_positive
from rarefit._storage import archive, parameters
from rarefit._types import Array, Floats, Record
from rarefit._validation import recalibration
from rarefit._validation.settings import Settings
from rarefit.metrics import Constraint, Cost, GMean, Metric, get_metric

_DECISION_WORK = 16  # from a row's score to its answer, in cells read


class RareClassifier(ClassifierMixin, BaseEstimator, ABC, Generic[M]):
    """Base class of the classifiers. A subclass trains a raw model, and names its attributes."""

    metric: Metric | str
    algorithm: str = "default"  # a parameter only where there is a published one
    pos_label: Any
    cv: Any
    categorical_features: Any
    n_threads: int | None
    random_state: Any
    verbose: bool

    @abstractmethod
    def _check_parameters(self) -> None: ...

    @abstractmethod
    def _train(self, data: TrainingData, settings: Settings) -> tuple[M, Scores | None]:
        """The raw model and its scores, which only a published method may do without."""

    @staticmethod
    @abstractmethod
    def _read_model(record: Record) -> M: ...

    @abstractmethod
    def _importances(self) -> Floats:
        """For each column, in any unit that they share."""

    @abstractmethod
    def _effects(self) -> Callable[[Block, int, int], Floats]:
        """A task that gives [row, column] effects on the log-odds of two classes."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn from a table and its labels. If it fails, the estimator stays as it was.

        Parameters
        ----------
        X : array, data frame, sparse matrix or Dask collection
            Numbers, text, categories and missing values, as they are.
        y : array-like
            A label for each row, matched by position.
        sample_weight : array-like, optional
            Relative weights: scaling them all changes nothing, and zero leaves a row out.
        groups : array-like, optional
            Rows of one group, such as a customer, are held out together.
        """
        metric = get_metric(self.metric)
        self._check_algorithm(metric)
        check_cv(self.cv)
        self._check_parameters()
        seed = self.random_state
        if not isinstance(seed, Integral) or int(seed) < 0:
            seed = check_random_state(seed).randint(2**31)

        # Even a disabled bar would start a thread.
        bar = tqdm(desc=type(self).__name__, total=1) if self.verbose else nullcontext()
        with bar as progress:
            data = TrainingData.for_estimator(self, X, y, sample_weight, groups)
            if self.pos_label is None:
                settle_positive(data, metric, self._one_sided_parameter())
            self._check_classes(data.n_classes, metric)
            if costs := RowCosts.of(metric, data.schema):
                data.collect(costs.check)
            # A limit's margin shrinks with each row that is held out.
            needs_all_folds = self.cv is not None or isinstance(metric, Constraint)
            # Costs by the row have no one threshold to train for, so the classes are balanced.
            trained_for = GMean() if costs else metric
            settings = Settings(trained_for, self.cv, needs_all_folds, int(seed), progress, costs)
            model, scores = self._train(data, settings)
            if progress is not None:
                progress.update(progress.total - progress.n)
        if scores is None or self.algorithm == "published":
            decision = Decision.uncalibrated(scores)
        else:
            decision = Decision.of(scores, data.class_totals, metric, costs)
        return self._adopt(Fitted(data.features, data.target, model, decision))

    def _one_sided_parameter(self) -> str | None:
        """One that is set, and whose meaning depends on which class is positive."""
        return None

    def _check_algorithm(self, metric: Metric) -> None:
        if self.algorithm not in ("default", "published"):
            raise ValueError(f'algorithm must be "default" or "published", not {self.algorithm!r}.')
        is_by_row = isinstance(metric, Cost) and metric.columns
        if self.algorithm == "published" and (isinstance(metric, Constraint) or is_by_row):
            raise ValueError(
                f"The published algorithm sets no threshold, so it cannot keep to {metric!r}. "
                'Use algorithm="default".'
            )

    def _check_classes(self, n_classes: int, metric: Metric) -> None:
        if n_classes == 2:
            return
        if self.algorithm == "published":
            raise ValueError(
                "Only binary classification is supported by the published algorithm, "
                f"but y has {n_classes} classes."
            )
        metric.of_matrix(np.eye(n_classes) + 1)  # may refuse

    def _adopt(self, fitted: Fitted[M]) -> Self:
        """Take on a finished fit, or one read from a file."""
        self._state = fitted
        self.classes_, positive = fitted.target.classes, fitted.target.positive
        self.pos_label_ = None if positive is None else self.classes_.tolist()[positive]
        fitted.schema.describe(self)
        return self

    @property
    def _fitted(self) -> Fitted[M]:
        if "_state" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        return self._state

    @property
    def threshold_(self) -> Any:
        """The probability of `pos_label_` above which `predict` gives it. You may set it.

        It is None with a cost that names a column, as each row then has its own.
        """
        return self._fitted.decision.threshold

    @threshold_.setter
    def threshold_(self, threshold: Any) -> None:
        fitted = self._fitted
        self._state = replace(fitted, decision=fitted.decision.with_threshold(threshold))

    @property
    def feature_importances_(self) -> Floats:
        """How much each column of X matters, whatever its units. They add up to 1."""
        sizes = self._importances()
        return sizes / sizes.sum() if sizes.any() else np.full(len(sizes), 1 / len(sizes))

    def predict(self, X: Any) -> Any:
        """Each row's label: `pos_label_` where its probability passes `threshold_`.

        With more classes, it is the one whose probability is the largest multiple of its
        threshold. A Dask collection gives a lazy series or array, here and in the other methods.
        """
        return self._map(X, self._fitted.labels)

    def predict_proba(self, X: Any) -> Any:
        """Calibrated probabilities, with a column for each of `classes_`."""
        return self._map(X, self._fitted.probabilities)

    def decision_function(self, X: Any) -> Any:
        """Each row's log-odds minus those of `threshold_`; above zero means ``classes_[1]``.

        With more classes there is a column for each, and the largest wins.
        """
        return self._map(X, self._fitted.margins)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The estimator's own `metric`; higher is better."""
        return get_metric(self.metric)(self, X, y, sample_weight)

    def estimate(self, confidence: float = 0.95) -> Any:
        """The precision, recall, F1 and G-mean to expect on new rows, with intervals.

        They come from the rows that `fit` held out, at the present `threshold_`. With more
        than two classes, precision, recall and F1 are means over the classes. With two, the
        ``alert_rate`` and the false-positive rate, ``fpr``, follow.

        Returns
        -------
        table
            With the columns ``metric``, ``estimate``, ``low`` and ``high``.
        """
        check_number("confidence", confidence, 0, 1)
        return self._table(self._fitted.decision.estimate(confidence))

    def operating_points(self) -> Any:
        """What each threshold would bring, by the rows that were held out.

        Returns
        -------
        table
            ``threshold``, from the highest down, with its ``alert_rate``, ``precision``,
            ``recall``, ``fpr``, ``f1`` and ``gmean``. These have no margin for noise: to keep to
            a limit, use `with_metric`.
        """
        self._check_two_classes("Operating points")
        return self._table(self._fitted.decision.operating_points())

    def with_metric(self, metric: Metric | str) -> Self:
        """A copy whose threshold is set for another metric, cost or limit, without a refit.

        Rows keep their order by score. A limit gets the same margin for noise as in `fit`, and
        raises `InfeasibleConstraintError` if it is out of reach.
        """
        fitted, goal = self._fitted, get_metric(metric)
        if len(self.classes_) > 2:
            self._check_classes(len(self.classes_), goal)
        if self.pos_label is None:
            check_positive_is_clear(fitted.target, fitted.decision.kept_curve, goal)
        decision = fitted.decision.with_metric(goal, RowCosts.of(goal, fitted.schema))
        return self._with_decision(decision).set_params(metric=metric)

    def recalibrated(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """A copy whose probabilities, threshold and estimate come from these rows alone.

        Rows keep their order by score. Pass rows that the model was not fitted on, with each class
        as common as it really is, or weighted to be so.
        """
        fitted, metric = self._fitted, get_metric(self.metric)
        costs = RowCosts.of(metric, fitted.schema)
        task = partial(recalibration.scores_and_regrets, fitted.model.scores, costs)
        found, y, sample_weight = answers_beside(
            [partial(self._map, task=task)], X, y=y, sample_weight=sample_weight
        )
        scores = recalibration.labelled(found, y, sample_weight, fitted.target)
        return self._with_decision(Decision.of(scores, scores.class_totals, metric, costs))

    def _with_decision(self, decision: Decision) -> Self:
        return copy(self)._adopt(replace(self._fitted, decision=decision))

    def _check_two_classes(self, subject: str) -> None:
        if (n_classes := len(self._fitted.target.classes)) > 2:
            raise ValueError(f"{subject} need two classes, but there are {n_classes}.")

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to a file that `rarefit.load` opens in this or a later release."""
        name, record = type(self).__name__, self._fitted.to_record()
        if not type(self).__module__.startswith("rarefit."):
            raise TypeError(f"A {name} cannot be saved without its code: use pickle or joblib.")
        settings = parameters.to_record(self.get_params(deep=False))
        archive.write(path, {"estimator": name, "parameters": settings, **record})

    @classmethod
    def _from_record(cls, record: Record) -> Self:
        fitted = Fitted.from_record(record, cls._read_model)
        fitted.labels(fitted.features.empty_block(), 0, 0)  # the kernels check the shapes
        return cls(**parameters.from_record(record["parameters"]))._adopt(fitted)

    def _map(self, X: Any, task: Callable[[Block, int, int], Array], more_work: float = 0) -> Any:
        """`more_work` is what the task costs for a row beyond scoring it, in cells read."""
        features, model = self._fitted.features, self._fitted.model

        def row_work(block: Block) -> float:
            return model.row_work(block) + _DECISION_WORK + more_work

        return map_rows(X, features, task, row_work, type(self).__name__, self.n_threads)

    @staticmethod
    def _check_table_size(X: Any, lines_per_row: int, n_columns: int) -> None:
        if not is_dask(X):
            n_lines = lines_per_row * count_rows(X)
            request = f"A table of {n_lines:,} lines"
            check_memory(16 * n_lines * n_columns, request, "Explain fewer rows at a time.")

    def _table(self, columns: Mapping[str, Array | Texts]) -> Any:
        return make_table(columns, self._fitted.schema.backend)

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.input_tags.categorical = True
        tags.classifier_tags.multi_class = self.algorithm != "published"
        return tags
