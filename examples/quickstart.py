"""Fit real imbalanced data, and print held-out scores beside plain logistic regression."""

from pathlib import Path
from time import perf_counter

import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, recall_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from rarefit import BoostedHypergraphClassifier, HypergraphClassifier, MetricLogisticRegression
from rarefit.metrics import gmean_score

DATA = Path(__file__).resolve().parent.parent / "benchmarks" / "data"
TASKS = {
    "suite/mlc_churn": "Which customers will leave?",
    "large/fars": "Who was possibly injured in a crash?",
}


def models():
    text = OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")
    encoder = make_column_transformer(text, remainder=StandardScaler())
    yield "plain logistic regression", make_pipeline(encoder, LogisticRegression(max_iter=1000))
    # These take the data frame as it is.
    for Classifier in (MetricLogisticRegression, HypergraphClassifier, BoostedHypergraphClassifier):
        for metric in ("gmean", "f1"):
            yield f"{Classifier.__name__}({metric!r})", Classifier(metric)


for name, question in TASKS.items():
    X = pd.read_parquet(DATA / f"{name}.parquet")
    y = X.pop("target")
    X_train, X_test, y_train, y_test = train_test_split(
        X, y, test_size=0.2, stratify=y, random_state=0
    )
    print(f"\n{question} {len(X):,} rows, {X.shape[1]} columns, {y.mean():.0%} positive")
    print(f"{'':38}{'G-mean':>8}{'F1':>8}{'recall':>8}{'fit time':>11}")
    for label, model in models():
        started = perf_counter()
        model.fit(X_train, y_train)
        milliseconds = 1000 * (perf_counter() - started)
        called = model.predict(X_test)
        scores = (
            f"{score(y_test, called):8.3f}" for score in (gmean_score, f1_score, recall_score)
        )
        print(f"{label:38}{''.join(scores)}{milliseconds:8.0f} ms")
