"""Which class is positive, where labels of 0 and 1 may not be the user's own.

scikit-learn's ensembles and `cross_val_predict` recode labels in sorted order, so "fraud" and "ok"
arrive as 0 and 1.
"""

import warnings

import numpy as np

from rarefit._data.training import TrainingData
from rarefit.metrics import Blend, Constraint, FBeta, Metric

_CLEARLY_COMMON = 2 / 3  # of the rows
_PROBE = np.array([[80.0, 7], [4, 9]])  # a confusion matrix with no symmetry of its own


def takes_rare_zero(data: TrainingData, metric: Metric, one_sided_parameter: str | None) -> bool:
    """Whether 0 is the positive class after all. A cost, a limit or a direction must be told."""
    classes, share = data.target.classes, data.class_rows[1] / data.n_weighted_rows
    if classes.dtype == bool or classes.tolist() != [0, 1] or share <= _CLEARLY_COMMON:
        return False
    is_symmetric = np.isclose(
        metric.of_matrix(_PROBE), metric.of_matrix(_PROBE[::-1, ::-1]), 1e-9, 0
    )
    if is_symmetric and not (isinstance(metric, Constraint) or one_sided_parameter):
        return False
    cause = (
        f"Label 1 is the common class ({share:.0%} of rows), as happens when a scikit-learn "
        "ensemble or cross_val_predict recodes labels to 0 and 1."
    )
    if one_sided_parameter or not isinstance(metric, FBeta | Blend):
        asker = one_sided_parameter or repr(metric)
        raise ValueError(f"{cause} Say which class {asker} is about: pos_label=0 or pos_label=1.")
    warnings.warn(
        f"{cause} The rare label 0 is taken as positive; pass pos_label to choose.", stacklevel=3
    )
    return True
