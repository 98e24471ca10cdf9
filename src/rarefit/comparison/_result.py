"""The result of a comparison: every table, test and plot comes from one frame."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from rarefit._extras import require
from rarefit._warnings import warn
from rarefit.comparison import _plots
from rarefit.comparison._scoring import METRICS, TIME_METRICS, score_confusion
from rarefit.comparison._statistics import (
    TIE_DECIMALS,
    FriedmanResult,
    friedman_test,
    paired_pvalue,
)
from rarefit.metrics import MCC, Metric

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame, Series

_KEYS = ["dataset", "estimator", "fold"]
COLUMNS = [*_KEYS, "n_train", "n_test", *METRICS, "error"]

Test = Literal["corrected", "paired"]


class Comparison:
    """Scores of estimators on data sets, as `compare` returns them.

    A `metric` is one of "accuracy", "precision", "recall", "f1", "gmean",
    "roc_auc" and "average_precision", or a time in seconds, where lower is
    better: "fit_time", "predict_time" (labels and scores) or their sum "time".
    It may also be "mcc" or any object from `rarefit.metrics`, such as a cost or
    a limit, which then scores each fold's confusion matrix. A cost may name columns.

    An estimator that failed on any fold of a data set has no score there. It
    ranks last and loses on that set, and has no mean over the sets.

    Parameters
    ----------
    scores : DataFrame
        The `scores` of an earlier comparison, some of its rows, or those of
        several comparisons on the same folds, concatenated.

    Attributes
    ----------
    scores : DataFrame
        One row for each dataset, estimator and fold, with n_train, n_test,
        each named metric, the error if there was one, and the confusion matrix as
        JSON text, with a row for each true class and a positive one last. ``sums`` has
        each numeric column's sum in the same cells.

    Examples
    --------
    >>> from sklearn.datasets import load_iris, load_wine
    >>> from sklearn.dummy import DummyClassifier
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from rarefit import compare
    >>> result = compare(
    ...     {"bayes": GaussianNB(), "guess": DummyClassifier()},
    ...     {"iris": load_iris(return_X_y=True), "wine": load_wine(return_X_y=True)},
    ... )
    >>> result.table("roc_auc").loc["wine"].round(1).to_dict()
    {'bayes': 1.0, 'guess': 0.5}
    >>> result.win_tie_loss("gmean", against="guess").loc["bayes"].to_dict()
    {'win': 2, 'tie': 0, 'loss': 0}
    """

    def __init__(self, scores: DataFrame) -> None:
        if missing := [column for column in COLUMNS if column not in scores]:
            raise ValueError(f"scores lacks the columns {missing}.")
        names = {"dataset": str, "estimator": str, "error": object}
        self.scores = scores.astype(names).reset_index(drop=True)
        if self.scores.duplicated(_KEYS).any():
            raise ValueError("scores repeats a dataset, estimator and fold.")

    def __repr__(self) -> str:
        return (
            f"<Comparison of {self.scores['estimator'].nunique()} estimator(s) on "
            f"{self.scores['dataset'].nunique()} data set(s), "
            f"{len(self.failures)} failure(s)>"
        )

    @property
    def failures(self) -> DataFrame:
        """Each dataset and estimator that failed: n_folds lost, and the first error."""
        failed = self.scores[self.scores["error"].notna()]
        errors = failed.groupby(["dataset", "estimator"], sort=False)["error"]
        return errors.agg(n_folds="size", error="first").reset_index()

    def table(self, metric: Metric | str) -> DataFrame:
        """Average a metric over the folds.

        Parameters
        ----------
        metric : str or Metric
            The measure to average.

        Returns
        -------
        DataFrame
            Data sets by estimators, NaN where there is no score. Use `means`
            to average it, as pandas would skip the failures.
        """
        by_dataset = self._by_fold(metric).groupby("dataset", sort=False)
        complete = by_dataset.count().eq(by_dataset.size(), axis=0)
        table = by_dataset.mean().where(complete)
        return table.reindex(index=self._names("dataset"))

    def means(self, metric: Metric | str) -> Series[float]:
        """Average a metric over the folds, then over the data sets.

        Parameters
        ----------
        metric : str or Metric
            The measure to average.

        Returns
        -------
        Series
            By estimator name; NaN for one that lacks a score that another has.
        """
        return self.table(metric).dropna(how="all").mean(skipna=False).rename(str(metric))

    def rank_table(self, metric: Metric | str) -> DataFrame:
        """Rank the estimators on each data set.

        Parameters
        ----------
        metric : str or Metric
            The measure to rank by.

        Returns
        -------
        DataFrame
            Data sets by estimators. The best has rank 1, ties share their mean
            rank, and no score ranks last. A set without any score is left out.
        """
        merit = self._merit(metric).dropna(how="all")
        return merit.rank(axis=1, ascending=False, na_option="bottom")

    def ranks(self, metric: Metric | str) -> Series[float]:
        """Average `rank_table` over the data sets.

        Parameters
        ----------
        metric : str or Metric
            The measure to rank by.

        Returns
        -------
        Series
            Mean rank by estimator name, the best first.
        """
        return self.rank_table(metric).mean().sort_values(kind="stable").rename(str(metric))

    def pvalues(self, metric: Metric | str, against: Any, *, test: Test = "corrected") -> DataFrame:
        """Test each estimator against one of them, on each data set.

        Parameters
        ----------
        metric : str or Metric
            The measure to test.
        against : str
            The name of the estimator that the others are tested against.
        test : {"corrected", "paired"}, default="corrected"
            Nadeau and Bengio's corrected resampled t-test, or the plain paired
            t-test, which overlooks that folds share rows and so finds too many
            differences.

        Returns
        -------
        DataFrame
            Two-sided p-values, data sets by the other estimators, not adjusted
            for their number. NaN without two folds to compare.
        """
        if test not in ("corrected", "paired"):
            raise ValueError(f"test must be 'corrected' or 'paired', not {test!r}.")
        against = self._estimator_name(against)
        pvalues = self.table(metric).drop(columns=against) * float("nan")
        sizes = self.scores.groupby("dataset")[["n_test", "n_train"]].sum()
        test_to_train = (sizes["n_test"] / sizes["n_train"]).to_dict()
        for dataset, folds in self._by_fold(metric).groupby("dataset"):
            overlap = test_to_train[dataset] if test == "corrected" else 0.0
            for name in pvalues:
                differences = (folds[name] - folds[against]).to_numpy()
                pvalues.loc[dataset, name] = paired_pvalue(differences, overlap)
        return pvalues

    def win_tie_loss(
        self,
        metric: Metric | str,
        against: Any,
        *,
        test: Test = "corrected",
        alpha: float = 0.05,
    ) -> DataFrame:
        """Count the data sets on which each estimator beats one of them.

        Parameters
        ----------
        metric : str or Metric
            The measure to test.
        against : str
            The name of the opponent.
        test : {"corrected", "paired"}, default="corrected"
            As in `pvalues`.
        alpha : float, default=0.05
            A gap with a p-value of this or more is a tie.

        Returns
        -------
        DataFrame
            A row for each other estimator, with its own win, tie and loss
            counts. No score loses to any score. A set on which no estimator
            has a score is not counted.
        """
        _check_alpha(alpha)
        against = self._estimator_name(against)
        merit = self._merit(metric).dropna(how="all")
        pvalues = self.pvalues(metric, against, test=test).loc[merit.index]
        gaps = merit.drop(columns=against).sub(merit[against], axis=0)
        if (pvalues.isna() & gaps.notna()).to_numpy().any():
            warn("A t-test needs two folds: data sets with one count as ties.")
        scored = merit.notna().astype(int)
        walkovers = scored.drop(columns=against).sub(scored[against], axis=0)
        outcomes = gaps.where(pvalues < alpha, walkovers)
        counts: DataFrame = require("pandas", extra="compare").DataFrame(
            {
                "win": (outcomes > 0).sum(),
                "tie": (outcomes == 0).sum(),
                "loss": (outcomes < 0).sum(),
            }
        )
        return counts

    def friedman(self, metric: Metric | str) -> FriedmanResult:
        """Test whether three or more estimators all rank alike over the data sets.

        Parameters
        ----------
        metric : str or Metric
            The measure to rank by.

        Returns
        -------
        FriedmanResult
            A named tuple of statistic and pvalue. The chi-squared approximation
            is rough with fewer than about ten data sets.
        """
        return friedman_test(self.rank_table(metric).to_numpy())

    def plot_ranks(self, metric: Metric | str, *, ax: Axes | None = None) -> Axes:
        """Draw each estimator's rank on each data set.

        Parameters
        ----------
        metric : str or Metric
            The measure to rank by.
        ax : matplotlib Axes, default=None
            Where to draw; a new figure by default.

        Returns
        -------
        matplotlib Axes
        """
        return _plots.plot_ranks(self.rank_table(metric), str(metric), ax)

    def plot_critical_difference(
        self, metric: Metric | str, *, alpha: float = 0.05, ax: Axes | None = None
    ) -> Axes:
        """Draw mean ranks, joining those that Nemenyi's test cannot tell apart.

        Parameters
        ----------
        metric : str or Metric
            The measure to rank by.
        alpha : float, default=0.05
            The significance level.
        ax : matplotlib Axes, default=None
            Where to draw; a new figure by default.

        Returns
        -------
        matplotlib Axes
        """
        _check_alpha(alpha)
        ranks = self.rank_table(metric)
        return _plots.plot_critical_difference(ranks, str(metric), alpha, ax)

    def _by_fold(self, metric: Metric | str) -> DataFrame:
        """Give folds by estimators, without the folds where the metric is undefined."""
        if not (isinstance(metric, Metric) or metric in (names := (*METRICS, "mcc"))):
            raise ValueError(f"metric must be one of {names} or a Metric, not {metric!r}.")
        # The folds that an estimator survived may be the easy ones: count none.
        errors = self.scores.groupby(["dataset", "estimator"])["error"].transform("count")
        survivors = self.scores[errors == 0]
        if metric in METRICS:
            values = survivors[metric]
        elif "confusion" in survivors and survivors["confusion"].notna().all():
            scorer = metric if isinstance(metric, Metric) else MCC()
            texts = survivors.reindex(columns=["confusion", "sums"]).to_numpy()
            values = np.array([score_confusion(matrix, sums, scorer) for matrix, sums in texts])
        else:
            raise ValueError(f"{metric!r} needs each fold's confusion matrix: run compare again.")
        survivors = survivors[_KEYS].assign(value=values.astype(float))
        folds = survivors.pivot(index=["dataset", "fold"], columns="estimator", values="value")
        return folds.reindex(columns=self._names("estimator")).dropna(how="all")

    def _merit(self, metric: Metric | str) -> DataFrame:
        """Give the table with higher always better, and rounding noise removed."""
        table = self.table(metric).round(TIE_DECIMALS)
        return -table if metric in TIME_METRICS else table

    def _names(self, column: str) -> list[str]:
        return list(self.scores[column].unique())

    def _estimator_name(self, name: Any) -> str:
        names = self._names("estimator")
        if str(name) not in names:
            raise ValueError(f"against must be one of {names}, not {name!r}.")
        return str(name)


def _check_alpha(alpha: float) -> None:
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must lie between 0 and 1, not {alpha!r}.")
