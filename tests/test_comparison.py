"""`compare`, checked against formulas written plainly and against scikit-learn's metrics."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from scipy import sparse, stats
from sklearn import clone, config_context, metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import AdaBoostClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    ShuffleSplit,
    StratifiedKFold,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from rarefit import compare
from rarefit.comparison import Comparison
from rarefit.comparison._result import COLUMNS
from rarefit.metrics import Cost, FBeta, RecallAtFPR, get_metric

QUALITY = ["accuracy", "precision", "recall", "f1", "gmean", "roc_auc", "average_precision"]
X, y = make_classification(150, 5, weights=[0.8], flip_y=0.1, random_state=0)
X3, y3 = make_classification(
    150, 5, n_informative=3, n_classes=3, weights=[0.6, 0.25], random_state=0
)
FOLDS = list(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y))
GROUPS = np.arange(150) // 5


class LabelsOnly(ClassifierMixin, BaseEstimator):
    """Gives no scores, and fails when it is trained on `fails_on` rows."""

    def __init__(self, fails_on=None):
        self.fails_on = fails_on

    def fit(self, X, y):
        if len(y) == self.fails_on:
            raise RuntimeError("unlucky size")
        self.model_ = GaussianNB().fit(X, y)
        return self

    def predict(self, X):
        return self.model_.predict(X)


class GroupSpy(DummyClassifier):
    """Fails unless it is given the groups, also in column 0, and tested on other ones."""

    def fit(self, X, y, groups=None):
        np.testing.assert_array_equal(groups, X[:, 0])
        self.groups_ = groups
        return super().fit(X, y)

    def predict(self, X):
        assert not np.isin(X[:, 0], self.groups_).any()
        return super().predict(X)


def fold_scores(estimator, *dataset, cv=FOLDS, **options):
    result = compare({"model": estimator}, {"set": dataset}, cv=cv, **options)
    assert result.failures.empty
    return result.scores[QUALITY]


def from_f1(values):
    """A comparison with the given F1 of each fold, by data set and estimator."""
    records = [
        {"dataset": dataset, "estimator": name, "fold": fold, "f1": score, "fit_time": score}
        | {"n_train": 90, "n_test": 10, "error": "broke" if np.isnan(score) else None}
        for dataset, by_name in values.items()
        for name, scores in by_name.items()
        for fold, score in enumerate(scores)
    ]
    return Comparison(pd.DataFrame(records, columns=COLUMNS))


def from_table(table, names="abc"):
    return from_f1(
        {
            f"set {index}": {name: [score] * 2 for name, score in zip(names, row, strict=True)}
            for index, row in enumerate(table)
        }
    )


@pytest.mark.parametrize(
    "estimator",
    [GaussianNB(), RidgeClassifier(), KNeighborsClassifier(3), DummyClassifier()],
    ids=["probabilities", "margins", "tied scores", "no positive calls"],
)
@pytest.mark.parametrize(("features", "labels"), [(X, y), (X3, y3)], ids=["two", "three"])
def test_scores_match_scikit_learn(estimator, features, labels):
    classes = np.unique(labels)
    judged = classes if len(classes) > 2 else [1]
    expected = []
    for train, test in FOLDS:
        model = clone(estimator).fit(features[train], labels[train])
        truth, predicted = labels[test], model.predict(features[test])
        scores = getattr(model, "predict_proba", None) or model.decision_function
        scores = scores(features[test])
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        recalls = [np.mean(predicted[truth == c] == c) for c in classes]
        expected.append(
            [
                np.mean(truth == predicted),
                *metrics.precision_recall_fscore_support(
                    truth, predicted, labels=judged, average="macro", zero_division=0
                )[:3],
                np.prod(recalls) ** (1 / len(classes)),
                np.mean([metrics.roc_auc_score(truth == c, scores[:, c]) for c in judged]),
                np.mean(
                    [metrics.average_precision_score(truth == c, scores[:, c]) for c in judged]
                ),
            ]
        )
    np.testing.assert_allclose(fold_scores(estimator, features, labels), expected)


@pytest.mark.parametrize("estimator", [GaussianNB(), RidgeClassifier()])
@pytest.mark.parametrize(
    "labels",
    [
        y == 1,
        2 * y - 1,
        2 - y,
        y.astype(object),
        np.where(y, "fraud", "ok"),
        np.where(y, "rare", "common").tolist(),
        pd.Series(np.where(y, "fraud", "ok"), dtype="category", index=np.arange(150)[::-1]),
        pd.Series(y == 1, dtype="boolean"),
        pl.Series(np.where(y, "fraud", "ok")),
        pa.chunked_array([y]),
    ],
)
def test_labels_of_any_kind_score_the_rare_class(estimator, labels):
    np.testing.assert_allclose(fold_scores(estimator, X, labels), fold_scores(estimator, X, y))


@pytest.mark.parametrize("pos_label", [0, {"set": 0}])
def test_pos_label_picks_the_scored_class(pos_label):
    np.testing.assert_allclose(
        fold_scores(RidgeClassifier(), X, y, pos_label=pos_label),
        fold_scores(RidgeClassifier(), X, 1 - y),
    )


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: pd.DataFrame(X, index=np.arange(150)[::-1]),
        lambda X: pl.DataFrame(X, schema=list("abcde")),
        lambda X: pa.table(list(X.T), names=list("abcde")),
        sparse.csr_array,
        sparse.coo_matrix,
        np.ndarray.tolist,
    ],
)
def test_features_of_any_kind_give_the_same_scores(convert):
    tree = DecisionTreeClassifier(max_depth=2, random_state=0)
    np.testing.assert_allclose(fold_scores(tree, convert(X), y), fold_scores(tree, X, y))


def test_default_is_five_times_ten_seeded_stratified_folds():
    scores = fold_scores(GaussianNB(), X, y, cv=None)
    assert len(scores) == 50
    assert scores.notna().all(axis=None)
    assert not np.array_equal(scores[:10], scores[10:20])
    np.testing.assert_array_equal(scores, fold_scores(GaussianNB(), X, y, cv=None))


def test_unseeded_splitter_gives_every_estimator_the_same_folds():
    twins = {"a": GaussianNB(), "b": GaussianNB()}
    scores = compare(twins, {"set": (X, y)}, cv=ShuffleSplit(4, test_size=0.4)).scores
    first, second = (scores[scores.estimator == name][QUALITY] for name in twins)
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("labels", [y, np.array(["stay", "churn"])[y]], ids=["0/1", "text"])
@pytest.mark.parametrize("metric", ["mcc", Cost(fp=1, fn=9), RecallAtFPR(0.05), FBeta(2)], ids=str)
def test_any_metric_object_ranks_the_estimators(metric, labels):
    estimators = {"bayes": GaussianNB(), "ridge": RidgeClassifier()}
    result = compare(estimators, {"set": (X, labels)}, cv=FOLDS)
    expected = {
        name: cross_val_score(model, X, labels, cv=FOLDS, scoring=get_metric(metric)).mean()
        for name, model in estimators.items()
    }
    assert result.means(metric).to_dict() == pytest.approx(expected)
    assert result.ranks(metric).index[0] == max(expected, key=expected.get)
    reread = Comparison(pd.read_csv(io.StringIO(result.scores.to_csv())))
    pd.testing.assert_frame_equal(reread.table(metric), result.table(metric))
    with pytest.raises(ValueError, match="confusion matrix"):
        Comparison(result.scores.drop(columns="confusion")).table(metric)


def test_workers_do_not_change_the_scores():
    np.testing.assert_array_equal(
        fold_scores(GaussianNB(), X, y, n_jobs=2), fold_scores(GaussianNB(), X, y)
    )


def test_an_estimator_that_overwrites_its_input_harms_no_other():
    def erase(X):
        X[:] = 0
        return X

    vandal = make_pipeline(FunctionTransformer(erase), DummyClassifier())
    scores = compare({"vandal": vandal, "next": GaussianNB()}, {"set": (X, y)}, cv=FOLDS).scores
    np.testing.assert_array_equal(
        scores[scores.estimator == "next"][QUALITY], fold_scores(GaussianNB(), X, y)
    )


@pytest.mark.parametrize("estimator", [GroupSpy(), make_pipeline("passthrough", GroupSpy())])
def test_groups_stay_apart_and_reach_the_estimator(estimator):
    assert len(fold_scores(estimator, GROUPS[:, None], y, GROUPS, cv=None)) == 50


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_only_the_estimators_that_take_them(routing):
    search = GridSearchCV(GaussianNB(), {}, cv=GroupKFold(2))
    takers = [search, make_pipeline(StandardScaler(), search)]
    others = [GaussianNB(), AdaBoostClassifier(n_estimators=2)]
    with config_context(enable_metadata_routing=routing):
        result = compare(
            dict(enumerate(takers + others)), {"set": (X, y, GROUPS.astype(str))}, cv=2
        )
    assert result.table("f1").notna().all(axis=None)


def test_a_class_with_few_rows_gets_fewer_folds():
    scores = fold_scores(GaussianNB(), X, np.arange(150) < 3, cv=None)
    assert len(scores) == 15
    assert scores.notna().all(axis=None)


@pytest.mark.filterwarnings("ignore:The least populated class")
def test_a_class_unseen_in_training_is_scored_as_missed():
    labels = np.concatenate([[0], y[1:] + 1])
    for estimator in (LogisticRegression(), RidgeClassifier()):
        scores = fold_scores(estimator, X, labels, cv=3)
        assert (scores.gmean == 0).sum() == 1
        assert (scores.roc_auc > 0.6).all()


def test_a_fold_without_positives_is_skipped_in_means():
    cv = [*FOLDS, (FOLDS[0][0], FOLDS[0][1][y[FOLDS[0][1]] == 0])]
    result = compare({"model": GaussianNB()}, {"set": (X, y)}, cv=cv)
    assert result.scores[QUALITY].iloc[-1].isna().tolist() == [False] + [True] * 6
    assert result.means("f1")["model"] == pytest.approx(fold_scores(GaussianNB(), X, y).f1.mean())


@pytest.mark.parametrize(
    ("estimator", "dataset"),
    [(LabelsOnly(), (X, y)), (SVC(decision_function_shape="ovo"), (X3, y3))],
)
def test_without_class_scores_only_the_curves_are_missing(estimator, dataset):
    missing = fold_scores(estimator, *dataset).isna()
    assert list(missing.columns[missing.any()]) == ["roc_auc", "average_precision"]


def test_a_failure_is_reported_and_flatters_nothing():
    estimators = {"fragile": LabelsOnly(fails_on=99), "guess": DummyClassifier()}
    datasets = {"fine": (X, y), "unlucky": (X[1:], y[1:])}
    with pytest.warns(FitFailedWarning, match="'fragile' on 'unlucky'.*unlucky size"):
        result = compare(estimators, datasets, cv=3)
    assert result.failures.to_numpy().tolist() == [
        ["unlucky", "fragile", 2, "RuntimeError: unlucky size"]
    ]
    assert result.table("f1").isna().to_numpy().tolist() == [[False, False], [True, False]]
    assert result.means("f1").isna().to_dict() == {"fragile": True, "guess": False}
    assert result.rank_table("f1")["fragile"].tolist() == [1, 2]
    assert result.rank_table("time").loc["unlucky", "fragile"] == 2
    assert result.win_tie_loss("f1", "guess", test="paired").loc["fragile"].tolist() == [1, 0, 1]
    assert result.win_tie_loss("f1", "fragile", test="paired").loc["guess"].tolist() == [1, 0, 1]


def test_a_fold_that_breaks_every_estimator_is_not_skipped():
    result = from_f1({"set": {"a": [0.9, 0.8, np.nan], "b": [0.5, 0.6, np.nan]}})
    assert result.table("f1").isna().all(axis=None)
    assert result.win_tie_loss("f1", "a").loc["b"].tolist() == [0, 0, 0]


def test_a_regressor_is_reported_as_a_failure():
    with pytest.warns(FitFailedWarning, match="not a class of y"):
        result = compare({"line": LinearRegression()}, {"set": (X, y)}, cv=2)
    assert result.means("f1").isna().all()


def test_ranks_share_ties_and_prefer_short_times():
    result = from_table([[0.1 + 0.2, 0.3, 0.9], [0.2, 0.5, 0.9]])
    assert list(result.ranks("f1").items()) == [("c", 1), ("b", 2.25), ("a", 2.75)]
    assert list(result.ranks("fit_time").items()) == [("a", 1.25), ("b", 1.75), ("c", 3)]
    assert result.win_tie_loss("f1", "a").loc["b"].tolist() == [1, 1, 0]
    assert result.win_tie_loss("fit_time", "a").loc["b"].tolist() == [0, 1, 1]


def test_t_tests_follow_their_formulas():
    rng = np.random.default_rng(0)
    first = rng.normal(0.7, 0.05, 50)
    gaps = 0.02 + 0.05 * stats.zscore(rng.normal(size=50))
    result = from_f1({"set": {"a": first, "b": first + gaps}})
    t = gaps.mean() / np.sqrt((1 / 50 + 10 / 90) * gaps.var(ddof=1))
    assert result.pvalues("f1", "a").loc["set", "b"] == pytest.approx(2 * stats.t.sf(t, 49))
    assert result.pvalues("f1", "a", test="paired").loc["set", "b"] == pytest.approx(
        stats.ttest_rel(first, first + gaps).pvalue
    )
    assert result.win_tie_loss("f1", "a").loc["b"].tolist() == [0, 1, 0]
    assert result.win_tie_loss("f1", "a", test="paired").loc["b"].tolist() == [1, 0, 0]
    assert result.win_tie_loss("f1", "b", alpha=0.5).loc["a"].tolist() == [0, 0, 1]


def test_one_fold_cannot_be_tested():
    with pytest.warns(UserWarning, match="needs two folds"):
        counts = from_f1({"set": {"a": [0.1], "b": [0.9]}}).win_tie_loss("f1", "a")
    assert counts.loc["b"].tolist() == [0, 1, 0]


def test_friedman_follows_its_formula():
    table = np.random.default_rng(0).random((12, 3))
    mean_ranks = stats.rankdata(-table, axis=1).mean(axis=0)
    statistic = 12 * 12 / (3 * 4) * np.sum((mean_ranks - 2) ** 2)
    assert from_table(table).friedman("f1") == pytest.approx(
        (statistic, stats.chi2.sf(statistic, 2))
    )
    assert from_table(np.ones((4, 3))).friedman("f1") == (0, 1)


def test_names_become_text_in_tables():
    result = compare({1: GaussianNB(), "01": DummyClassifier()}, {2024: (X, y)}, cv=2)
    assert list(result.table("f1").index) == ["2024"]
    assert list(result.ranks("f1").index) == ["1", "01"]
    assert list(result.win_tie_loss("f1", against=1).index) == ["01"]


def test_names_stay_text_in_plots():
    names = ["1", r"$\nonsense$", "_a"]
    result = from_f1(
        {dataset: {n: [i / 3] for i, n in enumerate(names)} for dataset in reversed(names)}
    )
    figure = Figure()
    ranks, diagram = figure.subplots(2)
    result.plot_ranks("f1", ax=ranks)
    result.plot_critical_difference("f1", ax=diagram)
    figure.draw_without_rendering()
    assert [text.get_text() for text in ranks.get_legend().get_texts()] == names
    assert [text.get_text() for text in ranks.get_xticklabels()] == names[::-1]
    assert [list(line.get_ydata()) for line in ranks.lines] == [[3] * 3, [2] * 3, [1] * 3]
    labels = sorted(sorted(text.get_text().split()) for text in diagram.texts)  # on either side
    assert labels == [[r"$\nonsense$", "(2.00)"], ["(1.00)", "_a"], ["(3.00)", "1"]]


@pytest.mark.parametrize(("alpha", "is_joined"), [(0.05, True), (0.5, False)])
def test_the_diagram_joins_ties_at_the_given_level(alpha, is_joined):
    result = from_f1({name: {"a": [0.1], "b": [0.2]} for name in "xyz"})  # p = 0.08
    ax = result.plot_critical_difference("f1", alpha=alpha, ax=Figure().subplots())
    assert len(ax.lines) == 2 + is_joined


@pytest.mark.parametrize("progress", [True, False])
def test_progress_bar(progress, capsys):
    fold_scores(DummyClassifier(), X, y, progress=progress)
    assert ("3/3" in capsys.readouterr().err) == progress


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"estimators": [GaussianNB()]}, "estimators must be a dict"),
        ({"estimators": {}}, "estimators is empty"),
        ({"estimators": {1: GaussianNB(), "1": GaussianNB()}}, "equal as text"),
        ({"estimators": {"a": GaussianNB}}, "is a class"),
        ({"estimators": {"a": StandardScaler()}}, "fit and predict"),
        ({"datasets": {"d": X}}, "'d': expected a tuple"),
        ({"datasets": {"d": (pl.LazyFrame(X), y)}}, "not LazyFrame"),
        ({"datasets": {"d": (X, y[1:])}}, "150 rows, but y has 149"),
        ({"datasets": {"d": (X, 0 * y)}}, "two or more classes"),
        ({"datasets": {"d": (X, X[:, 0])}}, "continuous"),
        ({"datasets": {"d": (X, np.where(y, 1, np.nan))}}, "missing"),
        ({"datasets": {"d": (X, y, y)}}, "each class has one group"),
        ({"pos_label": 7}, "pos_label=7"),
        ({"pos_label": {"other": 1}}, "pos_label names"),
        ({"cv": []}, "no fold"),
        ({"cv": StratifiedKFold}, "a splitter"),
    ],
)
def test_bad_arguments_name_their_cause(change, message):
    arguments = {"estimators": {"a": GaussianNB()}, "datasets": {"d": (X, y)}} | change
    with pytest.raises((TypeError, ValueError), match=message):
        compare(**arguments)


@pytest.mark.parametrize(
    ("question", "message"),
    [
        (lambda result: result.table("auc"), "metric must be one of"),
        (lambda result: result.win_tie_loss("f1", "z"), "against must be one of"),
        (lambda result: result.win_tie_loss("f1", "a", test="z"), "test must be"),
        (lambda result: result.win_tie_loss("f1", "a", alpha=95), "alpha must"),
        (lambda result: result.friedman("f1"), "at least 3 estimators and 2"),
        (lambda result: result.plot_critical_difference("f1"), "at least 2 estimators and 2"),
        (lambda result: Comparison(pd.concat([result.scores] * 2)), "repeats"),
        (lambda result: Comparison(result.table("f1")), "lacks the columns"),
    ],
)
def test_bad_questions_name_their_cause(question, message):
    with pytest.raises(ValueError, match=message):
        question(from_table([[0.1, 0.2, 0.3]]))


def test_import_needs_no_extra():
    block = "sys.modules.update(dict.fromkeys(['pandas', 'matplotlib', 'scikit_posthocs']))"
    attempt = "from rarefit import compare; compare({}, {})"
    process = subprocess.run(
        [sys.executable, "-c", f"import sys; {block}; {attempt}"], capture_output=True, text=True
    )
    assert "This needs pandas, which the 'compare' extra installs" in process.stderr
