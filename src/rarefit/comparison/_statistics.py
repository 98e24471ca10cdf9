"""Tests of whether a gap between estimators is more than chance."""

import math
from typing import NamedTuple

import numpy as np
from scipy import stats

from rarefit._types import Floats

# Equal scores summed in another order differ in their last bits.
TIE_DECIMALS = 12


class FriedmanResult(NamedTuple):
    """Friedman's chi-squared statistic and its p-value."""

    statistic: float
    pvalue: float


def paired_pvalue(differences: Floats, test_to_train: float) -> float:
    """Test whether the mean difference over folds is zero, two-sided.

    Folds share training rows, so Nadeau and Bengio (2003) widen the variance of
    the mean from s²/k to s²·(1/k + `test_to_train`). Zero gives the plain test.
    """
    n_folds = len(differences)
    if n_folds < 2:
        return math.nan
    differences = differences.round(TIE_DECIMALS)
    if np.ptp(differences) == 0:
        return 1.0 if differences[0] == 0 else 0.0
    plain = stats.ttest_1samp(differences, 0.0).statistic
    corrected = plain / math.sqrt(1 + n_folds * test_to_train)
    return float(2 * stats.t.sf(abs(corrected), n_folds - 1))


def friedman_test(ranks: Floats) -> FriedmanResult:
    """Test whether the columns of a data sets by estimators table rank alike."""
    require_size(ranks, "Friedman's test", min_estimators=3)
    # SciPy's correction for ties divides by zero when there is nothing else.
    if np.ptp(ranks) == 0:
        return FriedmanResult(0.0, 1.0)
    result = stats.friedmanchisquare(*ranks.T)
    return FriedmanResult(float(result.statistic), float(result.pvalue))


def require_size(ranks: Floats, what: str, min_estimators: int) -> None:
    """Reject a table of ranks that is too small for a test across data sets."""
    n_datasets, n_estimators = ranks.shape
    if n_datasets < 2 or n_estimators < min_estimators:
        raise ValueError(
            f"{what} needs at least {min_estimators} estimators and 2 scored data "
            f"sets, but has {n_estimators} and {n_datasets}. Use win_tie_loss."
        )
