"""The peers, at their best settings."""

import platform

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

HAS_INTELEX = platform.machine() == "x86_64"


class Glum(ClassifierMixin, BaseEstimator):
    """Balanced logistic regression with C = 1."""

    def __init__(self, solver="auto"):
        self.solver = solver

    def fit(self, X, y):
        from glum import GeneralizedLinearRegressor

        model = GeneralizedLinearRegressor(
            family="binomial", alpha=1 / len(y), l1_ratio=0, solver=self.solver
        )
        X = X.astype(float, copy=False)  # glum 3.4 with tabmat 4.2 crashes on float32
        self.model_ = model.fit(X, y, compute_sample_weight("balanced", y))
        return self

    def predict(self, X):
        return (self.model_.predict(X) > 0.5).astype(int)


def balanced(*solvers):
    return {
        s: LogisticRegression(class_weight="balanced", solver=s, max_iter=1000) for s in solvers
    }


def linear():
    peers = balanced("lbfgs", "newton-cholesky") | {"glum": Glum()}
    if HAS_INTELEX:
        from sklearnex.linear_model import LogisticRegression as Intelex

        peers["intelex"] = Intelex(class_weight="balanced", max_iter=1000)
    return peers


def encoded(model, encoder, numbers="passthrough"):
    is_text = make_column_selector(dtype_exclude=[np.number, bool])
    return make_pipeline(make_column_transformer((encoder, is_text), remainder=numbers), model)


def linear_pipelines():
    one_hot = OneHotEncoder(handle_unknown="ignore")
    models = balanced("lbfgs", "newton-cholesky", "liblinear")
    return {f"one-hot + {n}": encoded(m, one_hot, StandardScaler()) for n, m in models.items()}


def forest():
    from imblearn.ensemble import BalancedRandomForestClassifier

    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    return encoded(BalancedRandomForestClassifier(n_jobs=-1, random_state=0), codes)


def lightgbm():
    from lightgbm import LGBMClassifier

    return LGBMClassifier(verbose=-1)


def boosters(X):
    """At their defaults, with native categories and every core.

    CatBoost has 300 trees, not 1,000, where those would take it many minutes.
    """
    from catboost import CatBoostClassifier
    from xgboost import XGBClassifier

    nominal = list(X.select_dtypes("category")) if hasattr(X, "columns") else []
    n_trees = 300 if len(X) * (1 + len(nominal)) > 400_000 else None
    quiet = {"verbose": 0, "allow_writing_files": False}
    catboost = CatBoostClassifier(n_trees, cat_features=nominal, **quiet)
    if nominal and X[nominal].isna().any(axis=None):
        catboost = make_pipeline(FunctionTransformer(with_named_gaps), catboost)
    return {
        "LightGBM": lightgbm(),
        "XGBoost": XGBClassifier(enable_categorical=True),
        "HistGradientBoosting": HistGradientBoostingClassifier(random_state=0),
        "CatBoost": catboost,
    }


def with_named_gaps(X):
    """CatBoost refuses a gap among categories."""
    nominal = X.select_dtypes("category").items()
    return X.assign(**{name: c.cat.add_categories("(gap)").fillna("(gap)") for name, c in nominal})


def searches(points, labels, queries):
    """Brute-force searches for the five nearest points."""
    import faiss
    from sklearn.neighbors import NearestNeighbors

    index = faiss.IndexFlatL2(points.shape[1])
    index.add(points)
    plain = NearestNeighbors(algorithm="brute").fit(points)
    calls = {
        "faiss": lambda: index.search(queries, 5),
        "scikit-learn": lambda: plain.kneighbors(queries),
    }
    if HAS_INTELEX:
        from sklearnex.neighbors import KNeighborsClassifier

        intelex = KNeighborsClassifier(algorithm="brute").fit(points, labels)
        calls["intelex"] = lambda: intelex.kneighbors(queries)
    return calls
