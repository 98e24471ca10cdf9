import numpy as np
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold, cross_val_score

from benchmarks import datasets
from rarefit import (
    BoostedHypergraphClassifier,
    HypergraphClassifier,
    MetricLogisticRegression,
    ValueDifferenceEncoder,
    papers,
)

from . import rows

MODELS = {
    "linear": MetricLogisticRegression,
    "hypergraph": HypergraphClassifier,
    "boosted": BoostedHypergraphClassifier,
}
TABLES = {
    "small": lambda: datasets.correlated(1000, 20, rate=0.1),
    "float32": lambda: datasets.correlated(rows(10**6), 50, "float32"),
    "columns": lambda: column_major(*datasets.correlated(rows(10**6), 20)),
    "four classes": lambda: datasets.correlated(rows(200_000), 20, n_classes=4),
    "fars": lambda: datasets.load("fars"),
}


def column_major(X, y):
    return np.asfortranarray(X), y


class Fit:
    params = list(MODELS), list(TABLES)
    param_names = "model", "table"

    def setup(self, model, table):
        self.X, self.y = TABLES[table]()

    def time_fit(self, model, table):
        MODELS[model]().fit(self.X, self.y)

    def peakmem_fit(self, model, table):
        MODELS[model]().fit(self.X, self.y)


class Predict:
    params = list(MODELS), [8, 32, 128]
    param_names = "model", "columns"

    def setup(self, model, columns):
        self.X, y = datasets.correlated(rows(50_000 if model == "hypergraph" else 500_000), columns)
        self.model = MODELS[model]().fit(self.X[:10_000], y[:10_000])

    def time_all_rows(self, model, columns):
        self.model.predict(self.X)

    def time_one_row(self, model, columns):
        self.model.predict(self.X[:1])


class Sparse:
    def setup(self):
        self.X, self.y = datasets.clicks(rows(200_000), rows(20_000))

    def time_fit(self):
        MetricLogisticRegression(C=1).fit(self.X, self.y)


class Published:
    def setup(self):
        self.X, self.y = datasets.correlated(rows(5000), 10, rate=0.1)

    def time_ld_gm(self):
        papers.ld_gm().fit(self.X, self.y)

    def time_n_hypergraph(self):
        papers.n_hypergraph(0.01).fit(self.X, self.y)


class Tables:
    def setup(self):
        self.X, self.y = datasets.load("mlc_churn")
        self.model = HypergraphClassifier().fit(self.X, self.y)

    def time_explain(self):
        self.model.explain(self.X)

    def time_encode(self):
        ValueDifferenceEncoder().fit_transform(self.X, self.y)


class Quality:
    """One less the mean score, since asv takes a rise for a regression."""

    params = list(MODELS), ["gmean", "f1"]
    param_names = "model", "metric"
    timeout = 300

    def track_suite_shortfall(self, model, metric):
        names = datasets.names("suite")[: rows(30_000) // 1000]
        folds = StratifiedKFold(5, shuffle=True, random_state=0)
        scores = [
            cross_val_score(MODELS[model](metric), *datasets.load(n), cv=folds) for n in names
        ]
        return 1 - float(np.mean(scores))

    track_suite_shortfall.unit = "1 - score"


class LargeTables:
    """The boosted model, on the large tables that the repository holds."""

    params = [name for name in datasets.LARGE_TABLES if name not in datasets.IN_EMPULSE]
    param_names = ["table"]

    def setup(self, table):
        self.X, self.new, self.y, self.truth = datasets.split(table, rows(400_000))

    def chances(self):
        return BoostedHypergraphClassifier().fit(self.X, self.y).predict_proba(self.new)[:, 1]

    def time_fit_and_predict(self, table):
        self.chances()

    def peakmem_fit_and_predict(self, table):
        self.chances()

    def track_precision_shortfall(self, table):
        return 1 - average_precision_score(self.truth, self.chances())

    track_precision_shortfall.unit = "1 - average precision"


class AfterFit:
    params = ["linear", "boosted"]
    param_names = ["model"]

    def setup(self, model):
        self.X, _, self.y, _ = datasets.split("flights", rows(150_000))
        self.model, [self.row] = MODELS[model]().fit(self.X, self.y), self.X[:1].to_dict("records")

    def time_contributions(self, model):
        self.model.contributions(self.X)

    def time_reasons(self, model):
        self.model.reasons(self.X)

    def time_recalibrated(self, model):
        self.model.recalibrated(self.X, self.y)

    def time_one_dict(self, model):
        self.model.predict(self.row)
