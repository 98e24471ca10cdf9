"""The linear classifier's public face."""

from typing import Any, Self

from rarefit._checks import check_number, is_auto
from rarefit._estimator import Fitted, RareClassifier
from rarefit._fitting.decision import Decision
from rarefit._fitting.settings import Settings
from rarefit._table.table import make_table
from rarefit._table.training import TrainingData
from rarefit.linear.model import LinearModel
from rarefit.linear.published import train_published
from rarefit.linear.training import train
from rarefit.metrics import Metric


class MetricLogisticRegression(RareClassifier[LinearModel]):
    """A logistic model whose weights are trained on the metric that it is judged by.

    It maximises the log of the metric on the soft confusion matrix (Guo et al., 2016), with a
    little likelihood and an L2 penalty. Then it calibrates its probabilities and sets a threshold.

    Parameters
    ----------
    metric : "gmean", "f1", "mcc" or an object from `rarefit.metrics`
        What to train for, and what `score` returns.
    C : float or "auto"
        The inverse strength of the penalty on standardised weights. "auto" cross-validates it,
        unless there are 25 rare rows or more for each weight, when it hardly matters.
    algorithm : "default" or "published"
        "published" is the paper's solver, with no penalty, likelihood or calibration.
    pos_label : label, optional
        The class that the metric calls positive. By default it is ``True`` or ``1`` for boolean,
        0/1 and -1/1 labels, and otherwise the rarer class.
    cv : int, splitter or iterable of (train, test), optional
        The folds behind C, the calibration, the threshold and `estimate`. By default there are
        five stratified ones, where the fit needs any.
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
        The logit of ``predict_proba(X)[:, 1]`` in the columns' own units, or a row for each of
        three or more classes. `coef_table` names the weights.
    C_ : float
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

    def coef_table(self) -> Any:
        """Each weight of `coef_`, in the same order, with its column and level.

        These are predictive weights, not inference: they are shrunk, tuned to the metric, and
        have no standard errors.

        Returns
        -------
        table
            ``column`` names the column. ``kind`` is "number" for a weight that multiplies the
            value, with ``fill`` in place of a gap; "category" for one added at that ``level``;
            and "missing" for one added at a gap. ``weight`` is in log-odds of ``classes_[1]``,
            or of ``class`` with three or more.
        """
        fitted = self._fitted
        return make_table(fitted.model.table(fitted.schema, fitted.target), fitted.schema.backend)

    def _check_parameters(self) -> None:
        if not is_auto(self.C):
            check_number('C, unless "auto",', self.C, 0)

    def _train(self, data: TrainingData, settings: Settings) -> tuple[LinearModel, Decision]:
        if self.algorithm == "published":
            return train_published(data, settings), Decision.uncalibrated()
        return train(data, None if is_auto(self.C) else float(self.C), settings)

    def _adopt(self, fitted: Fitted[LinearModel], threshold: Any) -> Self:
        self.coef_, self.intercept_ = fitted.model.coefficients(fitted.schema, fitted.target)
        self.C_, self.n_iter_ = fitted.model.C, fitted.model.n_iter
        return super()._adopt(fitted, threshold)
