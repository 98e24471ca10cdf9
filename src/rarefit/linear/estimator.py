"""The linear classifier's parameters, attributes and tables."""

from functools import partial
from typing import Any, Self

import numpy as np

from rarefit._additive import AdditiveClassifier, Terms
from rarefit._checks import check_number, is_auto
from rarefit._data.training import TrainingData
from rarefit._decision.scores import Scores
from rarefit._fitted import Fitted
from rarefit._kernels.view import GAP_SIDE, INTERCEPT_SLOT
from rarefit._types import Floats
from rarefit._validation.settings import Settings
from rarefit.linear.model import LinearModel
from rarefit.linear.published import train_published
from rarefit.linear.tables import coefficient_table
from rarefit.linear.terms import column_terms
from rarefit.linear.training import train
from rarefit.metrics import Metric

_FAR = 1e4  # a score whose probability rounds to 0 or 1


class MetricLogisticRegression(AdditiveClassifier[LinearModel]):
    """A logistic model whose weights are trained on the metric that it is judged by.

    It maximises the log of the metric on the soft confusion matrix (Guo et al., 2016), with a
    little likelihood and an L2 penalty. Then it calibrates its probabilities and sets a threshold.

    Parameters
    ----------
    metric : "gmean", "f1", "mcc" or an object from `rarefit.metrics`
        What to train for, and what `score` returns.
    C : float or "auto"
        How closely to fit the metric: the penalty on standardised weights is 1 / C, and the
        likelihood's weight falls with it. "auto" cross-validates it, unless there are 25 rare
        rows or more for each weight, when it hardly matters.
    algorithm : "default" or "published"
        "published" is the paper's solver, with no penalty, likelihood or calibration.
    pos_label : label, optional
        The class that the metric calls positive. By default it is ``True`` or ``1`` for boolean,
        0/1 and -1/1 labels, and otherwise the rarer class.
    cv : int, splitter or iterable of (train, test), optional
        The folds behind C, the calibration, the threshold and `estimate`. By default there are
        five stratified ones; a fixed C does without, unless there are groups or a limit.
    categorical_features : names, positions or a mask, optional
        Numeric columns that hold category codes. Text and category columns need no mention.
    n_threads : int, optional
        By default, the cores that this process may use, up to ``OMP_NUM_THREADS``.
    random_state : int, RandomState or None
        Seeds the folds and samples.
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    coef_, intercept_ : ndarray
        The score, in log-odds of ``classes_[1]`` and the columns' own units, or a row for each of
        three or more classes. `coef_` exists only for tables of numbers, with no dates or missing
        values. `coef_table` has all weights and the fences, and `calibration_table` takes a score
        to its probability.
    feature_importances_ : ndarray
        The standard deviation of what each column adds to the score, as a share of their sum.
    C_ : float
        Passed as C, it gives the same weights; with ``cv=5``, the same threshold too.
    n_iter_ : int
        The solver's steps in the final fit.
    threshold_ : float, or ndarray with three or more classes
        The probability of `pos_label_` above which `predict` gives it. You may set it.
    classes_, pos_label_, is_categorical_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from rarefit import MetricLogisticRegression
    >>> X, y = make_classification(2000, weights=[0.95], class_sep=2, random_state=0)
    >>> model = MetricLogisticRegression(metric="f1").fit(X[:1500], y[:1500])
    >>> model.score(X[1500:], y[1500:]) > 0.8
    True
    """

    def __init__(
        self,
        metric: Metric | str = "gmean",
        C: float | str = "auto",
        *,
        algorithm: str = "default",
        pos_label: Any = None,
        cv: Any = None,
        categorical_features: Any = None,
        n_threads: int | None = None,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.metric = metric
        self.C = C
        self.algorithm = algorithm
        self.pos_label = pos_label
        self.cv = cv
        self.categorical_features = categorical_features
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    @property
    def coef_(self) -> Floats:
        """[score, column]. It exists only if each column has one weight; see `coef_table`."""
        features = self._fitted.features
        if features.levels or any(side == GAP_SIDE for _, side in features.indicators):
            raise AttributeError(
                "coef_ has one weight a column, but this table has missing values, categories or "
                "dates. Use coef_table() for the weights, or feature_importances_ to rank the "
                "columns."
            )
        return self._coefficients[:, : features.n_numbers]

    def coef_table(self) -> Any:
        """Every weight, with its column and what it applies to.

        These are predictive weights, not inference: they are shrunk, tuned to the metric, and
        have no standard errors. A row's score is `intercept_` plus its terms.

        Returns
        -------
        table
            ``column`` names the column, and ``kind`` the term. A "number" is ``weight`` times the
            value, clipped to the fences ``low`` and ``high``, with ``fill`` where it is missing.
            The other kinds add ``weight`` to some rows: "below" where the value is under ``low``,
            "above" where it is over ``high``, "missing" at a NaN, and "category" at that
            ``level``. Weights are in log-odds of ``classes_[1]``, or of ``class`` with more.
            A date or duration is a number of seconds (since 1970), with its fences and fill as
            text in ``low_time``, ``high_time`` and ``fill_time``; a date also has the kinds
            "weekday" and "hour", which are like categories.
        """
        features = self._fitted.features
        return self._table(coefficient_table(features, self._coefficients, self.classes_))

    def calibration_table(self) -> Any:
        """How the score from `coef_table` becomes the log-odds of ``classes_[1]``.

        A linear score is seldom right at both ends, so with two classes it is bent to fit the
        rates of held-out rows. With more, the probabilities are the softmax of the scores.

        Returns
        -------
        table
            ``score`` and ``log_odds`` at each bend, and far out on both sides. Between them,
            interpolate: ``np.interp(scores, table["score"], table["log_odds"])``.
        """
        calibration = self._fitted.decision.calibration
        scores = np.concatenate([[-_FAR], calibration.knots, [_FAR]])
        points = np.array([scores, calibration.bend(scores[:, np.newaxis])[:, 0]])
        if self._fitted.target.is_flipped:
            points = -points[:, ::-1]
        return self._table({"score": points[0], "log_odds": points[1]})

    def _check_parameters(self) -> None:
        if not is_auto(self.C):
            check_number('C, unless "auto",', self.C, 0)

    def _train(self, data: TrainingData, settings: Settings) -> tuple[LinearModel, Scores | None]:
        if self.algorithm == "published":
            return train_published(data, settings)
        return train(data, None if is_auto(self.C) else float(self.C), settings)

    _read_model = staticmethod(LinearModel.from_record)

    def _importances(self) -> Floats:
        spreads = self._fitted.model.spreads
        if spreads is None:
            raise AttributeError("A linear model from a format 1 file has no feature_importances_.")
        return spreads

    def _terms(self, factor: float) -> tuple[float, Terms]:
        model, features = self._fitted.model, self._fitted.features
        means, [coefficients] = model.means, model.coefficients
        if means is None:
            if features.levels or features.schema.is_sparse:
                raise ValueError(
                    "A format 1 file does not say how common each category or sparse column was, "
                    "which contributions are measured from. Fit the model again."
                )
            means = np.zeros(features.schema.n_columns)
        columns = features.columns(per_category_column=1).astype(np.int32)
        terms = partial(column_terms, columns, factor * coefficients, factor * means)
        return coefficients[INTERCEPT_SLOT] + means.sum(), terms

    def _adopt(self, fitted: Fitted[LinearModel]) -> Self:
        calibration, sign = fitted.decision.calibration, -1 if fitted.target.is_flipped else 1
        intercepts, by_feature = fitted.model.uncentred(fitted.features)
        self._coefficients = sign * calibration.slope * by_feature
        self.intercept_ = sign * calibration.linear(intercepts)
        self.C_, self.n_iter_ = fitted.model.C, fitted.model.n_iter
        return super()._adopt(fitted)
