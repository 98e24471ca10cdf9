"""With only the required dependencies, every model fits, and an extra says how to get it."""

import tempfile
from importlib.util import find_spec
from pathlib import Path

from sklearn.datasets import make_classification

import rarefit

assert find_spec("pandas") is None
assert not list(Path(rarefit.__file__).parent.rglob("*.parquet"))
X, y = make_classification(2000, weights=[0.95], class_sep=2, random_state=0)
for Classifier in (
    rarefit.MetricLogisticRegression,
    rarefit.HypergraphClassifier,
    rarefit.BoostedHypergraphClassifier,
):
    with tempfile.TemporaryDirectory() as folder:
        Classifier().fit(X, y).save(path := Path(folder, "model"))
        model = rarefit.load(path)
    assert model.score(X, y) > 0.9

message = ""
try:
    rarefit.OperatingPointDisplay.from_estimator(model, X, y)
except ImportError as error:
    message = str(error)
assert 'pip install ".[plot]"' in message
