"""Which class is positive, where labels of 0 and 1 may not be the user's own.

scikit-learn's ensembles and `cross_val_predict` recode labels in sorted order, so "fraud" and "ok"
arrive as 0 and 1.
"""

import numpy as np

from rarefit._data.target import Target
from rarefit._data.training import TrainingData
from rarefit._decision.curve import Curve
from rarefit._warnings import warn
from rarefit.metrics import Blend, Constraint, Cost, FBeta, Metric

_CLEARLY_COMMON = 2 / 3  # of the rows
_PROBE = np.array([[80.0, 7], [4, 9]])  # a confusion matrix with no symmetry of its own


def settle_positive(data: TrainingData, metric: Metric, one_sided_parameter: str | None) -> None:
    """Where 0 is the rare label, an F-measure takes it; a cost, a limit or a direction asks."""
    share = data.class_rows[1] / data.n_weighted_rows
    if not (_is_in_doubt(data.target, share) and (one_sided_parameter or _is_one_sided(metric))):
        return
    if one_sided_parameter or not isinstance(metric, FBeta | Blend):
        raise _question(one_sided_parameter or repr(metric), share)
    warn(f"{_cause(share)} The rare label 0 is taken as positive; pass pos_label to choose.")
    data.swap_positive_class()


def check_positive_is_clear(target: Target, curve: Curve, metric: Metric) -> None:
    """For a fitted model, whose positive class can no longer change."""
    # Weights can make a rare class heavy, but the class with more rows has more of the points.
    if target.positive != 1 or 2 * np.count_nonzero(curve.labels) <= len(curve.labels):
        return
    share = curve.class_totals[1] / curve.class_totals.sum()
    if _is_in_doubt(target, share) and _is_one_sided(metric):
        raise _question(repr(metric), share)


def _is_in_doubt(target: Target, share: float) -> bool:
    classes = target.classes
    return classes.dtype != bool and classes.tolist() == [0, 1] and share > _CLEARLY_COMMON


def _is_one_sided(metric: Metric) -> bool:
    if isinstance(metric, Constraint) or (isinstance(metric, Cost) and metric.columns):
        return True
    return not np.isclose(metric.of_matrix(_PROBE), metric.of_matrix(_PROBE[::-1, ::-1]), 1e-9, 0)


def _cause(share: float) -> str:
    return (
        f"Label 1 is the common class ({share:.0%} of rows), as happens when a scikit-learn "
        "ensemble or cross_val_predict recodes labels to 0 and 1."
    )


def _question(asker: str, share: float) -> ValueError:
    return ValueError(
        f"{_cause(share)} Say which class {asker} is about: fit with pos_label=0 or pos_label=1."
    )
