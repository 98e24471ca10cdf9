"""Where a model operates on its precision-recall curve."""

from typing import Any, Self

import numpy as np
from sklearn.metrics import precision_recall_curve

from rarefit._data.dask_pairing import answers_beside
from rarefit._data.labels import read_weights
from rarefit._extras import require
from rarefit._types import Floats
from rarefit.metrics import Confusion, Constraint
from rarefit.metrics._wrappers import confusion_cells, nested_models


class OperatingPointDisplay:
    """The precision-recall curve, with the model's constraint and the point where it operates.

    Make one with `from_estimator`.

    Attributes
    ----------
    precision, recall : ndarray
        The curve.
    counts : rarefit.metrics.Confusion
        At the model's threshold.
    constraint : rarefit.metrics.Constraint or None
    ax_, figure_, line_, point_
        What `plot` drew.
    """

    def __init__(
        self,
        precision: Floats,
        recall: Floats,
        counts: Confusion,
        *,
        constraint: Constraint | None = None,
        name: str | None = None,
    ) -> None:
        self.precision, self.recall, self.counts = precision, recall, counts
        self.constraint, self.name = constraint, name

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any = None,
        y: Any = None,
        *,
        sample_weight: Any = None,
        name: str | None = None,
        ax: Any = None,
    ) -> Self:
        """Plot a fitted classifier of two classes, or a pipeline, search or wrapper of one.

        Pass rows that it was not fitted on; or none, for the curve that it kept of held-out rows.
        """
        model = next((m for m in nested_models(estimator) if hasattr(m, "pos_label_")), None)
        if model is None:
            raise TypeError(f"This picture needs a fitted rarefit classifier, not {estimator!r}.")
        if len(model.classes_) != 2:
            raise ValueError(
                f"This picture needs two classes, but there are {len(model.classes_)}."
            )
        if (X is None) != (y is None):
            raise ValueError("Pass both X and y, or neither.")
        if X is None and sample_weight is not None:
            raise ValueError("sample_weight needs X and y: without them, the weights of fit apply.")
        curve = _kept(estimator, model) if X is None else _measured(estimator, X, y, sample_weight)
        constraint = model.metric if isinstance(model.metric, Constraint) else None
        name = type(model).__name__ if name is None else name
        return cls(*curve, constraint=constraint, name=name).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        if ax is None:
            ax = require("matplotlib.pyplot", extra="plot").subplots(layout="constrained")[1]
        self.ax_, self.figure_ = ax, ax.figure
        precision, recall = self.counts.precision, self.counts.recall
        [self.line_] = ax.plot(self.recall, self.precision, drawstyle="steps-post")
        [self.point_] = ax.plot(recall, precision, "o", color="black", markersize=7, clip_on=False)
        handles = [self.line_, self.point_]
        labels = [str(self.name or "Model"), f"Precision {precision:.2f} at recall {recall:.2f}"]
        if self.constraint is not None:
            side = "under" if self.constraint.sign > 0 else "over"
            handles.append(self._shade_breach(self.constraint))
            labels.append(
                f"Ruled out: {self.constraint.rate_name} {side} {self.constraint.limit:g}"
            )
        ax.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))
        for text in ax.legend(handles, labels, loc="lower left").get_texts():
            text.set_parse_math(False)  # a name with dollar signs stays text
        return self

    def _shade_breach(self, constraint: Constraint) -> Any:
        """Precision and recall fix the confusion matrix, so any limit is a region of the plane."""
        recall, precision = np.meshgrid(*[np.linspace(1e-6, 1, 201)] * 2)
        positives, negatives = self.counts.tp + self.counts.fn, self.counts.fp + self.counts.tn
        tp = recall * positives
        fp = tp * (1 / precision - 1)
        rate = constraint.rate(Confusion(tp, fp, positives - tp, negatives - fp))
        excess = (constraint.sign * (constraint.limit - rate)).clip(max=1)
        region = self.ax_.contourf(recall, precision, excess, [0, 2], colors="tab:red", alpha=0.12)
        return region.legend_elements()[0][0]


def _measured(
    estimator: Any, X: Any, y: Any, sample_weight: Any
) -> tuple[Floats, Floats, Confusion]:
    rank = getattr(estimator, "decision_function", None) or estimator.predict_proba
    # A wrapper may decide by a threshold of its own, so the scores' sign does not tell.
    scores, predicted, y, sample_weight = answers_beside(
        [rank, estimator.predict], X, y=y, sample_weight=sample_weight
    )
    cells, positive = confusion_cells(estimator, y, predicted)
    if scores.ndim == 2:
        scores = scores[:, positive]
    elif positive == 0:
        scores = -scores
    is_positive = cells >= 2
    if not is_positive.any():
        label = estimator.classes_.tolist()[positive]
        raise ValueError(f"y has no row of the positive class, {label!r}.")
    weights = read_weights(sample_weight, len(scores))
    precision, recall, _ = precision_recall_curve(is_positive, scores, sample_weight=weights)
    tn, fp, fn, tp = np.bincount(cells, weights, minlength=4)
    return precision, recall, Confusion(tp, fp, fn, tn)


def _kept(estimator: Any, model: Any) -> tuple[Floats, Floats, Confusion]:
    """As `_measured`, with counts that are shares of the rows."""
    while estimator is not model:
        if not (hasattr(estimator, "steps") or hasattr(estimator, "best_estimator_")):
            raise ValueError(f"A {type(estimator).__name__} decides in its own way: pass X and y.")
        estimator = estimator[-1] if hasattr(estimator, "steps") else estimator.best_estimator_
    decision = model._fitted.decision
    points, estimate = decision.operating_points(), decision.estimate(confidence=0.5)
    rates = dict(zip(estimate["metric"], estimate["estimate"], strict=True))
    share = points["precision"][-1]  # of positives, since the last point alerts on every row
    tp, fp = rates["recall"] * share, rates["fpr"] * (1 - share)
    counts = Confusion(tp, fp, share - tp, 1 - share - fp)
    return points["precision"][::-1], points["recall"][::-1], counts
