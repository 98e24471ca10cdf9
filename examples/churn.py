"""From a data frame to a saved model that keeps four churn alerts in five real."""

from pathlib import Path

import pandas as pd
from sklearn.model_selection import train_test_split

import rarefit
from rarefit.metrics import RecallAtPrecision

DATA = Path(__file__).resolve().parent.parent / "benchmarks" / "data"
OUTPUT = Path("example-output")
OUTPUT.mkdir(exist_ok=True)

X = pd.read_parquet(DATA / "suite" / "mlc_churn.parquet")
y = X.pop("target").map({True: "left", False: "stayed"})
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, stratify=y, random_state=0)

try:
    rarefit.HypergraphClassifier(RecallAtPrecision(0.999)).fit(X_train, y_train)
except rarefit.InfeasibleConstraintError as error:
    print(f"Asking too much is an error. {error}\n")

model = rarefit.HypergraphClassifier(RecallAtPrecision(0.8)).fit(X_train, y_train)
print(f"The hypergraph alerts above a probability of {model.threshold_:.2f}, and expects:")
print(model.estimate().round(2).to_string(index=False))

display = rarefit.OperatingPointDisplay.from_estimator(model, X_test, y_test)
display.figure_.savefig(OUTPUT / "operating-point.png", dpi=110)
print(
    f"\nOn new rows: precision {display.counts.precision:.2f}, recall {display.counts.recall:.2f}"
)

weightiest = X.columns[model.feature_weights_.argsort()[::-1][:4]]
alert = X_test[model.predict(X_test) == "left"].head(1)
print(f"\nThe first alert:\n{alert[weightiest].to_string(index=False)}")
deciders = model.explain(alert)[["share", "class", "confidence", *weightiest]]
print(f"\nThe hyperedges that decided it:\n{deciders.round(2).to_string(index=False)}")

model.save(OUTPUT / "churn.rarefit")
same = rarefit.load(OUTPUT / "churn.rarefit").predict(X_test) == model.predict(X_test)
print(
    f"\nThe picture and the model are in {OUTPUT}/. Loaded, it agrees on {same.mean():.0%} of rows."
)
