"""The confusion matrix, and what every metric does with it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, NoReturn, Self

import numpy as np
from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRequest

from rarefit._data.dask_pairing import answers_beside, compute_together
from rarefit._data.labels import (
    as_vector,
    factorize,
    known_places,
    positive_index,
    relative_weights,
)
from rarefit._types import Array, Floats
from rarefit.metrics._wrappers import positive_label

_NEAR_ZERO = 1e-12  # of a class's weight


def ratio(part: Any, whole: Any) -> Any:
    """`part / whole`, with 0 / 0 = 0, for numbers and arrays."""
    return part / (whole + (whole == 0))


class Confusion(NamedTuple):
    """The four cells of a confusion matrix, as numbers or as arrays of one shape.

    With three or more classes, the last axis holds each class against the rest.
    A rate whose denominator is zero is zero.
    """

    tp: Any
    fp: Any
    fn: Any
    tn: Any

    @classmethod
    def of(cls, matrix: Array) -> "Confusion":
        """As `per_class`, but of two classes only the second, the positive one."""
        if matrix.shape[-1] > 2:
            return cls.per_class(matrix)
        return cls(matrix[..., 1, 1], matrix[..., 0, 1], matrix[..., 1, 0], matrix[..., 0, 0])

    @classmethod
    def per_class(cls, matrix: Array) -> "Confusion":
        """From matrices whose last two axes are the true class and the predicted one."""
        tp = np.diagonal(matrix, axis1=-2, axis2=-1)
        actual, predicted = matrix.sum(-1), matrix.sum(-2)
        total = actual.sum(-1, keepdims=True)
        return cls(tp, predicted - tp, actual - tp, total - actual - predicted + tp)

    @property
    def recall(self) -> Any:
        return ratio(self.tp, self.tp + self.fn)

    @property
    def precision(self) -> Any:
        return ratio(self.tp, self.tp + self.fp)

    @property
    def specificity(self) -> Any:
        return ratio(self.tn, self.tn + self.fp)


class Metric(ABC):
    """Base class of the metrics. A new one defines `value`, and the rest follows.

    `value` gets arrays of weighted counts, which need not be whole, and returns an array like them.
    It may be negative, and need not be smooth.

    Examples
    --------
    >>> from rarefit.metrics import Metric
    >>> class Jaccard(Metric):
    ...     def value(self, counts):
    ...         return counts.tp / (counts.tp + counts.fp + counts.fn)
    >>> Jaccard().score([1, 1, 0, 0], [1, 0, 0, 0])
    0.5
    """

    # Of the objective, beside the likelihood and the penalty in a linear fit.
    training_weight: ClassVar[float] = 1.0
    # Not a dataclass field, so it plays no part in equality, hashing or a saved model.
    _weight_request: bool | str | None = None

    def _widen_numbers(self) -> None:
        """Hold NumPy's scalars as Python's, since arithmetic in a narrow type overflows."""
        for name, value in vars(self).items():
            if isinstance(value, np.number):
                object.__setattr__(self, name, value.item())

    @abstractmethod
    def value(self, counts: Confusion) -> Any:
        """The score of two classes' counts."""

    def objective(self, counts: Confusion) -> Any:
        """What training maximises on soft counts: it rises with `value`, whatever its units."""
        return _unitless(self.value, counts)

    def multiclass_value(self, counts: Confusion) -> Any:
        """The score of three or more classes' counts, each against the rest."""
        raise ValueError(
            f"{self!r} needs two classes, but there are {counts.tp.shape[-1]}. "
            'Use "gmean", "f1" or "mcc", or label one class against the rest.'
        )

    def multiclass_objective(self, counts: Confusion) -> Any:
        """`objective` for three or more classes."""
        return _unitless(self.multiclass_value, counts)

    def of_matrix(self, matrix: Array) -> Any:
        """The score of [true, predicted] matrices. Of two classes, the second is positive."""
        value = self.multiclass_value if matrix.shape[-1] > 2 else self.value
        return value(Confusion.of(matrix))

    def score(
        self,
        y_true: Any,
        y_pred: Any,
        *,
        pos_label: Any = None,
        sample_weight: Any = None,
        labels: Any = None,
    ) -> float:
        """The metric of predicted labels.

        `pos_label` defaults to ``True`` or ``1`` for boolean, 0/1 and -1/1 labels, and otherwise
        to the rarer class in `y_true`. `labels` names all classes, in case some do not occur.
        """
        y_true, y_pred, sample_weight = compute_together(
            y_true=y_true, y_pred=y_pred, sample_weight=sample_weight
        )
        classes, matrix, counts = _confusion_matrix(y_true, y_pred, sample_weight, labels)
        if len(classes) == 1:
            is_positive = classes.tolist() == [1 if pos_label is None else pos_label]
            matrix = np.diag([not is_positive, is_positive]) * matrix
        elif len(classes) == 2 and not positive_index(classes, counts, pos_label):
            matrix = matrix[::-1, ::-1]
        return float(self.of_matrix(matrix))

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Score a fitted classifier, as scikit-learn's ``scoring=`` does."""
        predicted, y, sample_weight = answers_beside(
            [estimator.predict], X, y=y, sample_weight=sample_weight
        )
        if hasattr(estimator, "classes_"):
            # A stray label would count as one more class, which the model always gets wrong.
            known_places(y := as_vector(y, "y"), np.asarray(estimator.classes_))
        return self.score(
            y,
            predicted,
            pos_label=positive_label(estimator),
            sample_weight=sample_weight,
            labels=getattr(estimator, "classes_", None),
        )

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether scikit-learn's metadata routing passes weights to this scorer.

        True takes them, False ignores them, and a string takes those passed under that name.
        With None, the default, routed weights are an error.
        """
        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                "set_score_request needs sklearn.set_config(enable_metadata_routing=True)."
            )
        self._routing(sample_weight)  # refuses an invalid request
        object.__setattr__(self, "_weight_request", sample_weight)  # a subclass may be frozen
        return self

    def get_metadata_routing(self) -> Any:
        """What `set_score_request` asked for, as scikit-learn reads it."""
        return self._routing(self._weight_request)

    def _routing(self, weight_request: bool | str | None) -> Any:
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=weight_request)
        return request

    def _accept_sample_weight(self) -> bool:
        """Without routing, scikit-learn asks this of each scorer in a dict."""
        return True

    @property
    def _score_func(self) -> NoReturn:
        """`TunedThresholdClassifierCV` reads this, since it takes its scorer apart."""
        raise AttributeError(
            "TunedThresholdClassifierCV needs one of scikit-learn's own scorers: "
            f"pass scoring=make_scorer({self!r}.score)."
        )


def _unitless(value: Callable[[Confusion], Any], counts: Confusion) -> Any:
    """The log of a value that is 0 at worst. Any other counts by its shortfall from the best."""
    positives, negatives = counts.tp + counts.fn, counts.fp + counts.tn

    def at(recall: float, fpr: float) -> Any:
        tp, fp = recall * positives, fpr * negatives
        return value(Confusion(tp, fp, positives - tp, negatives - fp))

    low, high = _NEAR_ZERO, 1 - _NEAR_ZERO  # at the ends themselves, a ratio may be 0 / 0
    found, best, worst = value(counts), at(high, low), at(low, high)
    if np.all(abs(worst) < np.sqrt(_NEAR_ZERO) * best):
        return np.log(np.maximum(found, 0) + _NEAR_ZERO * np.minimum(best, 1))
    return regret_objective(best - found, best - at(high, high), best - at(low, low))


def regret_objective(regret: Any, always: Any, never: Any) -> Any:
    """For a shortfall from the best value, beside those of always and of never alerting.

    Its unit is the smaller of those two. The log keeps lopsided costs from being too steep to
    climb, and the factor makes it about as steep as the log of the G-mean.
    """
    per_unit = ratio(1, abs(always)) + ratio(1, abs(never))
    return -1.5 * np.sign(regret) * np.log1p(abs(regret) * per_unit)


def _confusion_matrix(
    y_true: Any, y_pred: Any, sample_weight: Any, labels: Any
) -> tuple[Array, Floats, Array]:
    """The classes, the weighted matrix of true against predicted, and each class's rows."""
    true_classes, true = factorize(as_vector(y_true, "y_true"), "y_true")
    predicted_classes, predicted = factorize(as_vector(y_pred, "y_pred"), "y_pred")
    if len(true) != len(predicted) or not len(true):
        raise ValueError(f"y_true has {len(true)} rows, and y_pred has {len(predicted)}.")
    for name, found in (("y_true", true_classes), ("y_pred", predicted_classes)):
        if found.dtype.kind == "f" and (found != found.round()).any():
            raise ValueError(f"{name} holds continuous values, where class labels are needed.")
    known = [] if labels is None else np.asarray(labels).tolist()
    every = np.array([*true_classes.tolist(), *predicted_classes.tolist(), *known], object)
    classes, places = factorize(every, "y_true with y_pred")
    shape = len(true_classes), len(predicted_classes)
    seen = np.ix_(places[: shape[0]], places[shape[0] : sum(shape)])

    n_cells = shape[0] * shape[1]
    cell_type = np.min_scalar_type(n_cells)
    cells = true.astype(cell_type) * shape[1] + predicted.astype(cell_type)
    matrix = np.zeros((len(classes), len(classes)))
    matrix[seen] = np.bincount(cells, minlength=n_cells).reshape(shape)
    counts = matrix.sum(1)
    if sample_weight is not None:
        weights = relative_weights(sample_weight, len(true))
        matrix[seen] = np.bincount(cells, weights, n_cells).reshape(shape)
    return classes, matrix, counts
